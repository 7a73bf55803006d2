"""Files to an interview."""

from hima_dspy.core.errors import InputError
from hima_dspy.core.interview import Interview, Turn
from hima_dspy.core.text import words
from hima_dspy.ingest.decoding import read_text
from hima_dspy.ingest.plain_text import read_plain_text
from hima_dspy.ingest.roles import assign_roles, role_in_name
from hima_dspy.ingest.sources import TEXTGRID_SUFFIX, Source, speaker_of
from hima_dspy.ingest.speech import Transcript
from hima_dspy.ingest.textgrid import is_textgrid, read_textgrid
from hima_dspy.ingest.units import build_units

# These can look like "Speaker: text" line by line, and would be misread rather than refused.
_OTHER_FORMATS = frozenset({".cha", ".csv", ".docx", ".eaf", ".html", ".json", ".rtf", ".srt", ".tsv", ".vtt", ".xlsx"})
_OTHER_OPENINGS = ("WEBVTT", "{", "[{", "[\n", "<?xml", "@UTF8", "@Begin")


def read_source(source: Source, participant: str | None = None) -> Interview:
    return to_interview(source.id, _read_files(source), participant)


def to_interview(interview_id: str, transcript: Transcript, participant: str | None = None) -> Interview:
    utterances = [utterance for utterance in transcript.utterances if words(utterance.text)]
    if not utterances:
        raise InputError("Nobody says anything in this transcript.")
    silent = {utterance.speaker for utterance in transcript.utterances} - {spoken.speaker for spoken in utterances}
    if participant is None and any(role_in_name(name) == "participant" for name in silent):
        raise InputError("The participant says nothing, so there is nothing to score.")
    warnings = list(transcript.warnings)
    roles = assign_roles(utterances, participant, warnings)
    turns = [
        Turn(role=roles[said.speaker], speaker=said.speaker, text=said.text, start=said.start, end=said.end)
        for said in utterances
    ]
    if "interviewer" not in roles.values():
        warnings.append("No interviewer speaks, so the answers are read without their questions.")
    return Interview(id=interview_id, turns=tuple(turns), units=tuple(build_units(turns)), warnings=tuple(warnings))


def _read_files(source: Source) -> Transcript:
    transcript = Transcript([])
    for path in source.paths:
        if path.is_dir():
            raise InputError("The folder holds no .txt or .TextGrid file.")
        text = read_text(path, transcript.warnings)
        if is_textgrid(text):
            transcript.utterances += read_textgrid(text, speaker_of(path))
        elif path.suffix.lower() == TEXTGRID_SUFFIX:
            raise InputError(f"{path.name} is not a Praat text file. Save it again from Praat as a text file.")
        elif (
            path.suffix.lower() in _OTHER_FORMATS or text.lstrip().startswith(_OTHER_OPENINGS) or " --> " in text[:200]
        ):
            raise InputError("This format is not supported. Save the transcript as 'Speaker: text' lines.")
        else:
            plain = read_plain_text(text)
            return Transcript(plain.utterances, transcript.warnings + plain.warnings)
    transcript.utterances.sort(key=lambda utterance: (utterance.start, utterance.end, utterance.speaker))
    return transcript
