"""Paths to interviews: which files belong together, and what each interview is called."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hima_dspy.ingest.roles import role_in_name

TEXTGRID_SUFFIX = ".textgrid"
FOLDER_SUFFIXES = (".txt", TEXTGRID_SUFFIX)
# A suffix with a number, as in visit_01 and visit_02, usually marks another interview, so only "speaker 1" counts.
_SPEAKER = r"(?P<speaker>(?:speaker|spk|channel|ch)[_\- ]?\d+|[^\W\d_]+(?: [^\W\d_]+)*)"
_SPEAKER_LAST = [re.compile(rf"(?P<id>.+?){gap}+{_SPEAKER}", re.IGNORECASE) for gap in ("[_.-]", " ")]


@dataclass(frozen=True)
class Source:
    """The files of one interview."""

    id: str
    paths: tuple[Path, ...]

    def __str__(self) -> str:
        return " and ".join(map(str, self.paths))


def find_sources(paths: Iterable[Path]) -> tuple[list[Source], list[Path]]:
    """Group files into interviews, in the order given. Also return what was passed over inside folders."""
    groups: dict[tuple[Path, str], list[Path]] = {}
    seen: set[Path] = set()
    passed_over: list[Path] = []
    for path in _files(paths, passed_over):
        if path.resolve() in seen:
            continue
        seen.add(path.resolve())
        name = _speaker_file(path)
        key = (path.resolve().parent, name[0]) if name else (path.resolve(), path.stem or path.resolve().name)
        groups.setdefault(key, []).append(path)
    return [Source(name, tuple(files)) for (_, name), files in groups.items()], passed_over


def speaker_of(path: Path) -> str:
    """`visit_patient.TextGrid` holds the speaker `patient`."""
    name = _speaker_file(path)
    return name[1] if name else path.stem


def _speaker_file(path: Path) -> tuple[str, str] | None:
    """The interview's id and the speaker, if the file's name gives both."""
    if path.suffix.lower() != TEXTGRID_SUFFIX:
        return None
    for pattern in _SPEAKER_LAST:
        if match := pattern.fullmatch(path.stem):
            return match["id"], match["speaker"]
    first, _, rest = path.stem.replace("-", "_").partition("_")
    return (rest or path.resolve().parent.name, first) if first.isalpha() and role_in_name(first) else None


def _files(paths: Iterable[Path], passed_over: list[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        visible = [
            file
            for file in sorted(path.rglob("*"))
            if not file.is_dir() and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        passed_over += [file for file in visible if file.suffix.lower() not in FOLDER_SUFFIXES]
        # A folder with nothing to read is kept, so that it fails by name.
        yield from [file for file in visible if file.suffix.lower() in FOLDER_SUFFIXES] or [path]
