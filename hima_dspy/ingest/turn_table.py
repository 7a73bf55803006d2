"""Tables with a row for each turn. JSON turn lists are read as tables too."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import cast, get_args

from hima_dspy.core.errors import InputError
from hima_dspy.core.interview import SpeakerRole
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.segments import name_speakers
from hima_dspy.ingest.speech import NotATranscriptError, Utterance, some_of
from hima_dspy.ingest.tables import Row, Table, read_number
from hima_dspy.ingest.times import is_time, read_times, time_columns

# In order of preference, as `column_key` spells them.
TEXT_KEYS = tuple(
    "text utterance utterancetext transcript transcripttext transcription dialogue dialog speech content message "
    "sentence sentences statement said spokentext turntext caption value words body quote answer response line".split()
)
SPEAKER_KEYS = tuple(
    "speaker speakername speakerlabel speakerid speakertag spk spkr who talker interlocutor name person author from "
    "sender actor character voice participant user username role speakerrole speakertype tier channel".split()
)
EXPORT_FORMAT = 1
QUESTION_TYPES = {"primary": False, "follow-up": True}
_ROLE_KEYS = ("role", "speakerrole", "speakertype")
_INTERVIEW_KEYS = tuple(
    "interview interviewid session sessionid conversation conversationid dialogueid transcriptid meetingid recordid "
    "subjectid patientid participantid pid file filename id".split()
)
# A spreadsheet would run these as formulas, so our export puts an apostrophe before them.
_FORMULA = re.compile(r"'*[=+@-]")


def is_turn_header(keys: Sequence[str], *, strict: bool = False) -> bool:
    """`strict` asks for a second known column, where nothing else says that the file is a table."""
    has_more = bool({*SPEAKER_KEYS, "question"} & set(keys)) or time_columns(keys)[0] is not None
    return bool(set(TEXT_KEYS) & set(keys)) and (has_more or not strict)


def read_turn_table(table: Table, warnings: list[str]) -> list[Utterance]:
    text, speaker = table.column(*TEXT_KEYS), table.column(*SPEAKER_KEYS)
    question = table.column("question", "prompt") if speaker is None else None
    _check_is_one_interview(table, speaker)
    rows = _whole_rows(table, cast(int, text), speaker, warnings)
    times = read_times(table, rows, [len(row[text].split()) for row in rows], warnings)
    utterances = []
    for row, (start, end) in zip(rows, times, strict=True):
        if question is not None:
            utterances.append(Utterance("Interviewer", row[question], line=row.number))
        name = "Participant" if question is not None else row[speaker].rstrip(": ")
        utterances.append(Utterance(name, row[text], start, end, row.number))
    if not any(said.speaker for said in utterances) and table.column(*_ROLE_KEYS) is None:
        return name_speakers(utterances)
    return utterances if question is not None else _with_stated_roles(table, rows, utterances)


def _check_is_one_interview(table: Table, speaker: int | None) -> None:
    if len(table.rows) > 1 and speaker is None and any(key.startswith(("phq", "split")) for key in table.keys):
        raise NotATranscriptError("This table lists many people, so it is a data set. Give it to 'hima-dspy data'.")
    is_untimed = time_columns(table.keys)[0] is None
    for column, key in enumerate(table.keys):
        if key not in _INTERVIEW_KEYS:
            continue
        values = [row[column] for row in table.rows if row[column]]
        count = len(set(values))
        # Several interviews stand one after another. An id that comes and goes names a speaker, not an interview.
        runs = sum(value != before for value, before in zip(values, [None, *values], strict=False))
        numbers_rows = count == len(values) and not (speaker is None and is_untimed)
        if count > 1 and runs == count and not numbers_rows:
            raise InputError(
                f"The column '{table.header[column]}' has {count} values, so the table seems to hold several "
                "interviews. Save one per file, or remove the column."
            )


def _whole_rows(table: Table, text: int, speaker: int | None, warnings: list[str]) -> list[Row]:
    width = max(index for index, name in enumerate(table.header) if name) + 1
    names = {row[speaker] for row in table.rows if row[text]} - {""}
    rows, left_out = [], []
    for row in table.rows:
        if any(row.cells[len(table.header) :]) and table.delimiter:
            if text != width - 1 or _is_shifted(table, row):
                raise InputError(f"Row {row.number} has more cells than the header. Put its text in quotation marks.")
            row = replace(row, cells=[*row.cells[:text], f"{table.delimiter} ".join(filter(None, row.cells[text:]))])
        is_speech = row[speaker] in names or is_time(row[0])
        if table.delimiter and row is table.rows[-1] and len(row.cells) <= text and is_speech:
            raise InputError(f"Row {row.number} stops before its text, so the file is cut short. Export it again.")
        if row[text] or is_speech or role_in_name(row[speaker]) or row[table.column("question")]:
            rows.append(row)
        else:
            left_out.append(row.number)
    if left_out:
        warnings.append(f"Left out, having no text in the column '{table.header[text]}': row {some_of(left_out)}.")
    return rows


def _is_shifted(table: Table, row: Row) -> bool:
    """Unquoted decimal commas push a time's digits into the next columns."""
    start, _ = time_columns(table.keys)
    return start is not None and table.delimiter == "," and row[len(table.header) - 1].isdigit()


def _with_stated_roles(table: Table, rows: Sequence[Row], utterances: Sequence[Utterance]) -> list[Utterance]:
    role_column, type_column = table.column(*_ROLE_KEYS), table.column("questiontype")
    is_our_export = role_column is not None and type_column is not None
    stated = []
    for row, said in zip(rows, utterances, strict=True):
        name = row[role_column].casefold()
        role = cast(SpeakerRole, name) if name in get_args(SpeakerRole) else role_in_name(name)
        said = replace(said, speaker=said.speaker or row[role_column], role=role)
        if is_our_export and said.text:
            kind = row[type_column].casefold().replace(" ", "-").replace("_", "-")
            if (read_number(row[table.column("format")]) or 0) > EXPORT_FORMAT:
                raise InputError("A later version of hima-dspy exported this table. Upgrade to read it.")
            if role is None:
                raise InputError(f"The role in row {row.number} must be interviewer, participant or other.")
            if kind and kind not in QUESTION_TYPES:
                raise InputError(f"The question_type in row {row.number} must be primary, follow-up or empty.")
            speaker, text = unguarded(said.speaker), unguarded(said.text)
            said = replace(said, speaker=speaker, text=text, is_follow_up=QUESTION_TYPES.get(kind))
        stated.append(said)
    return stated


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
