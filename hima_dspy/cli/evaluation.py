"""What `evaluate` and `compare` print."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Table as RichTable
from rich.text import Text

from hima_dspy.cli.terminal import console, note, print_json, printable, route_logs
from hima_dspy.core.errors import HimaError, UsageError
from hima_dspy.evaluation.api import compare, evaluate
from hima_dspy.evaluation.tables import Summary, Table, tables_of

if TYPE_CHECKING:
    from hima_dspy.evaluation.runner import Attempt

LOG_EVERY_SECONDS = 30
MAX_IDS_SHOWN = 20
_ESTIMATE_NOTE = (
    "From the least to the most that the model could find; real runs usually lie near the lower end. Tokens are "
    "estimated from characters. Calls already in the cache are included."
)


def run_evaluate(
    dataset: Path,
    *,
    json: bool,
    method: str | None,
    prompts: str | None,
    interviewer: str | None,
    no_cache: bool,
    no_tracking: bool,
    **options: Any,
) -> None:
    """Exits with 1 if anyone failed, or the results could not be stored."""
    route_logs()
    with _reporting_errors(), _progress() as progress:
        summary = evaluate(
            dataset,
            methods=method or (),
            prompts=prompts or (),
            interviewer=interviewer or (),
            cache=not no_cache,
            track=not no_tracking,
            progress=progress,
            **options,
        )
    if summary.get("dry_run"):
        _show_estimate(summary, json)
        sys.exit(1 if summary["failures"] else 0)
    _show(summary, json)
    note_flags_and_run([person for run in summary["runs"] for person in run["risk_flagged"]], summary["mlflow"])
    sys.exit(1 if summary["errors"] or any(run["failed"] for run in summary["runs"]) else 0)


def note_flags_and_run(flagged: Sequence[str], tracked: Summary | None) -> None:
    if flagged:
        people = _some(list(dict.fromkeys(flagged)))
        note(f"Risk flags were raised for {people}. 'evaluate --save-traces' shows the words.")
    if tracked:
        note(f"Logged as MLflow run {tracked['run_id']}. To see it: mlflow ui --backend-store-uri {tracked['uri']}")


def run_compare(runs: Sequence[str], *, json: bool, export: Path | None) -> None:
    with _reporting_errors():
        summary = compare(runs, out=export)
    _show(summary, json)
    sys.exit(1 if summary["errors"] else 0)


@contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except HimaError as error:
        note(f"Error: {error}")
        sys.exit(1)


def _show(summary: Summary, json: bool) -> None:
    if json:
        print_json(summary)
    # One shard is part of a study, and has no figures.
    elif "shard" not in summary:
        for table in tables_of(summary):
            _draw(table)
    for run in summary["runs"]:
        if failed := [each["id"] for each in run["failures"]]:
            note(f"{run['name']}: scored {run['n']} of {run['n'] + run['failed']}. Failed: {_some(failed)}.")
    for message in [*summary["notes"], *(f"Error: {error}" for error in summary["errors"])]:
        note(message)


def _show_estimate(summary: Summary, json: bool) -> None:
    def span(ends: Sequence[int]) -> str:
        return " to ".join(f"{end:,}" for end in dict.fromkeys(ends))

    if json:
        print_json(summary)
    else:
        rows = [
            [run["name"], *(span(run[key]) for key in ("calls", "tokens_read", "tokens_written"))]
            for run in summary["runs"]
        ]
        header = ["Run", "Calls", "Tokens read", "Tokens written"]
        _draw(Table(f"Estimate for {summary['n']} people", header, rows, _ESTIMATE_NOTE))
    for message in [*summary["notes"], *(f"Error: {each['error']}" for each in summary["failures"])]:
        note(message)


def _draw(table: Table) -> None:
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for index, heading in enumerate(table.header):
        is_text = index < table.text_columns
        # A narrow terminal wraps names, and never shortens a figure.
        width = None if is_text else max(map(len, [*heading.split(), *(row[index] for row in table.rows)]))
        drawn.add_column(heading, justify="left" if is_text else "right", overflow="fold", min_width=width)
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    out = console()
    out.print(printable(table.title), style="bold")
    # A file or a pipe has no edge to wrap at.
    drawn.width = None if out.is_terminal else out.measure(drawn, options=out.options.update_width(10_000)).maximum
    out.print(drawn, crop=False)
    out.print(printable(table.note), style="dim", end="\n\n")


def _some(ids: Sequence[str]) -> str:
    hidden = len(ids) - MAX_IDS_SHOWN
    return ", ".join(ids[:MAX_IDS_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int, "Attempt | None"], None]]:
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
