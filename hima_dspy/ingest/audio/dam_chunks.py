"""The paper's use of DAM: answers joined into chunks of a minute, and a summary of their bands."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from hima_dspy.core.sound import DamChunk, DamSummary

CHUNK_SECONDS = 60.0


def chunk_answers(seconds: Mapping[str, float]) -> list[list[str]]:
    """A short remainder joins the chunk before it. Under a minute in all gives no chunk."""
    chunks: list[list[str]] = []
    pending: list[str] = []
    for unit in filter(seconds.__getitem__, seconds):
        pending.append(unit)
        if sum(seconds[each] for each in pending) >= CHUNK_SECONDS:
            chunks.append(pending)
            pending = []
    return [*chunks[:-1], chunks[-1] + pending] if chunks else []


def summarise(model: str, chunks: Sequence[DamChunk]) -> DamSummary:
    bands = [chunk.depression for chunk in chunks]
    return DamSummary(
        model=model,
        chunks=tuple(chunks),
        max_band=max(bands),
        mean_band=round(fmean(bands, [chunk.seconds for chunk in chunks]), 4),
        positive_share=round(fmean(band >= 1 for band in bands), 4),
        severe_share=round(fmean(band == 2 for band in bands), 4),
    )
