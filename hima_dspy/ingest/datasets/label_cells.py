"""One row's labels, as written. What is missing or impossible becomes None, never 0."""

import re
from dataclasses import dataclass

from hima_dspy.core.errors import InputError
from hima_dspy.core.phq8 import MAX_SCORE, MAX_TOTAL, Item
from hima_dspy.ingest.datasets.label_columns import LabelColumns
from hima_dspy.ingest.datasets.records import Problem
from hima_dspy.ingest.tables import Row, Table, column_key, read_number

# So many answers without a single 0 do not happen on a scale that starts there.
SUSPICIOUS_ANSWERS_WITHOUT_ZERO = 80
_BLANKS = frozenset({"", ".", "-", "na", "n/a", "#n/a", "<na>", "nan", "null"})
_ANSWERS = ("notatall", "severaldays", "morethanhalf(?:of)?(?:the)?days", "nearlyeveryday")
_FLAGS = {"false": 0, "no": 0, "true": 1, "yes": 1}


@dataclass(frozen=True)
class Stated:
    """What one row of one file says of a person."""

    total: int | None
    items: tuple[int | None, ...]
    flag: bool | None
    can_derive: bool
    """False if an item was refused or miscoded, for then the total cannot have counted it."""

    @property
    def is_empty(self) -> bool:
        return self.total is None and self.flag is None and all(score is None for score in self.items)


def is_blank(cell: str) -> bool:
    return cell.casefold() in _BLANKS


def check_coding(table: Table, columns: LabelColumns) -> list[Problem]:
    """Survey tools often number the four answers from 1."""
    numbers = [read_number(row[column]) for row in table.rows for column in columns.items]
    answers = [number for number in numbers if number is not None]
    if 0 in answers:
        return []
    if MAX_SCORE + 1 in answers:
        raise InputError("The items seem to be coded 1-4, as there are 4s and no 0s. Recode them as 0-3.")
    if len(answers) < SUSPICIOUS_ANSWERS_WITHOUT_ZERO:
        return []
    return [Problem("", "conflict", "No item is ever 0. Check that the answers are coded 0-3 and not 1-4.")]


def read_labels(person: str, name: str, table: Table, row: Row, columns: LabelColumns, found: list[Problem]) -> Stated:
    def read(column: int | None, highest: int, value: float | None = None) -> int | None:
        if column is None or is_blank(row[column]):
            return None
        value = read_number(row[column]) if value is None else value
        if value is not None and 0 <= value <= highest and value == int(value):
            return int(value)
        # Text in the wrong column may be speech, so only a number is shown.
        shown = "text" if value is None else f"{value:g}"
        place = f"{shown} under '{table.header[column]}' in row {row.number} of {name}, not a whole 0-{highest}"
        found.append(Problem(person, "conflict", f"Took an impossible label as missing: {place}."))
        return None

    *items, ninth = [read(column, MAX_SCORE, _worded(row[column])) for column in columns.items]
    flag = read(columns.flag, 1, _FLAGS.get(row[columns.flag].casefold()))
    total, phq9_total = read(columns.phq8_total, MAX_TOTAL), read(columns.phq9_total, MAX_TOTAL + MAX_SCORE)
    if columns.questionnaire == "PHQ-9":
        total = phq9_total
    elif phq9_total is not None:
        if total is None and ninth is not None and 0 <= phq9_total - ninth <= MAX_TOTAL:
            total = phq9_total - ninth
        elif not _fits_phq9(total, items, ninth, phq9_total):
            message = f"Left unlabelled, as the PHQ-9 total cannot go with the other labels: row {row.number}."
            found.append(Problem(person, "conflict", message))
            total, items = None, [None] * len(Item)
        elif total is None and all(score is None for score in items):
            message = f"Left unlabelled, as a PHQ-9 total cannot stand among PHQ-8 totals: row {row.number}."
            found.append(Problem(person, "conflict", message))
    cells = [row[column] for column in columns.items[: len(Item)]]
    can_derive = all(is_blank(cell) for cell, score in zip(cells, items, strict=True) if score is None)
    return Stated(total, tuple(items), None if flag is None else bool(flag), can_derive)


def _worded(cell: str) -> int | None:
    """ "Several days", with or without the survey tool's own code beside it."""
    letters = column_key(cell).strip("0123456789")
    return next((score for score, answer in enumerate(_ANSWERS) if re.fullmatch(answer, letters)), None)


def _fits_phq9(total: int | None, items: list[int | None], ninth: int | None, phq9_total: int) -> bool:
    if total is None and None not in items:
        total = sum(filter(None, items))
    if total is None:
        return True
    return 0 <= phq9_total - total <= MAX_SCORE if ninth is None else phq9_total - total == ninth
