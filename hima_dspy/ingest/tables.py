"""CSV, TSV and xlsx files to rows of text, for transcripts and label files alike."""

import csv
import datetime
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO, StringIO
from itertools import islice
from warnings import catch_warnings

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.decoding import MAX_FILE_BYTES, check_turns, decode, office_members

# Title rows and notes may stand above the header.
MAX_ROWS_ABOVE_HEADER = 30
_DELIMITERS = "\t,;|"
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,2})?")
_GROUPED = re.compile(r"\d{1,3}(?P<gap>[ ,.'])\d{3}(?:(?P=gap)\d{3})*(?:(?!(?P=gap))[.,]\d+|(?<=[ ']\d{3}))")
# pandas reads the zeros of a SAS transport file as 5.4e-79.
_LEAST_NUMBER = 1e-70

IsHeader = Callable[[Sequence[str]], bool]
_Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Row:
    number: int
    """Counted from 1, as a spreadsheet shows it."""
    cells: list[str]
    """Stripped. A short row stays short, and a long one long."""

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]
    delimiter: str = ""
    """Empty for a workbook."""

    @property
    def keys(self) -> list[str]:
        return list(map(column_key, self.header))

    def column(self, *keys: str) -> int | None:
        """The position of the first of `keys` that is a column."""
        present = self.keys
        return next((present.index(key) for key in keys if key in present), None)


def column_key(name: str) -> str:
    """ "Start_Time", "start time" and "StartTime" are one column."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_number(cell: str) -> float | None:
    """A lone comma or point is the decimal mark. Thousands are grouped only where that leaves no doubt."""
    cell = unicodedata.normalize("NFKC", cell)
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped["gap"], "")
    number = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None
    return 0.0 if number and abs(number) < _LEAST_NUMBER else number


def read_table(content: bytes, is_header: IsHeader) -> Table | None:
    """The rows under the first row whose column keys `is_header` accepts, or None if there is no such row."""
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(content, is_header)
    return read_delimited(decode(content), is_header)


def read_delimited(text: str, is_header: IsHeader) -> Table | None:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    found = []
    for number, line in enumerate(islice(StringIO(text), MAX_ROWS_ABOVE_HEADER + 1)):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header(list(map(column_key, cells))):
                found.append((-sum(map(bool, cells)), number, delimiter))
    if not found:
        return None
    # A title such as "Transcript" can pass for a header, but the real one has more columns.
    _, above, delimiter = min(found)
    body = text.split("\n", above)[-1]
    return _table(enumerate(_split(body, delimiter, above), above + 1), delimiter)


def _split(text: str, delimiter: str, above: int) -> Iterator[list[str]]:
    if delimiter == "\t" and not _is_quoted(text):
        yield from (line.split("\t") for line in StringIO(text))
        return
    count = 0
    try:
        for cells in csv.reader(_unpadded(text, delimiter), delimiter=delimiter, skipinitialspace=True, strict=True):
            count += 1
            yield cells
    except csv.Error:
        raise InputError(
            f"Row {above + count + 1} opens a quotation mark that is not closed properly, so the file is cut short "
            "or badly quoted. Export it again."
        ) from None


def _unpadded(text: str, delimiter: str) -> Iterable[str]:
    """Spaces after a closing quotation mark are harmless, but strict parsing refuses them."""
    return StringIO(re.sub(rf'(?<=[^"])" +(?={re.escape(delimiter)}|$)', '"', text, flags=re.MULTILINE))


def _is_quoted(text: str) -> bool:
    """Many programs write tabs and never quote. There, a cell's opening quotation mark is speech."""
    try:
        rows = csv.reader(_unpadded(text, "\t"), delimiter="\t", strict=True)
        return not any("\t" in cell and "\n" in cell for cells in rows for cell in cells)
    except csv.Error:
        return False


def _read_workbook(content: bytes, is_header: IsHeader) -> Table | None:
    if "xl/workbook.xml" not in office_members(content):
        raise InputError("This is not an Excel workbook. Save the table as .xlsx or .csv.")
    tables = {}
    for title, lines in _sheets(content):
        top = lines[: MAX_ROWS_ABOVE_HEADER + 1]
        headers = [index for index, (_, cells) in enumerate(top) if is_header(list(map(column_key, cells)))]
        if headers:
            tables[title] = _table(lines[max(headers, key=lambda index: sum(map(bool, top[index][1]))) :])
    if not tables:
        return None
    filled = [title for title, table in tables.items() if table.rows] or list(tables)
    if len(filled) > 1:
        raise InputError(f"The sheets {', '.join(map(repr, filled))} each hold such a table. Save one sheet per file.")
    return tables[filled[0]]


def _sheets(content: bytes) -> list[tuple[str, list[_Line]]]:
    from openpyxl import load_workbook

    sheets = []
    try:
        # openpyxl warns of styles and extensions that it drops, and we read neither.
        with catch_warnings(action="ignore"):
            for sheet in load_workbook(BytesIO(content), read_only=True, data_only=True).worksheets:
                # Some programs declare a size that is too small, and rows would be lost.
                sheet.reset_dimensions()
                lines = []
                for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    if any(value is not None for value in values):
                        lines.append((number, list(map(_cell_text, values))))
                        check_turns(len(lines))
                if sheet.sheet_state == "visible":
                    sheets.append((sheet.title, lines))
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError("The workbook is damaged. Save it again from the spreadsheet program.") from None
    return sheets


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{int(minutes // 60)}:{int(minutes % 60):02}:{seconds:06.3f}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _table(lines: Iterable[_Line], delimiter: str = "") -> Table:
    rows = []
    for number, cells in lines:
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(Row(number, stripped))
            check_turns(len(rows))
    header, *body = rows
    # Joined exports and printed pages repeat the header.
    return Table(header.cells, [row for row in body if row.cells != header.cells], delimiter)
