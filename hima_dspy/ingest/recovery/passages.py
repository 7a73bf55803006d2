"""Segments joined where a sentence runs on, since captions break wherever the line is full."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from hima_dspy.core.text import ends_sentence
from hima_dspy.ingest.speech import Utterance

MIN_OVERLAP_SECONDS = 0.2
# In a transcript with fewer capitals than this, a small first letter means nothing.
CAPITALISED_SHARE = 0.25


class Passage:
    def __init__(self, segments: Sequence[Utterance]) -> None:
        self.segments = segments
        self.text = " ".join(segment.text for segment in segments)
        self._starts = [0, *accumulate(len(segment.text) + 1 for segment in segments)]

    def time_at(self, character: int) -> float | None:
        """Inside a segment, time is shared out by characters."""
        index = bisect_right(self._starts, character) - 1
        segment = self.segments[index]
        share = (character - self._starts[index]) / len(segment.text)
        if segment.start is None or segment.end is None or share in (0, 1):
            return segment.start if share == 0 else segment.end if share == 1 else None
        return round(segment.start + (segment.end - segment.start) * share, 3)


def join_passages(segments: Sequence[Utterance]) -> list[Passage]:
    has_capitals = sum(segment.text[0].isupper() for segment in segments) > CAPITALISED_SHARE * len(segments)
    runs: list[list[Utterance]] = []
    for segment in segments:
        if runs and has_capitals and _runs_on(runs[-1][-1], segment):
            runs[-1].append(segment)
        else:
            runs.append([segment])
    return list(map(Passage, runs))


def overlap(before: Utterance, after: Utterance) -> bool:
    return before.end is not None and after.start is not None and before.end - after.start >= MIN_OVERLAP_SECONDS


def _runs_on(before: Utterance, after: Utterance) -> bool:
    return after.text[0].islower() and not ends_sentence(before.text.split()[-1]) and not overlap(before, after)
