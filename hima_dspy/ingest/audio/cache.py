"""Each stage's results on disk, by the sound's content. They hold speech, so they are private."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from hima_dspy.core.files import write_private
from hima_dspy.core.frozen import fingerprint

logger = logging.getLogger(__name__)

# Raise it when a stage would give another result.
FORMAT_VERSION = 1

Result = TypeVar("Result")


class StageCache:
    """One folder per interview, as in the other caches, so that a person's entries can be erased."""

    def __init__(self, folder: Path | None, interview_id: str, content: Sequence[str]) -> None:
        self._folder = folder and folder / "speech" / f"v{FORMAT_VERSION}" / fingerprint(interview_id)
        self._content = content
        self._has_warned = False
        # The same sound may have been read under another name. Its first stage shows where.
        first = self._name("layout", [])
        self._others = [file.parent for file in self._folder.parent.glob(f"*/{first}")] if self._folder else []

    def fetch(self, stage: str, settings: Sequence[object], kind: type[Result], make: Callable[[], Result]) -> Result:
        if not self._folder:
            return make()
        name, adapter = self._name(stage, settings), TypeAdapter(kind)
        for folder in dict.fromkeys([self._folder, *self._others]):
            with suppress(OSError, ValidationError):
                result: Result = adapter.validate_json((folder / name).read_bytes())
                if folder == self._folder:
                    return result
                break
        else:
            result = make()
        try:
            write_private(self._folder / name, adapter.dump_json(result))
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                logger.warning("Cannot write the cache in %s (%s); going on without it.", self._folder, error.strerror)
        return result

    def _name(self, stage: str, settings: Sequence[object]) -> str:
        return f"{stage}-{fingerprint(self._content, settings)}.json"
