"""Word documents to plain text, which the other readers take from there."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from docx import Document
from docx.oxml.ns import qn

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.labels import read_label, read_time
from hima_dspy.ingest.tables import column_key
from hima_dspy.ingest.turn_table import is_turn_header

_CHARACTERS = {qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:tab"): "\t", qn("w:noBreakHyphen"): "-"}
# python-docx's own `text` leaves out tracked insertions and content controls. Deletions are not w:t.
_RUN_PARTS = ".//w:r[not(ancestor::w:txbxContent or ancestor::w:moveFrom)]/*"


def word_text(content: bytes) -> str:
    try:
        body = Document(BytesIO(content)).element.body
    except Exception:  # python-docx passes on whatever its zip and XML parsers raise.
        raise InputError("The Word document is damaged. Save it again from Word.") from None
    for table in body.iter(qn("w:tbl")):
        rows = [_cells(row) for row in table.iter(qn("w:tr"))]
        if rows and is_turn_header(list(map(column_key, rows[0])), strict=True):
            return "\n".join("\t".join(_quoted(cell) for cell in _cells(row)) for row in body.iter(qn("w:tr")))
    text = "\n\n".join(_blocks(body))
    if not text.strip():
        raise InputError("The Word document is empty.")
    return text


def _blocks(parent: Any) -> Iterator[str]:
    for element in parent:
        if element.tag == qn("w:p"):
            yield _text(element)
        elif element.tag == qn("w:tr"):
            yield _row_as_line(_cells(element))
        else:
            yield from _blocks(element)


def _text(paragraph: Any) -> str:
    parts = paragraph.xpath(_RUN_PARTS)
    return "".join(part.text or "" if part.tag == qn("w:t") else _CHARACTERS.get(part.tag, "") for part in parts)


def _cells(row: Any) -> list[str]:
    return [" ".join(" ".join(map(_text, cell.iter(qn("w:p")))).split()) for cell in row.iter(qn("w:tc"))]


def _row_as_line(cells: list[str]) -> str:
    """A table with no header: perhaps a number or a time, then the speaker, then the words."""
    *front, said = cells or [""]
    times = [cell for cell in front if read_time(cell) is not None]
    names = [cell.rstrip(":") for cell in front if cell and cell not in times]
    if names and read_label(f"{names[-1]}: "):
        return "\n".join([*times[:1], f"{names[-1]}: {said}"])
    return " ".join([*names, said])


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
