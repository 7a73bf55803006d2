"""The transcripts that a table's rows point to, by a path or by the person's id."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.datasets.archives import is_archive
from hima_dspy.ingest.datasets.label_files import plain_id
from hima_dspy.ingest.datasets.layout import corpus_transcripts
from hima_dspy.ingest.datasets.names import is_litter, transcript_id
from hima_dspy.ingest.folders import TRANSCRIPT_SUFFIXES, transcripts_in
from hima_dspy.ingest.sources import Source, find_sources

_GENERIC_ENDING = re.compile(r"[ _.-]+(?:transcript|interview)$", re.IGNORECASE)


class TableFiles:
    def __init__(self, table: Path) -> None:
        self._table = table
        self._listings: dict[Path, list[Source]] = {}

    def at(self, written: str) -> Source:
        """One file, a folder with one interview, or a pair of TextGrids by its stem or either file."""
        # A table made on Windows must work elsewhere too.
        path = self._table.parent / written.replace("\\", "/")
        if not os.path.lexists(path):
            found = [source for source in self._inside(path.parent) if path.name.casefold() in _names(source)]
        elif path.is_dir():
            found = find_sources([path])[0]
        else:
            found = [each for each in self._inside(path.parent) if path in each.paths] or [Source(path.stem, (path,))]
        if len(found) > 1:
            raise InputError(f"The path names {len(found)} interviews. Name one file.")
        if not found:
            # The cell is not quoted, since it may be speech under the wrong heading.
            raise InputError("There is no file at this row's path. Paths start from the table's folder.")
        return found[0]

    def named(self, person: str) -> Source | None:
        found = self._by_id.get(plain_id(person), [])
        found = [source for source in found if source.id == person] or found
        if len(found) > 1:
            raise InputError(f"Both {found[0]} and {found[1]} are named for this id. Add a 'path' column.")
        return next(iter(found), None)

    def unlisted(self, used: Iterable[Source]) -> list[Source]:
        """Files of the same types, in the same folders, that no row points to."""
        paths = {path for source in used for path in source.paths}
        folders = dict.fromkeys(path.parent for path in sorted(paths))
        types = set(map(_type_of, paths))
        ids = {source.id for folder in folders for source in self._inside(folder) if paths & set(source.paths)}
        return [
            source
            for folder in folders
            for source in self._inside(folder)
            if source.id not in ids and _type_of(source.paths[0]) in types
        ]

    def _inside(self, folder: Path) -> list[Source]:
        if folder not in self._listings:
            try:
                files = [file for file in sorted(folder.iterdir()) if self._may_be_transcript(file)]
            except (OSError, ValueError):
                files = []
            self._listings[folder] = find_sources(files)[0]
        return self._listings[folder]

    def _may_be_transcript(self, file: Path) -> bool:
        is_named_so = file.suffix.lower() in TRANSCRIPT_SUFFIXES or is_archive(file)
        return is_named_so and not is_litter(file.name) and file != self._table and file.is_file()

    @cached_property
    def _by_id(self) -> dict[str, list[Source]]:
        folder = self._table.parent
        corpus = corpus_transcripts(folder)
        known = {self._table, *corpus.values()}
        files = [path for path in transcripts_in(folder, {}) if path not in known]
        sources = [Source(person, (path,)) for person, path in corpus.items()] + find_sources(files)[0]
        by_id = defaultdict(list)
        for source in sources:
            by_id[plain_id(_GENERIC_ENDING.sub("", source.id))].append(source)
        return by_id


def _type_of(path: Path) -> tuple[str, bool]:
    """A corpus keeps its features in .csv files too."""
    return path.suffix.lower(), transcript_id(path.name) is not None


def _names(source: Source) -> set[str]:
    return {source.id.casefold(), *(path.name.casefold() for path in source.paths)}
