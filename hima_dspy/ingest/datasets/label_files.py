"""A table with one or more rows for each person: a corpus's label file, or a team's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.datasets.label_cells import Stated, check_coding, is_blank, read_labels
from hima_dspy.ingest.datasets.label_columns import MIN_ITEM_COLUMNS, LabelColumns, find_label_columns, looks_like_label
from hima_dspy.ingest.datasets.records import Problem
from hima_dspy.ingest.speech import visible
from hima_dspy.ingest.tables import Row, Table, column_key, read_number, read_table

ID_KEYS = "id participantid recordid subjectid patientid studyid personid pid seqn participant subject record".split()
ID_KEYS += ["responseid", "respondentid"]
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
    table = read_table(content, _is_header)
    if table is None:
        raise InputError("No header row has an 'id' column and others beside it. Add one, with 'text' or 'path'.")
    # A REDCap project may rename its id, which stays the first column.
    table, id_column = _without_qualtrics_headers(table), table.column(*ID_KEYS) or 0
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
    is_redcap = any(key.startswith("redcap") or key == "eventname" for key in keys[1:])
    is_redcap |= keys[-1].endswith("complete") and any(map(looks_like_label, keys)) if keys else False
    return (any(key in ID_KEYS for key in keys) or is_redcap) and sum(map(bool, keys)) > 1


def _without_qualtrics_headers(table: Table) -> Table:
    """Under the columns' names stand their questions, which say which is which item, and then their import ids."""
    import_ids = [at for at, row in enumerate(table.rows[:2]) if row[0].startswith('{"ImportId"')]
    has_questions = import_ids == [1] or (
        bool(table.rows) and column_key(table.rows[0][table.column("responseid")]) == "responseid"
    )
    questions = table.rows[0] if has_questions else Row(0, [])
    is_named = sum(looks_like_label(key) for key in table.keys) >= MIN_ITEM_COLUMNS
    header = [
        questions[at] if not is_named and looks_like_label(column_key(questions[at])) else name
        for at, name in enumerate(table.header)
    ]
    return Table(header, table.rows[import_ids[0] + 1 if import_ids else int(has_questions) :], table.delimiter)


def _breaks_off(table: Table) -> bool:
    """A total of 14 that is cut to 1 would pass every other check."""
    is_short = [len(row.cells) < len(table.header) for row in table.rows]
    return len(is_short) > 1 and is_short[-1] and not any(is_short[:-1]) and len(table.rows[-1].cells) > 1


def _is_remark(row: Row) -> bool:
    first, *rest = row.cells
    return not any(rest) and (first.startswith(("#", "```")) or len(first.split()) > 2 or ": " in first)
