"""Files from the Hugging Face hub, which is asked only for what is not yet on disk."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError

from hima_dspy.core.errors import ModelError

logger = logging.getLogger(__name__)


def hub_folder(
    name: str, needed: Sequence[str], remedy: str, *, optional: Sequence[str] = (), revision: str | None = None
) -> Path:
    def fetch(*, offline: bool) -> Path | None:
        found = snapshot_download(
            name, revision=revision, allow_patterns=[*needed, *optional], local_files_only=offline
        )
        return Path(found) if all(any(Path(found).glob(pattern)) for pattern in needed) else None

    try:
        with suppress(OSError):
            if folder := fetch(offline=True):
                return folder
        logger.warning("Downloading %s from huggingface.co. This happens once.", name)
        folder = fetch(offline=False)
    except HFValidationError:
        raise ModelError(f"'{name}' is neither a file, a folder nor a Hugging Face name. {remedy}") from None
    except Exception as error:  # The hub client passes on the errors of several HTTP libraries.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise ModelError(f"Cannot download {name} ({cause}). Check the name and the connection. {remedy}") from None
    if not folder:
        raise ModelError(f"The download of {name} lacks one of: {', '.join(needed)}. {remedy}")
    return folder
