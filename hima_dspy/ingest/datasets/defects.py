"""What is known to be wrong with particular DAIC-WOZ sessions, and what that means for their audio."""

from typing import Literal

Corpus = Literal["daic-woz", "e-daic"]

NEVER_RELEASED = frozenset({"342", "394", "398", "460"})
# Seconds in which the participant talks to someone else. Accounts of 373 differ, so its span covers them all.
INTERRUPTIONS = {"373": (352.0, 428.0), "444": (286.0, 387.0)}
_AUDIO_OFFSETS = {"318": 34.319917, "321": 3.8379167, "341": 6.1892, "362": 16.8582}


def audio_offset(corpus: Corpus, person_id: str) -> float:
    """Seconds to add to the shipped transcript's times when cutting audio. Freshly recognised speech needs none."""
    return _AUDIO_OFFSETS.get(person_id, 0.0) if corpus == "daic-woz" else 0.0


def clamp_span(start: float, end: float, audio_seconds: float) -> tuple[float, float] | None:
    """The part of a span that was recorded, or None if none of it was."""
    start, end = max(start, 0.0), min(end, audio_seconds)
    return (start, end) if start < end else None
