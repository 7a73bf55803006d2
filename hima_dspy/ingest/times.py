"""The time columns of a table, in seconds."""

import re
from collections.abc import Sequence
from datetime import datetime
from statistics import median

from hima_dspy.ingest.labels import read_time
from hima_dspy.ingest.speech import some_of
from hima_dspy.ingest.tables import Row, Table, read_number

Times = tuple[float | None, float | None]

_UNIT = r"(?:in)?(?P<unit>s|secs?|seconds?|ms|msecs?|millis(?:econds?)?|mins?|minutes?|hhmmss(?:ms)?|mmss)?"
_START = re.compile(
    rf"(?:time|t)?(?:start|begin|onset|tmin|xmin|time(?:stamp|code|span|range)?|interval)(?:time|offset)?{_UNIT}"
)
_END = re.compile(rf"(?:time|t)?(?:end|stop|finish|offset|tmax|xmax)(?:time|offset)?{_UNIT}")
# Nobody speaks this slowly, so whole numbers that suggest it are milliseconds.
IMPLAUSIBLE_SECONDS_PER_WORD = 30


def time_columns(keys: Sequence[str]) -> tuple[int | None, int | None]:
    starts = [index for index, key in enumerate(keys) if _START.fullmatch(key)]
    ends = [index for index, key in enumerate(keys) if _END.fullmatch(key)]
    # "start" says more than "time", which may be the time of day.
    starts.sort(key=lambda index: keys[index] in ("time", "timestamp", "timecode"))
    return next(iter(starts), None), next(iter(ends), None)


def is_time(cell: str) -> bool:
    return _seconds(cell) is not None


def read_times(table: Table, rows: Sequence[Row], word_counts: Sequence[int], warnings: list[str]) -> list[Times]:
    """A time that cannot be trusted is None. The words do not depend on it."""
    first, last = time_columns(table.keys)
    cells = [(row[first], row[last]) if last is not None else _range(row[first]) for row in rows]
    origin = next(filter(None, (_moment(start) for start, _ in cells)), None)
    times = [(_seconds(start, origin), _seconds(end, origin)) for start, end in cells]
    scale = 1.0
    if first is not None and not any(":" in start for start, _ in cells):
        scale = _scale(table.keys[first], times, word_counts, warnings)
    trusted: list[Times] = []
    doubtful = []
    for row, written, (start, end) in zip(rows, cells, times, strict=True):
        if start is not None and end is not None and end < start:
            start = end = None
        if (written[0] and start is None) or (written[1] and end is None):
            doubtful.append(row.number)
        trusted.append((_scaled(start, scale), _scaled(end, scale)))
    if doubtful:
        warnings.append(f"A time is unreadable or runs backwards, and was left out: row {some_of(doubtful)}.")
    return trusted


def _range(cell: str) -> tuple[str, str]:
    parts = re.split(r" ?(?:-->|[-\u2013]) ?", cell.strip("[]()"))
    return (parts[0], parts[1]) if len(parts) == 2 and parts[0] else (cell, "")


def _moment(cell: str) -> datetime | None:
    try:
        return datetime.fromisoformat(cell).replace(tzinfo=None) if ":" in cell else None
    except ValueError:
        return None


def _seconds(cell: str, origin: datetime | None = None) -> float | None:
    if origin and (moment := _moment(cell)):
        seconds: float | None = (moment - origin).total_seconds()
    else:
        seconds = read_time(cell) if ":" in cell else read_number(cell.removesuffix("s").strip())
    return seconds if seconds is not None and 0 <= seconds < float("inf") else None


def _scale(key: str, times: Sequence[Times], word_counts: Sequence[int], warnings: list[str]) -> float:
    if (match := _START.fullmatch(key)) and (unit := match["unit"]):
        return 60 if unit.startswith("min") else 0.001 if unit.startswith(("ms", "milli")) else 1
    paces = []
    for (start, end), (following, _), words in zip(times, [*times[1:], (None, None)], word_counts, strict=False):
        if start is not None and words and (stop := following if end is None else end) is not None:
            paces.append((stop - start) / words)
    is_whole = all(time is None or time.is_integer() for pair in times for time in pair)
    if is_whole and paces and median(paces) > IMPLAUSIBLE_SECONDS_PER_WORD:
        warnings.append("The times were read as milliseconds.")
        return 0.001
    return 1


def _scaled(time: float | None, scale: float) -> float | None:
    return time if time is None or scale == 1 else round(time * scale, 3)
