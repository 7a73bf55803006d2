"""A recogniser's loop: one phrase over and over, which may never have been said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hima_dspy.core.text import words
from hima_dspy.ingest.speech import Utterance

MIN_COPIES = 5
# People do say "no, no, no", so a shorter phrase is a loop only if it fills one timed segment after another.
PHRASE_WORDS = 3
MAX_PHRASE_WORDS = 60


def without_loops(utterances: Sequence[Utterance], warnings: list[str]) -> list[Utterance]:
    kept: list[Utterance] = []
    for _, group in groupby(enumerate(utterances, 1), lambda pair: pair[1].speaker):
        numbers, run = zip(*group, strict=True)
        tokens = [(at, token) for at, said in enumerate(run) for token in said.text.split()]
        dropped: set[int] = set()
        for start, end, period in _repeats([" ".join(words(token)) for _, token in tokens]):
            first, last = tokens[start][0], tokens[end - 1][0]
            copies, is_timed = (end - start) // period, run[first].start is not None
            if period >= PHRASE_WORDS or (is_timed and last - first + 1 >= max(copies, 2 * MIN_COPIES)):
                dropped |= set(range(start + period, end))
                place = (
                    f"From {run[first].start:g} s to {run[last].end or run[last].start or 0:g} s"
                    if is_timed
                    else f"From turn {numbers[first]}"
                )
                warnings.append(
                    f"{place}, one phrase stands {copies} times in a row, and was kept once. A recogniser may have "
                    "looped there, so check that it was said at all."
                )
        left: list[list[str]] = [[] for _ in run]
        for position, (at, token) in enumerate(tokens if dropped else ()):
            left[at] += [] if position in dropped else [token]
        kept += (
            [replace(said, text=" ".join(own)) for said, own in zip(run, left, strict=True) if own] if dropped else run
        )
    return kept


def _repeats(said: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The start and end of each run of whole copies, and the length of one."""
    seen: dict[tuple[str, ...], list[int]] = {}
    position = 0
    while position < len(said):
        earlier = seen.setdefault(tuple(said[position : position + PHRASE_WORDS]), [])
        earlier[:] = [each for each in earlier if position - each <= MAX_PHRASE_WORDS]
        for start in reversed(earlier):
            period, end = position - start, position
            while end < len(said) and said[end] == said[end - period]:
                end += 1
            if (copies := (end - start) // period) >= MIN_COPIES:
                yield start, start + copies * period, period
                seen, position = {}, start + copies * period - 1
                break
        earlier.append(position)
        position += 1
