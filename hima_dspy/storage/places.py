"""Where results, caches and MLflow stores were written, so that `forget` can find them. Only paths are kept."""

import json
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from platformdirs import user_cache_path, user_state_path

from hima_dspy.core.records import check_writable, fingerprint, write_private
from hima_dspy.storage.formats import PLACES

logger = logging.getLogger(__name__)

STATE_VARIABLE = "HIMA_STATE_DIR"
STUDY_CACHE = Path(".hima-cache")

Kind = Literal["results", "cache", "mlflow"]


def state_folder() -> Path:
    return Path(os.environ.get(STATE_VARIABLE) or user_state_path("hima-dspy")).expanduser()


def user_cache() -> Path:
    return user_cache_path("hima-dspy")


def cache_folder(wanted: bool | str | Path, default: Path) -> Path | None:
    """`wanted` is a folder, or whether to use the usual one."""
    if wanted is True:
        wanted = os.environ.get("HIMA_CACHE_DIR") or default
    if not wanted:
        return None
    folder = Path(wanted).expanduser()
    if folder != user_cache():
        remember("cache", folder)
    return folder


def claim_results(folder: Path) -> None:
    check_writable(folder)
    remember("results", folder)


def remember(kind: Kind, place: Path) -> None:
    """One file for each place, so that tasks on a shared file system need no lock."""
    path = os.path.realpath(place)
    record = _records(kind) / f"{fingerprint(ascii(path))}.json"
    try:
        if not record.exists():
            write_private(record, json.dumps({"path": path}) + "\n")
    except OSError as error:
        _warn_once(state_folder(), error.strerror)


def remembered(kind: Kind) -> list[Path]:
    places = []
    for record in _records(kind).glob("[!.]*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            places.append(Path(json.loads(record.read_bytes())["path"]))
    return sorted(places)


def _records(kind: Kind) -> Path:
    return state_folder() / "places" / f"v{PLACES.version}" / kind


@cache
def _warn_once(folder: Path, cause: str | None) -> None:
    logger.warning(
        "Cannot write in %s (%s), so 'forget' must be given this run's folders. %s can name another.",
        folder,
        cause,
        STATE_VARIABLE,
    )


def file_name(name: str) -> str:
    """An id comes from the user's table, and may hold a slash."""
    return quote(name, safe="+ ()@")
