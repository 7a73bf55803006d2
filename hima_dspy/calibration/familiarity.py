"""What the interviews in a fit were like, so that a very different one gets a warning."""

from collections.abc import Sequence
from typing import Self

from hima_dspy.calibration.features import word_count
from hima_dspy.core.frozen import Frozen
from hima_dspy.core.trace import Assessed

# One newcomer in fifty falls just outside the range of a hundred people, so only a wide miss counts.
_LENGTH_FACTOR = 2
_SPARE_UNITS = 2
_SPARE_POINTS = 4


class Familiar(Frozen):
    """Each is the least and the most."""

    units: tuple[int, int]
    words: tuple[int, int]
    raw_total: tuple[int, int]

    @classmethod
    def of(cls, traces: Sequence[Assessed]) -> Self:
        units, words, totals = ((min(each), max(each)) for each in zip(*map(_measures, traces), strict=True))
        return cls(units=units, words=words, raw_total=totals)

    def differences(self, trace: Assessed) -> list[str]:
        units, words, total = _measures(trace)
        checks = [
            ("exchanges", units, self.units, _LENGTH_FACTOR, _SPARE_UNITS),
            ("words", words, self.words, _LENGTH_FACTOR, 0),
            ("raw total", total, self.raw_total, 1, _SPARE_POINTS),
        ]
        return [
            f"{name}: {value}, against {low if low == high else f'{low} to {high}'}"
            for name, value, (low, high), factor, spare in checks
            if not low / factor - spare <= value <= high * factor + spare
        ]


def _measures(trace: Assessed) -> tuple[int, int, int]:
    return len(trace.interview.units), word_count(trace), trace.total
