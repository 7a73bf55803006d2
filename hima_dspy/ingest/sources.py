"""Paths to interviews: which files belong together, and what each interview is called."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.audio.files import has_sound_suffix, is_recording
from hima_dspy.ingest.decoding import decode, read_bytes
from hima_dspy.ingest.folders import interview_name, meeting_name, transcripts_in
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.textgrid import has_several_speakers, textgrid_tiers

TEXTGRID_SUFFIX = ".textgrid"
# A suffix with a number, as in visit_01 and visit_02, usually marks another interview, so only "speaker 1" counts.
_SPEAKER = r"(?P<speaker>(?:speaker|spk|channel|ch)[_\- ]?\d+|[^\W\d_]+(?: [^\W\d_]+)*)"
_SPEAKER_LAST = [re.compile(rf"(?P<id>.+?){gap}+{_SPEAKER}", re.IGNORECASE) for gap in ("[_.-]", " ")]


@dataclass(frozen=True)
class Source:
    """The files of one interview."""

    id: str
    paths: tuple[Path, ...]
    recordings: tuple[Path, ...] = ()
    """Its sound. Where there is no transcript, these are its `paths` too."""

    @property
    def has_transcript(self) -> bool:
        return self.paths != self.recordings

    def __str__(self) -> str:
        return " and ".join(map(str, self.paths))


def find_sources(paths: Iterable[Path]) -> tuple[list[Source], dict[Path, str]]:
    """Group files into interviews, in the order given. Also return what was passed over in folders, and why."""
    groups: dict[tuple[Path, str], list[Path]] = {}
    seen: set[Path] = set()
    passed_over: dict[Path, str] = {}
    for path in _files(paths, passed_over):
        if path.resolve() in seen:
            continue
        seen.add(path.resolve())
        name = _speaker_file(path)
        is_part = name and (has_sound_suffix(path) or not _holds_whole_interview(path, name[1]))
        key = (path.resolve().parent, name[0]) if name and is_part else (path.resolve(), interview_name(path))
        groups.setdefault(key, []).append(path)
    sources = [Source(name, tuple(files), tuple(filter(is_recording, files))) for (_, name), files in groups.items()]
    return _paired(sources), passed_over


def _paired(sources: list[Source]) -> list[Source]:
    """A recording and a transcript of one name, in one folder, are one interview."""

    def place(source: Source) -> tuple[Path, str]:
        return source.paths[0].resolve().parent, meeting_name(source.id)

    sound = {place(source): source for source in reversed(sources) if source.recordings}
    written = {place(source) for source in sources if not source.recordings}
    return [
        replace(source, recordings=own.recordings) if own and not source.recordings else source
        for source in sources
        if (own := sound.get(place(source))) is not source or place(source) not in written
    ]


def speaker_of(path: Path) -> str:
    """`visit_patient.TextGrid` holds the speaker `patient`."""
    name = _speaker_file(path)
    return name[1] if name else path.stem


def _speaker_file(path: Path) -> tuple[str, str] | None:
    """The interview's id and the speaker, if the file's name gives both."""
    if has_sound_suffix(path):
        return _speaker_recording(path)
    if path.suffix.lower() != TEXTGRID_SUFFIX:
        return None
    for pattern in _SPEAKER_LAST:
        if match := pattern.fullmatch(path.stem):
            return match["id"], match["speaker"]
    first, _, rest = path.stem.replace("-", "_").partition("_")
    return (rest or path.resolve().parent.name, first) if first.isalpha() and role_in_name(first) else None


def _speaker_recording(path: Path) -> tuple[str, str] | None:
    """Sound cannot show whether `visit_baseline` is a speaker's file, so only a role or a speaker's number counts."""
    for pattern in _SPEAKER_LAST:
        match = pattern.fullmatch(path.stem)
        if match and (role_in_name(match["speaker"]) or match["speaker"][-1].isdigit()):
            return match["id"], match["speaker"]
    is_role_alone = path.stem.isalpha() and role_in_name(path.stem)
    return (path.resolve().parent.name, path.stem) if is_role_alone else None


def _holds_whole_interview(path: Path, speaker: str) -> bool:
    """Then the end of its name, as in `visit_baseline`, is not a speaker."""
    try:
        tiers = textgrid_tiers(decode(read_bytes(path)), speaker)
    except InputError:
        return False
    is_speaker = role_in_name(speaker) or any(map(str.isdigit, speaker))
    return has_several_speakers(tiers) or (sum(tier.has_text for tier in tiers) > 1 and not is_speaker)


def _files(paths: Iterable[Path], passed_over: dict[Path, str]) -> Iterator[Path]:
    for path in paths:
        # A folder with nothing to read is kept, so that it fails by name.
        yield from (path.is_dir() and transcripts_in(path, passed_over)) or [path]
