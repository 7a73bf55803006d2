"""Bounds on input, far above real use: ten hours of talk is about 100,000 words in 10,000 turns."""

import zipfile
from collections.abc import Iterable
from io import BytesIO
from math import isfinite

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
