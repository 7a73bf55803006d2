"""Standard output for results, standard error for everything else."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from hima_dspy.core.errors import HimaError, UsageError

# Wide enough for a quote when output goes to a file or a pipe.
PIPED_WIDTH = 110
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def console(*, stderr: bool = False) -> Console:
    """Markup and emoji codes are off, so that a participant's "[bold]" is printed as it was said."""
    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")
    width = None if stream.isatty() else PIPED_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def printable(text: str) -> str:
    """File names can hold characters that drive a terminal."""
    return _CONTROL.sub("\ufffd", text)


def note(message: str) -> None:
    console(stderr=True).print(printable(message), soft_wrap=True)


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except HimaError as error:
        note(f"Error: {error}")
        sys.exit(1)


def print_json(value: object, indent: int | None = None) -> None:
    click.echo(json.dumps(value, indent=indent, allow_nan=False))


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


_HANDLER = _NoteHandler()


def route_logs() -> None:
    logging.getLogger("hima_dspy").addHandler(_HANDLER)
    # DSPy warns of a cut-off reply, with advice that does not apply; we report it as the failure it is.
    logging.getLogger("dspy.clients.lm").setLevel(logging.ERROR)


@contextmanager
def progress_display(name: str) -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal; in a log, a line for each stage and for every tenth step."""
    if not sys.stderr.isatty():

        def log(stage: str, done: int, steps: int) -> None:
            if done % 10 == 0:
                note(f"{name}: {stage.lower()} ({done}/{steps})")

        yield log
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task(printable(name))
        # One short of done, since a bar stops its clock for good once it has been full.
        yield lambda stage, done, steps: bar.update(
            task, description=f"{printable(name)}: {stage}", completed=min(done, steps - 1), total=steps
        )
