"""The progress of a study, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from hima_dspy.cli.terminal import console, note, printable

if TYPE_CHECKING:
    from hima_dspy.evaluation.runner import Attempt

LOG_EVERY_SECONDS = 30


@contextmanager
def study_progress() -> Iterator[Callable[[str, int, int, "Attempt | None"], None]]:
    """A bar on a terminal; in a log, a line now and then. Each failure is reported when it happens."""
    columns = [TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()]
    bar = Progress(
        *columns,
        TextColumn("{task.fields[left]}"),
        console=console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task("Starting", total=None, left="")
    pace, reported = _Pace(), set()

    def show(stage: str, done: int, steps: int, attempt: "Attempt | None") -> None:
        if attempt and (failure := (attempt.outcome.id, attempt.outcome.error))[1] and failure not in reported:
            reported.add(failure)
            note(f"Error: {stage}, {': '.join(failure)}")
        left = pace.time_left(
            stage, steps - done, is_work=not attempt or any(not call.is_replayed for call in attempt.calls)
        )
        bar.update(task, description=printable(stage), completed=done, total=steps, left=left)
        if bar.disable and pace.is_line_due(done in (0, steps)):
            note(f"{stage}: {done}/{steps} {left}".strip() if steps else stage)

    with bar:
        yield show


class _Pace:
    def __init__(self) -> None:
        self._stage, self._worked = "", 0
        self._started = self._logged = time.monotonic()

    def time_left(self, stage: str, remaining: int, *, is_work: bool) -> str:
        """People replayed from the cache take no time, and would make the rest look quick."""
        if stage != self._stage:
            self._stage, self._worked, self._started = stage, 0, time.monotonic()
        else:
            self._worked += is_work
        if not (self._worked and remaining):
            return ""
        return f"{timedelta(seconds=round((time.monotonic() - self._started) / self._worked * remaining))} left"

    def is_line_due(self, is_milestone: bool) -> bool:
        is_due = is_milestone or time.monotonic() - self._logged >= LOG_EVERY_SECONDS
        self._logged = time.monotonic() if is_due else self._logged
        return is_due
