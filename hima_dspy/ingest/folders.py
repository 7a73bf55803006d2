"""Which files in a folder are interviews."""

import re
from collections import defaultdict
from pathlib import Path

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.audio.files import SOUND_SUFFIXES, has_sound_suffix
from hima_dspy.ingest.datasets.layout import corpus_transcripts
from hima_dspy.ingest.datasets.names import is_litter
from hima_dspy.ingest.decoding import read_bytes
from hima_dspy.ingest.export import EXPORT_SUFFIX
from hima_dspy.ingest.formats import read_content
from hima_dspy.ingest.speech import NotATranscriptError

# Where one interview is saved in several formats, the earliest that names its speakers is read.
TRANSCRIPT_SUFFIXES = ".txt .textgrid .json .jsonl .eaf .cha .vtt .srt .sbv .csv .tsv .xlsx .docx".split()
_MAY_HOLD_OTHER_THINGS = frozenset({".csv", ".docx", ".json", ".jsonl", ".tsv", ".xlsx"})
_CORPUS_FILE = re.compile(
    r"(\d{3})_(?:p\b|transcript\.|audio\.|covarep|formant|clnf|opensmile|openface|bo[av]w|vgg|densenet|cnn)",
    re.IGNORECASE,
)
# A results folder may lie among the inputs, and some of its files could pass for a transcript.
_NO_INTERVIEW = re.compile(
    r"(?:readme|licen[cs]e)\.txt|.*\.(?:trace|fhir|failed|reviewed|calibrated|sound)\.json", re.IGNORECASE
)


def interview_name(path: Path) -> str:
    """`p01.turns.csv`, also when saved again as a workbook, is still the interview `p01`."""
    stem = path.stem or path.resolve().name
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        return stem.removesuffix(Path(EXPORT_SUFFIX).stem) or stem
    return stem.removesuffix(".tar") if path.suffix.lower() == ".gz" else stem


def transcripts_in(folder: Path, passed_over: dict[Path, str]) -> list[Path]:
    """Adds each other file to `passed_over` with the reason. Hidden files and a corpus's own features are ignored."""
    corpus = corpus_transcripts(folder)
    copies: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    sounds: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for file in sorted(folder.rglob("*")):
        parts = file.relative_to(folder).parts
        if any(is_litter(part) or _is_of_corpus(part, corpus) for part in parts):
            continue
        if file.is_dir():
            if file.is_symlink():
                passed_over[file] = "It is a link to a folder. Name it as an input to read it."
        elif has_sound_suffix(file):
            sounds[file.parent, file.stem].append(file)
        elif reason := _why_not(file):
            passed_over[file] = reason
        else:
            copies[file.parent, interview_name(file)].append(file)
    corrected = {name for (_, name), files in copies.items() if any(map(_is_export, files))}
    chosen = [path for path in corpus.values() if interview_name(path) not in corrected]
    for files in [*copies.values(), *sounds.values()]:
        preference = _sound_preference if has_sound_suffix(files[0]) else _preference
        best, *rest = sorted(files, key=preference) if len(files) > 1 else files
        passed_over.update(dict.fromkeys(rest, f"It has the name of {best.name}, which is read instead."))
        chosen.append(best)
    return chosen


def _is_of_corpus(name: str, corpus: dict[str, Path]) -> bool:
    return bool((match := _CORPUS_FILE.match(name)) and match[1] in corpus and not _is_export(Path(name)))


def _is_export(file: Path) -> bool:
    return file.suffix.lower() != ".gz" and interview_name(file) != file.stem


def _why_not(file: Path) -> str | None:
    if file.suffix.lower() not in TRANSCRIPT_SUFFIXES or _NO_INTERVIEW.fullmatch(file.name):
        return "Its name is not that of a transcript or a recording."
    if file.suffix.lower() in _MAY_HOLD_OTHER_THINGS:
        try:
            read_content(file, read_bytes(file), "")
        except NotATranscriptError as error:
            return str(error)
        except InputError:
            # A damaged transcript is somebody's interview, so it stays in and fails by name.
            return None
    return None


def _sound_preference(file: Path) -> tuple[int, ...]:
    return (SOUND_SUFFIXES.index(file.suffix.lower()),)


def _preference(file: Path) -> tuple[int, ...]:
    try:
        utterances = read_content(file, read_bytes(file), file.stem).utterances
    except InputError:
        utterances = []
    has_speakers = any(said.speaker for said in utterances)
    is_usable = has_speakers or any(said.start is not None for said in utterances)
    return not _is_export(file), not has_speakers, not is_usable, TRANSCRIPT_SUFFIXES.index(file.suffix.lower())
