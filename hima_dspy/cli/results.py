"""How the commands that run on a data set print tables, notes and errors."""

from collections.abc import Sequence

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from hima_dspy.cli.terminal import console, note, printable
from hima_dspy.evaluation.results.tables import Summary, Table

MAX_IDS_SHOWN = 20


def note_flags_and_run(flagged: Sequence[str], tracked: Summary | None) -> None:
    if flagged:
        people = some_ids(list(dict.fromkeys(flagged)))
        note(f"Risk flags were raised for {people}. 'evaluate --save-traces' shows the words.")
    if tracked:
        note(f"Logged as MLflow run {tracked['run_id']}. To see it: mlflow ui --backend-store-uri {tracked['uri']}")


def draw(table: Table) -> None:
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


def some_ids(ids: Sequence[str]) -> str:
    hidden = len(ids) - MAX_IDS_SHOWN
    return ", ".join(ids[:MAX_IDS_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")
