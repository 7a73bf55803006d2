"""Bytes to text, however the file was saved."""

import codecs
import re
from pathlib import Path

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.limits import MAX_FILE_BYTES, check_size

MAX_CONTROL_SHARE = 0.01
_CONTROL = re.compile("[\x01-\x08\x0e-\x14\x16-\x1a\x7f]")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size until it has been read.
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot open the file: {error.strerror}. Check the path and its permissions.") from None
    check_size(len(content))
    return content


def decode(name: str, content: bytes, warnings: list[str]) -> str:
    for encoding in _likely_encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError as error:
            if error.reason in ("unexpected end of data", "truncated data") and not content[: error.start].isascii():
                raise InputError("The file stops in the middle of a character, so it is cut short.") from None
            continue
        # Windows-1252 decodes almost any bytes, so it must also look like text.
        if "\0" in text or (encoding == "cp1252" and len(_CONTROL.findall(text)) > len(text) * MAX_CONTROL_SHARE):
            break
        if encoding == "cp1252":
            warnings.append(f"{name} is not UTF-8, so it was read as Windows-1252.")
        if not text.strip():
            raise InputError("The file is empty.")
        return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError("This is not a text file, a .docx or an .xlsx. If it is text, save it again as UTF-8.")


def _likely_encodings(content: bytes) -> tuple[str, ...]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return (encoding,)
    # Without a mark, UTF-16 shows itself by a zero in every other byte.
    if content[1::2].count(0) > len(content) * 0.4:
        return ("utf-16-le",)
    if content[0::2].count(0) > len(content) * 0.4:
        return ("utf-16-be",)
    return ("utf-8", "cp1252")
