"""Finding and reading the label files that come with DAIC-WOZ and E-DAIC."""

from collections.abc import Iterable
from pathlib import Path

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.datasets.archives import is_archive, read_members
from hima_dspy.ingest.datasets.defects import Corpus
from hima_dspy.ingest.datasets.layout import visible_files
from hima_dspy.ingest.datasets.reading import naming
from hima_dspy.ingest.decoding import read_bytes

# Each file's stem, with the split that it lists. The most trusted come first.
SPLIT_FILES: dict[Corpus, dict[str, str]] = {
    "daic-woz": {
        "train_split_depression_avec2017": "train",
        "dev_split_depression_avec2017": "dev",
        "full_test_split": "test",
        "test_split_depression_avec2017": "test",
    },
    "e-daic": {"train_split": "train", "dev_split": "dev", "test_split": "test"},
}
# E-DAIC's, which cover DAIC-WOZ's people too. The first is misspelt in the download.
DETAIL_FILES = ("detailed_lables", "detailed_labels", "detailed_phq8_labels", "metadata_mapped")
_STEMS = frozenset({*SPLIT_FILES["daic-woz"], *SPLIT_FILES["e-daic"], *DETAIL_FILES})
_SUFFIXES = (".csv", ".tsv", ".xlsx")


def find_label_files(folder: Path) -> dict[str, tuple[Path, bytes]]:
    """By stem. Unpacked files come before those in an archive, since they may have been corrected."""
    files = visible_files(folder)
    if folder.resolve().name.lower() == "data":
        # E-DAIC keeps its labels beside this folder.
        files += [*sorted((folder / "..").glob("*")), *sorted((folder / "..").glob("[Ll]abels/*"))]
    found: dict[str, tuple[Path, bytes]] = {}
    for path in _csv_first(path for path in files if _is_label_file(path.name)):
        if path.stem.lower() not in found:
            with naming(path):
                found[path.stem.lower()] = path, read_bytes(path)
    for archive in files:
        if is_archive(archive) and archive.name.lower().startswith("labels"):
            for name, content in _packed(archive, is_needed=not found).items():
                found.setdefault(Path(name).stem.lower(), (archive / name, content))
    return found


def _csv_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: _SUFFIXES.index(path.suffix.lower()))


def _is_label_file(name: str) -> bool:
    return Path(name).stem.lower() in _STEMS and Path(name).suffix.lower() in _SUFFIXES


def _packed(archive: Path, *, is_needed: bool) -> dict[str, bytes]:
    try:
        with naming(archive):
            return read_members(archive, _is_label_file)
    except InputError:
        if is_needed:
            raise
        return {}
