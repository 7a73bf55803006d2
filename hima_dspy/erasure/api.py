"""`forget`: where to look, and what is reported."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hima_dspy.core.errors import UsageError
from hima_dspy.erasure.folders import clear_cache, clear_trees
from hima_dspy.erasure.sweep import Sweep
from hima_dspy.ingest.datasets.daic_names import session_id
from hima_dspy.storage.places import remembered, user_cache

_DEFAULT_STORE = Path("mlruns", "mlflow.db")


def forget(
    participant: str, folders: Sequence[str | Path] | str | Path = (), *, only: bool = False, dry_run: bool = False
) -> dict[str, Any]:
    """Erase one id from caches, results and MLflow, and return what `hima-dspy forget --json` prints.

    It looks in `folders` and, unless `only` is set, under the working folder and wherever hima-dspy has written.
    Original transcripts, recordings and label tables are never touched.
    """
    if not participant.strip():
        raise UsageError("Give the participant's id, as results show it.")
    given = _resolved([folders] if isinstance(folders, str | Path) else folders)
    if absent := [folder for folder in given if not folder.is_dir()]:
        raise UsageError(f"There is no folder {absent[0]}. Give one id, and then any folders to search.")
    if only and not given:
        raise UsageError("--only needs at least one folder.")
    trees, caches, files = list(given), [], [folder / _DEFAULT_STORE for folder in given]
    files += [file for file in remembered("mlflow") if not only or any(map(file.is_relative_to, given))]
    known: list[Path] = []
    if not only:
        known = remembered("results")
        trees += [Path.cwd(), *known]
        caches = _resolved([user_cache(), *remembered("cache"), *filter(None, [os.environ.get("HIMA_CACHE_DIR")])])
        files += _resolved([_DEFAULT_STORE])
    sweep = Sweep(_spellings(participant), dry_run)
    for cache in caches:
        clear_cache(cache, sweep)
    stores = [file for file in dict.fromkeys(files) if file.is_file()]
    clear_trees(filter(Path.is_dir, trees), sweep, skipped=[file.parent / "artifacts" for file in stores])
    _clear_stores(stores, None if only else os.environ.get("MLFLOW_TRACKING_URI"), sweep)
    return {
        "id": participant,
        "dry_run": dry_run,
        "deleted": sweep.deleted,
        "edited": list(dict.fromkeys(sweep.edited)),
        "fitted": sweep.fitted,
        "out_of_reach": [str(folder) for folder in known if not folder.is_dir()],
        "errors": sweep.errors,
    }


def _spellings(participant: str) -> frozenset[str]:
    """A corpus's participant 300 is 300_P or 300_TRANSCRIPT where `assess` was given the files."""
    corpus_file = re.fullmatch(r"(\d{3})(?:_(?:transcript|audio))?", participant, re.IGNORECASE)
    number = session_id(participant) or (corpus_file and corpus_file[1])
    endings = ("", "_P", "_TRANSCRIPT", "_Transcript", "_AUDIO") if number else ()
    return frozenset({participant, *(f"{number}{ending}" for ending in endings)})


def _clear_stores(files: Sequence[Path], named: str | None, sweep: Sweep) -> None:
    """MLflow takes seconds to import, so that waits until there is a store."""
    if not (files or named):
        return
    from hima_dspy.erasure.stores import clear_store
    from hima_dspy.evaluation.tracking.store import sqlite_file, sqlite_uri

    uris = list(map(sqlite_uri, files))
    if named and ((own := sqlite_file(named)) is None or (own.is_file() and own not in files)):
        uris.append(named)
    for uri in uris:
        with sweep.attempting("MLflow"):
            clear_store(uri, sweep)


def _resolved(paths: Iterable[str | Path]) -> list[Path]:
    return list(dict.fromkeys(Path(path).expanduser().resolve() for path in paths))
