"""A table with one or more rows for each person: a corpus's label file, or a team's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.datasets.label_cells import Stated, check_coding, is_blank, read_labels
from hima_dspy.ingest.datasets.label_columns import LabelColumns, find_label_columns
from hima_dspy.ingest.datasets.records import Problem
from hima_dspy.ingest.speech import visible
from hima_dspy.ingest.tables import Row, Table, read_number, read_table

ID_KEYS = "id participantid recordid subjectid patientid studyid personid pid seqn participant subject record".split()
# Anything longer is a remark, or speech that slipped out of its cell, and must not be printed as an id.
MAX_ID_WORDS = 4
_SUMMARY = re.compile(r"(?:grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)


@dataclass(frozen=True)
class LabelFile:
    name: str
    table: Table
    columns: LabelColumns
    id_column: int
    rows: list[Row]
    """Without remarks and summary rows."""

    def id_in(self, row: Row) -> str | None:
        cell = " ".join(visible(row[self.id_column]).split())
        return None if is_blank(cell) else cell

    def labels_in(self, row: Row, person: str, found: list[Problem]) -> Stated:
        return read_labels(person, self.name, self.table, row, self.columns, found)


def read_label_file(name: str, content: bytes, found: list[Problem], *, is_corpus: bool = False) -> LabelFile:
    warnings: list[str] = []
    table = read_table(name, content, _is_header, warnings)
    if table is None or (id_column := table.column(*ID_KEYS)) is None:
        raise InputError("No header row has an 'id' column and others beside it. Add one, with 'text' or 'path'.")
    found += [Problem("", "note", warning) for warning in warnings]
    rows = []
    for row in table.rows:
        if table.delimiter and any(row.cells[len(table.header) :]):
            raise InputError(
                f"Row {row.number} has more cells than the header, so its labels may have shifted. "
                f"Put quotation marks around any cell that holds {table.delimiter!r}."
            )
        if _SUMMARY.fullmatch(row[id_column]) or _is_remark(row):
            found.append(Problem("", "note", f"Left out a remark or a summary: row {row.number} of {name}."))
        elif len(row[id_column].split()) > MAX_ID_WORDS:
            raise InputError(
                f"Row {row.number} has a sentence where its id should be. "
                "Put quotation marks around any cell that holds a line break."
            )
        else:
            rows.append(row)
    if table.delimiter and _breaks_off(table) and content.rstrip(b"\0")[-1:] not in b"\r\n":
        raise InputError(f"Row {table.rows[-1].number} breaks off, so the file is cut short. Copy or export it again.")
    columns = find_label_columns(Table(table.header, rows), is_corpus=is_corpus)
    found += check_coding(Table(table.header, rows), columns)
    return LabelFile(name, table, columns, id_column, rows)


def plain_id(written: str) -> str:
    """What is left of an id once a spreadsheet has taken it for a number, or a file system has changed its case."""
    number = read_number(written)
    is_whole = number is not None and number.is_integer() and abs(number) < 2**53
    return f"{number:.0f}" if is_whole else written.casefold()


def _is_header(keys: Sequence[str]) -> bool:
    return any(key in ID_KEYS for key in keys) and sum(map(bool, keys)) > 1


def _breaks_off(table: Table) -> bool:
    """A total of 14 that is cut to 1 would pass every other check."""
    is_short = [len(row.cells) < len(table.header) for row in table.rows]
    return len(is_short) > 1 and is_short[-1] and not any(is_short[:-1]) and len(table.rows[-1].cells) > 1


def _is_remark(row: Row) -> bool:
    first, *rest = row.cells
    return not any(rest) and (first.startswith(("#", "```")) or len(first.split()) > 2 or ": " in first)
