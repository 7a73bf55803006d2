"""Finished model calls on disk, so that a killed run resumes, and methods share the calls they have in common."""

import logging
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from pydantic import ValidationError

from hima_dspy.core.files import write_private
from hima_dspy.core.frozen import Frozen, fingerprint

logger = logging.getLogger(__name__)

# Raise it too when the code that turns token probabilities into outputs changes.
FORMAT_VERSION = 1
# An optimizer's proposal rests on several people, so it is cached under this name in place of one person's.
PROPOSALS = "optimizer proposals"


class StoredCall(Frozen):
    outputs: dict[str, Any]
    probabilities: dict[str, list[float]]
    refused: list[str]
    tokens: tuple[int | None, int | None]
    seconds: float


class CallCache:
    """Entries can hold participants' words, so they are private, and kept in one folder per person.

    Without a folder, calls are remembered only while the process lives.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder and folder / "calls" / f"v{FORMAT_VERSION}"
        self._memory: dict[str, dict[str, StoredCall]] = {}
        self._has_warned = False
        self._claims: WeakValueDictionary[tuple[str, str], threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    @property
    def is_on_disk(self) -> bool:
        return self._folder is not None

    def claiming(self, person: str, key: str) -> AbstractContextManager[object]:
        """Two like calls at once could get different replies, and a resumed run would replay only one."""
        with self._lock:
            return self._claims.setdefault((person, key), threading.Lock())

    def get(self, person: str, key: str) -> StoredCall | None:
        if (remembered := self._memory.get(person, {}).get(key)) or not self._folder:
            return remembered
        try:
            return StoredCall.model_validate_json((self._folder / fingerprint(person) / f"{key}.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def put(self, person: str, key: str, call: StoredCall) -> None:
        if folder := self._folder:
            try:
                # The folder lies in the user's project, which may well be a repository.
                if not (folder / ".gitignore").exists():
                    write_private(folder / ".gitignore", "*\n")
                write_private(folder / fingerprint(person) / f"{key}.json", call.model_dump_json())
                return
            except OSError as error:
                if not self._has_warned:
                    self._has_warned = True
                    logger.warning(
                        "Cannot write the cache in %s (%s), so this run cannot resume.", folder, error.strerror
                    )
        self._memory.setdefault(person, {})[key] = call

    def release(self, person: str) -> None:
        """Frees the memory of a person whose runs are all done. What is on disk stays."""
        self._memory.pop(person, None)
