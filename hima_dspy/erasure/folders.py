"""Walking folders for a person's own files and cache entries."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from hima_dspy.core.errors import InputError
from hima_dspy.core.records import fingerprint, parse_json
from hima_dspy.erasure.shared_files import clear_shared_file
from hima_dspy.erasure.sweep import Sweep
from hima_dspy.report import publishing
from hima_dspy.report.folder import Folder
from hima_dspy.report.review.dataset import table_id
from hima_dspy.storage.cache import PROPOSALS
from hima_dspy.storage.formats import CACHES
from hima_dspy.storage.places import STUDY_CACHE, file_name

_CACHES = tuple(each.paths[0].partition("/")[0] for each in CACHES)
_TRACE = ".trace.json"
_OWN_ENDINGS = (_TRACE, ".calls.json", ".turns.csv", ".turns.xlsx")
# What `write_private` leaves when it is killed. It may hold anyone's words.
_DRAFT = re.compile(r"\.[a-z0-9_]{8}\.partial")
_NEVER_OURS = frozenset({"__pycache__", "node_modules", "site-packages"})


def clear_cache(folder: Path, sweep: Sweep) -> None:
    """Of every format version."""
    for version in (each for name in _CACHES for each in (folder / name).glob("v*")):
        with sweep.attempting(version):
            found = [own for person in sweep.ids if (own := version / fingerprint(person)).exists()]
            # An optimizer's proposals belong to no one person, and may repeat anyone's speech.
            if found and (proposals := version / fingerprint(PROPOSALS)).exists():
                sweep.delete(proposals)
            for own in found:
                sweep.delete(own)


def clear_trees(roots: Iterable[Path], sweep: Sweep, skipped: Iterable[Path] = ()) -> None:
    """Links to folders are not followed, and hidden folders are entered only if they are among `roots`."""
    visited = set(skipped)

    def unreadable(error: OSError) -> None:
        sweep.errors.append(f"{error.filename}: {error.strerror}.")

    for root in roots:
        for name, subfolders, files in os.walk(root, onerror=unreadable):
            if (folder := Path(name)) in visited:
                subfolders.clear()
                continue
            visited.add(folder)
            if STUDY_CACHE.name in subfolders:
                clear_cache(folder / STUDY_CACHE, sweep)
            if set(_CACHES) & set(subfolders):
                clear_cache(folder, sweep)
            clear_folder(folder, sorted(files), sweep)
            subfolders[:] = sorted(
                each
                for each in subfolders
                if each[0] != "." and each not in _NEVER_OURS and str(folder / each) not in sweep.deleted
            )
            for draft in filter(_DRAFT.fullmatch, _names(folder)):
                sweep.delete(folder / draft)


def clear_folder(folder: Path, names: Sequence[str], sweep: Sweep) -> None:
    stems = {stem for person in sweep.ids for stem in (person, file_name(person), table_id(person))}
    own = {stem + ending for stem in stems for ending in _OWN_ENDINGS}
    # A trace may have been saved under another name.
    renamed = {name.removesuffix(_TRACE) for name in names if name.endswith(_TRACE) and _is_of(folder / name, sweep)}
    for person in sorted(sweep.ids | renamed):
        with sweep.attempting(folder):
            _clear_results(Folder(folder), person, sweep)
    for path in (folder / name for name in names):
        if path.name in own and os.path.lexists(path):
            sweep.delete(path)
        elif path.is_file():
            with sweep.attempting(path):
                clear_shared_file(path, sweep)


def _clear_results(results: Folder, person: str, sweep: Sweep) -> None:
    try:
        files = publishing.written_for(results, person)
    except InputError:
        # No results folder can hold an id that cannot be a file's name.
        return
    is_listed = publishing.is_listed(results, person)
    for file in files:
        sweep.delete(file)
    if is_listed:
        written = [results.path / "index.html"] if sweep.dry_run else publishing.write_index(results)
        sweep.edited += map(str, written)


def _is_of(trace: Path, sweep: Sweep) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return parse_json(trace.read_bytes())["interview"]["id"] in sweep.ids
    return False


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return [each.name for each in folder.iterdir()]
    return []
