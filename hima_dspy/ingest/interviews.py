"""Any source to an interview: a transcript, a recording, or both. Text alone imports no audio library."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hima_dspy.core.errors import InputError
from hima_dspy.core.interview import Interview
from hima_dspy.ingest.datasets.archives import is_archive
from hima_dspy.ingest.datasets.layout import corpus_audio
from hima_dspy.ingest.datasets.names import session_id, transcript_id
from hima_dspy.ingest.datasets.reading import naming, read_files
from hima_dspy.ingest.datasets.records import Person
from hima_dspy.ingest.export import EXPORT_SUFFIX, short_hash
from hima_dspy.ingest.reader import read_transcript, to_interview
from hima_dspy.ingest.recovery.turns import TurnRecovery
from hima_dspy.ingest.sources import Source
from hima_dspy.ingest.speech import Transcript

if TYPE_CHECKING:
    from hima_dspy.ingest.audio.hearing import Models, Progress
    from hima_dspy.ingest.audio.recording import Recording


SoundUse = Literal["auto", "pair", "transcribe", "ignore"]


def _no_progress(_interview_id: str) -> AbstractContextManager["Progress"]:
    return nullcontext(lambda _stage, _done, _steps: None)


@dataclass(frozen=True)
class InterviewReader:
    recovery: TurnRecovery
    models: "Models"
    cache: Path | None = None
    sound: SoundUse = "auto"
    rttm: Path | None = None
    corrections: Path | None = None
    """A folder of corrected exports, each of which is read in place of its interview's words."""
    offset: float | None = None
    exports: Path | None = None
    """Where `turns --export` writes. What an earlier run wrote there for a recording counts as its corrections."""
    is_only_interview: bool = False
    progress_of: Callable[[str], AbstractContextManager["Progress"]] = _no_progress

    def read(self, source: Source, participant: str | None = None, audio: Sequence[Path] = ()) -> Interview:
        """`audio` is the recording that the user gave for a transcript."""
        if audio and not source.has_transcript:
            raise InputError("--audio goes with a transcript, and this is a recording.")
        if self.sound in ("pair", "transcribe") and not (audio or source.recordings):
            audio = _shipped_audio(source.paths[0])
        source = replace(source, recordings=tuple(audio) or source.recordings)
        load = (lambda: read_transcript(source)) if source.has_transcript else None
        return self._read(source, load, participant, is_asked_for=bool(audio))

    def read_person(self, person: Person) -> Interview:
        """Errors name the person's files."""
        source = replace(person.source or Source(person.id, (Path(person.origin),)), id=person.id)
        if self.sound in ("pair", "transcribe") and person.shipped_audio:
            source = replace(source, recordings=(person.shipped_audio,))
        is_spoken = person.source is not None and not person.source.has_transcript
        transcript = None if is_spoken or (self.sound == "transcribe" and source.recordings) else person.transcript()
        with naming(person.origin):
            return self._read(
                source, (lambda: transcript) if transcript else None, person.participant, is_asked_for=True
            )

    def _read(
        self, source: Source, load: Callable[[], Transcript] | None, participant: str | None, *, is_asked_for: bool
    ) -> Interview:
        if self.sound == "ignore" and not load:
            raise InputError("There is only a recording, and --sound is ignore.")
        load = None if self.sound == "transcribe" else load
        if export := self._export_for(source, is_spoken=not load):
            transcript: Transcript | None = read_files(Source(source.id, (export,)))
        else:
            transcript = load() if load else None
        paths = source.recordings
        if transcript and export:
            transcript.warnings.append(corrections_note(export))
        if transcript and not paths:
            paths = tuple((export or source.paths[0]).parent / path for path in transcript.recordings)
        if self.sound in ("pair", "transcribe") and not paths:
            raise InputError("There is no recording. Add it, or leave out --sound.")
        if transcript and (not paths or self.sound == "ignore"):
            transcript.warnings += ["--rttm was not used, since there is no recording."] if self.rttm else []
            return to_interview(source.id, transcript, participant, self.recovery)
        try:
            recording = _open(paths, names_files=paths != source.paths)
            if transcript:
                _check_is_same(transcript, recording, export or source.paths[0])
            return self._listen(source.id, recording, transcript, participant)
        except InputError as error:
            # Sound that was only found beside a transcript must not cost the person their score.
            if not (load and transcript) or (is_asked_for and source.recordings) or self.sound != "auto" or self.rttm:
                raise
            transcript.warnings.append(f"The recording was not used, so the voice was not measured. {error}")
            return to_interview(source.id, transcript, participant, self.recovery)

    def _export_for(self, source: Source, *, is_spoken: bool) -> Path | None:
        own = [self.exports, source.recordings[0].parent] if is_spoken and source.recordings else []
        folders = [self.corrections, *own]
        files = [
            (folder / f"{source.id}{EXPORT_SUFFIX}").with_suffix(suffix)
            for folder in filter(None, folders)
            for suffix in (".csv", ".xlsx")
        ]
        return next((file for file in files if file.is_file()), None)

    def _listen(
        self, interview_id: str, recording: "Recording", transcript: Transcript | None, participant: str | None
    ) -> Interview:
        from hima_dspy.ingest.audio.cache import StageCache
        from hima_dspy.ingest.audio.hearing import Hearing
        from hima_dspy.ingest.audio.listening import listen
        from hima_dspy.ingest.audio.rttm import read_rttm

        names = {interview_id, *(path.stem for path in recording.paths)}
        timeline = read_rttm(self.rttm, names, is_only_interview=self.is_only_interview) if self.rttm else None
        if transcript and self.offset is not None:
            transcript = replace(transcript, audio_offset=self.offset)
        # The names of a file per speaker are in the results.
        content = recording.content + [path.name for path in recording.paths if len(recording.paths) > 1]
        with self.progress_of(interview_id) as progress:
            hearing = Hearing(recording, self.models, StageCache(self.cache, interview_id, content), progress)
            return listen(interview_id, hearing, transcript, participant, timeline, self.recovery)


def corrections_note(export: Path) -> str:
    return f"The turns were read from {export}, with any corrections. Move it away to start again."


def _open(paths: Sequence[Path], *, names_files: bool) -> "Recording":
    if not find_spec("av"):
        raise InputError('Recordings need PyAV. Run in a clone: pip install ".[embedded]"')
    from hima_dspy.ingest.audio.recording import Recording

    return Recording(paths, names_files=names_files)


def _shipped_audio(path: Path) -> list[Path]:
    """That of a corpus's session."""
    if is_archive(path) and session_id(path.name):
        return [path]
    person = transcript_id(path.name)
    found = corpus_audio(path.parent).get(person) if person else None
    return [found] if found else []


def _check_is_same(transcript: Transcript, recording: "Recording", export: Path) -> None:
    """Else one person's words could be scored as another's."""
    if transcript.recordings and set(transcript.recordings.values()) != set(map(short_hash, recording.files)):
        raise InputError(
            f"{export} was exported from another recording. Move it away or, if this is the same interview, "
            "empty its recording_hash column."
        )
