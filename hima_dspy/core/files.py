"""Reading stored files, and writing those that hold interview text."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from hima_dspy.core.errors import UsageError


def parse_json(content: bytes) -> Any:
    """Any damage is a `ValueError`."""
    try:
        return json.loads(content)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def make_private_folder(folder: Path) -> None:
    """Folders that already exist keep their permissions."""
    for each in [*reversed(folder.parents), folder]:
        if not each.is_dir():
            each.mkdir(mode=0o700, exist_ok=True)


def check_writable(folder: Path) -> None:
    """Before the minutes of scoring, not after."""
    try:
        make_private_folder(folder)
    except OSError as error:
        raise UsageError(f"Cannot create {folder}: {error.strerror}. Choose another --out.") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UsageError(f"Cannot write in {folder}. Choose another --out.")


def write_private(path: Path, text: str | bytes) -> None:
    """The file is readable by its owner alone, and appears whole or not at all."""
    make_private_folder(path.parent)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
