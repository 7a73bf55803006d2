"""Which columns hold PHQ labels. Names are matched whole: other questionnaires also ask about sleep and interest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hima_dspy.core.errors import InputError
from hima_dspy.core.phq8 import Item
from hima_dspy.ingest.datasets.records import Questionnaire
from hima_dspy.ingest.tables import Table

PHQ9_ITEMS = len(Item) + 1
# Fewer are a coincidence, such as a column "sleep" that holds hours.
MIN_ITEM_COLUMNS = 5

_ITEM_NAMES = (
    "anhedonia|nointerest|interest",
    "depressedmood|depressed|mood|down",
    "sleep",
    "fatigue|tired|energy",
    "appetite",
    "selfworth|failure",
    "concentration|concentrating",
    "psychomotor|moving",
    "suicide|suicidal|suicidality|selfharm",
)
_ITEM_WORDINGS = (
    "littleinterestorpleasure",
    "feelingdowndepressed",
    "sleepingtoomuch",
    "havinglittleenergy",
    "poorappetite",
    "feelingbadaboutyourself",
    "troubleconcentratingon",
    "movingorspeakingsoslowly",
    "betteroffdead",
)
_TOTAL = "(?:total|score|totalscore|scoretotal|sum|sumscore|tot)"
_PHQ8_TOTAL = f"phq8{_TOTAL}?|{_TOTAL}phq8"
_PHQ9_TOTAL = f"phq9{_TOTAL}?|{_TOTAL}phq9"
_UNNUMBERED_TOTAL = f"phq{_TOTAL}?|{_TOTAL}phq"
_FLAG = "phq[89]?binary|depressionlabel"


@dataclass(frozen=True)
class LabelColumns:
    items: tuple[int | None, ...]
    """Nine positions, None where there is no such column."""
    phq8_total: int | None
    phq9_total: int | None
    flag: int | None

    @property
    def has_items(self) -> bool:
        return any(column is not None for column in self.items)

    @property
    def questionnaire(self) -> Questionnaire | None:
        if self.has_items or self.phq8_total is not None:
            return "PHQ-8"
        return None if self.phq9_total is None else "PHQ-9"

    @property
    def positions(self) -> set[int]:
        return {column for column in (*self.items, self.phq8_total, self.phq9_total, self.flag) if column is not None}


def find_label_columns(table: Table, *, is_corpus: bool = False) -> LabelColumns:
    keys = table.keys
    items = _item_columns(table)

    def find(pattern: str) -> int | None:
        # Beside phq_1 to phq_7, phq_8 is an item and not the total.
        return _only(table, [at for at in _matching(keys, pattern) if at not in items])

    phq8, phq9, flag = find(_PHQ8_TOTAL), find(_PHQ9_TOTAL), find(_FLAG)
    unnumbered = find(f"{_UNNUMBERED_TOTAL}|depressionseverity" if is_corpus else _UNNUMBERED_TOTAL)
    if unnumbered is not None and phq8 is None and phq9 is None:
        if items[-1] is not None:
            phq9 = unnumbered
        elif is_corpus or "phqbinary" in keys or any(column is not None for column in items):
            phq8 = unnumbered
        else:
            raise InputError(
                f"The column '{table.header[unnumbered]}' does not say which questionnaire it totals. "
                "Rename it phq8_total or phq9_total."
            )
    if _has_values(table, [phq9]) and not _has_values(table, [*items, phq8]):
        # An export lists every field, also those that nobody filled in.
        return LabelColumns((None,) * PHQ9_ITEMS, None, phq9, flag)
    return LabelColumns(items, phq8, phq9, flag)


def looks_like_label(key: str) -> bool:
    return key.startswith(("phq", "dpq")) or any(wording in key for wording in _ITEM_WORDINGS)


def _item_columns(table: Table) -> tuple[int | None, ...]:
    keys = table.keys
    found = [[_matching(keys, pattern) for pattern in style] for style in _naming_styles()]
    usable = [style for style in found if sum(map(bool, style)) >= MIN_ITEM_COLUMNS]
    if not usable:
        return (None,) * PHQ9_ITEMS
    return tuple(_only(table, [at for style in usable for at in style[item]]) for item in range(PHQ9_ITEMS))


def _naming_styles() -> Iterator[list[str]]:
    """For each way of naming the items, nine patterns. A file keeps to one way, so "phq2" alone is no item."""
    numbered = list(enumerate(_ITEM_NAMES, 1))
    yield [f"(?:phq[89]?)?{number}?(?:{names})" for number, names in numbered]
    yield [f"phq[89](?:q|item)?0?{number}" for number, _ in numbered]
    yield [f"phq(?:q|item)?0?{number}" for number, _ in numbered]
    yield [f"phq[89]?{letter}" for letter in "abcdefghi"]
    yield [f"dpq0{number}0" for number, _ in numbered]
    yield [f".*{wording}.*" for wording in _ITEM_WORDINGS]


def _has_values(table: Table, columns: Sequence[int | None]) -> bool:
    return any(row[column] for row in table.rows for column in columns)


def _matching(keys: Sequence[str], pattern: str) -> list[int]:
    return [at for at, key in enumerate(keys) if re.fullmatch(pattern, key)]


def _only(table: Table, columns: Sequence[int]) -> int | None:
    """Columns that repeat one another are one column."""
    for other in columns[1:]:
        if any(row[other] != row[columns[0]] for row in table.rows):
            first, second = table.header[columns[0]], table.header[other]
            raise InputError(f"The columns '{first}' and '{second}' hold different values for one label. Remove one.")
    return columns[0] if columns else None
