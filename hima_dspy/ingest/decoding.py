"""Bytes to text, however the file was saved."""

import json
from pathlib import Path

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.limits import MAX_FILE_BYTES, check_size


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


def decode(content: bytes) -> str:
    """UTF-8, -16 or -32. Other encodings cannot be told apart, and a wrong guess would be quoted as speech."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} is not UTF-8, so the file is in another encoding, is cut short or is not text. "
            "Save it again as UTF-8 (in Excel: 'CSV UTF-8' or .xlsx)."
        ) from None
    if "\0" in text:
        raise InputError("This is not a text file, a .docx or an .xlsx. If it is text, save it again as UTF-8.")
    if not text.strip():
        raise InputError("The file is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
