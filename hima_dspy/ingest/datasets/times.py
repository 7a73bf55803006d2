"""Which of a transcript's times can be trusted. Rows are never reordered: their order is surer than their times."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from hima_dspy.ingest.speech import Utterance

WORDS_PER_SECOND = 2.5
MAX_PLACES_SHOWN = 8


def places(rows: Sequence[Utterance]) -> str:
    """How many rows, and where. Never what they say."""
    shown = [f"row {row.line}" if row.start is None else f"{row.start:.1f} s" for row in rows[:MAX_PLACES_SHOWN]]
    hidden = len(rows) - len(shown)
    return f"{_count(rows)}, at {', '.join(shown)}" + (f" and {hidden} more" if hidden else "")


def stretch(rows: Sequence[Utterance]) -> str:
    """The same, for rows that follow one another."""
    times = [time for row in rows for time in (row.start, row.end) if time is not None]
    return f"{_count(rows)}, from {min(times):.1f} to {max(times):.1f} s" if times else places(rows)


def without_impossible_times(rows: Sequence[Utterance], warnings: list[str]) -> list[Utterance]:
    """For rows that may overlap, as two people's speech does."""
    return _keep_times(rows, set(_timed(rows)), warnings)


def with_ordered_times(rows: Sequence[Utterance], warnings: list[str]) -> list[Utterance]:
    """For a recogniser's segments, which follow one another."""
    rows = _with_last_start_repaired(rows, warnings)
    timed = _timed(rows)
    ordered = _longest_ordered_run({index: start for index, (start, _) in timed.items()})
    swallowing = {index for index, following in pairwise(ordered) if timed[index][1] > timed[following][1]}
    return _keep_times(rows, set(ordered) - swallowing, warnings)


def _with_last_start_repaired(rows: Sequence[Utterance], warnings: list[str]) -> Sequence[Utterance]:
    """E-DAIC often gives its last row the first row's start, so that a farewell spans the whole interview."""
    if len(rows) < 2:
        return rows
    first, previous, last = rows[0], rows[-2], rows[-1]
    if first.start is None or previous.end is None or last.start is None or last.end is None:
        return rows
    if not last.start <= first.start < previous.end < last.end:
        return rows
    start = round(max(previous.end, last.end - len(last.text.split()) / WORDS_PER_SECOND), 3)
    warnings.append(
        f"Estimated the last row's start, which was that of the whole interview: {start:.1f} s, not {last.start:.1f} s."
    )
    return [*rows[:-1], replace(last, start=start)]


def _timed(rows: Sequence[Utterance]) -> dict[int, tuple[float, float]]:
    return {
        index: (row.start, row.end)
        for index, row in enumerate(rows)
        if row.start is not None and row.end is not None and 0 <= row.start <= row.end
    }


def _longest_ordered_run(starts: dict[int, float]) -> list[int]:
    """The most rows whose starts never go back, so that one wild time does not discredit all that follow it."""
    run_from: dict[int, int] = {}
    best_heads: list[float] = []
    for index, start in reversed(starts.items()):
        position = bisect_right(best_heads, -start)
        best_heads[position : position + 1] = [-start]
        run_from[index] = position + 1
    run: list[int] = []
    for index, start in starts.items():
        if run_from[index] == len(best_heads) - len(run) and (not run or start >= starts[run[-1]]):
            run.append(index)
    return run


def _keep_times(rows: Sequence[Utterance], trusted: set[int], warnings: list[str]) -> list[Utterance]:
    kept = [row if index in trusted else replace(row, start=None, end=None) for index, row in enumerate(rows)]
    if untimed := [row for row in kept if row.start is None]:
        warnings.append(f"Kept the words but not the times, which are missing or go backwards: {places(untimed)}.")
    return kept


def _count(rows: Sequence[Utterance]) -> str:
    return "1 row" if len(rows) == 1 else f"{len(rows)} rows"
