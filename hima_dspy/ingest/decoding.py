"""Bytes to text, within bounds far above real use: ten hours of talk is about 100,000 words in 10,000 turns."""

import json
import zipfile
from collections.abc import Iterable
from io import BytesIO
from math import isfinite
from pathlib import Path

from hima_dspy.core.errors import InputError

MEGABYTE = 1_000_000
# Word-by-word JSON, the bulkiest format, takes about 60 MB for ten hours.
MAX_FILE_BYTES = 200 * MEGABYTE
MAX_TURNS = 200_000
MAX_SPEECH_CHARACTERS = 20_000_000


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The file is over the limit of {MAX_FILE_BYTES // MEGABYTE} MB. Check that it is the right one."
        )


def check_turns(count: int) -> None:
    if count > MAX_TURNS:
        raise InputError(f"There are more than {MAX_TURNS:,} turns or rows, which is the limit. Split the file.")


def check_speech(characters: int) -> None:
    if characters > MAX_SPEECH_CHARACTERS:
        raise InputError(
            f"There are more than {MAX_SPEECH_CHARACTERS:,} characters, which is the limit. Split the file."
        )


def check_times(times: Iterable[float | None]) -> None:
    if not all(time is None or isfinite(time) for time in times):
        raise InputError("A turn's time is not a finite number, so the file is damaged. Export it again.")


def office_members(content: bytes) -> list[str]:
    """The names inside a Word or Excel file. `zipfile` never unpacks more than a member's declared size."""
    try:
        members = zipfile.ZipFile(BytesIO(content)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError("The file is cut short or damaged. Copy or export it again.") from None
    if sum(member.file_size for member in members) > MAX_FILE_BYTES:
        raise InputError(f"The file unpacks to more than the limit of {MAX_FILE_BYTES // MEGABYTE} MB.")
    return [member.filename for member in members]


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
