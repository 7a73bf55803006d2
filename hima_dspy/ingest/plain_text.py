"""`Speaker: text` transcripts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import takewhile

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.labels import Label, read_label, read_time
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Transcript, Utterance, tidy, visible

Line = tuple[int, str]

MAX_COVER_LINES = 12
MAX_COVER_VALUE_WORDS = 5
# "Particpant" is this close to "Participant"; "Interviewee" is too, but names a role of its own.
MISSPELLING_SIMILARITY = 0.85
_HEADINGS = frozenset({"date", "time", "title", "location", "duration", "id", "note", "notes", "source", "transcript"})
_ANNOTATION = re.compile(r"\[[^\]]*\]|\([^)]*\)|[-=_*#\s]+")
_NO_SPEAKERS = "The lines do not start with a speaker's name. Write each turn as 'Speaker: text', or give TextGrids."


def read_plain_text(text: str) -> Transcript:
    lines = [
        (number, line) for number, raw in enumerate(visible(text).split("\n"), 1) if (line := " ".join(raw.split()))
    ]
    cover = _cover_length([read_label(line) for _, line in lines])
    left_out = [number for number, _ in lines[:cover]]
    dialogue = _one_turn_a_line(lines[cover:], _speakers(lines[cover:]))
    speakers = _speakers(dialogue)
    turns: list[Utterance] = []
    time = None
    for number, line in dialogue:
        label = read_label(line)
        if label and label.key in speakers:
            start = time if label.start is None else label.start
            turns.append(Utterance(speakers[label.key], label.text, start, line=number))
            time = None
        elif (stamp := read_time(line)) is not None:
            time = stamp
        elif not turns or _ANNOTATION.fullmatch(line):
            left_out.append(number)
        else:
            _check_continues(number, line, speakers)
            turns[-1] = replace(turns[-1], text=f"{turns[-1].text} {line}")
    if not turns or sum(number < (turns[0].line or 0) for number in left_out) > max(MAX_COVER_LINES, len(lines) / 2):
        raise InputError(_NO_SPEAKERS)
    warnings = [f"Left out as a heading or a note: line {', '.join(map(str, left_out))}."] if left_out else []
    return Transcript([replace(turn, text=tidy(turn.text)) for turn in turns], warnings)


def _cover_length(labels: Sequence[Label | None]) -> int:
    """The number of lines in an opening block such as "Participant: P07", "Date: 3 May"."""
    uses = Counter(label.key for label in labels if label)
    top = labels[:MAX_COVER_LINES]
    has_heading = any(label and label.key in _HEADINGS for label in top)

    def is_heading(label: Label | None) -> bool:
        return label is None or label.key in _HEADINGS

    def is_field(label: Label | None) -> bool:
        if label is None or is_heading(label):
            return True
        value = label.text.split()
        if not 0 < len(value) <= MAX_COVER_VALUE_WORDS or re.search(r"[.?!]\W*$", label.text):
            return False
        return uses[label.key] == 1 or (has_heading and not any(word[0].islower() for word in value))

    length = len(list(takewhile(is_field, top)))
    # In a very short interview each speaker's only turn can look like a field.
    still_a_dialogue = len({label.key for label in labels[length:] if label}) > 1
    return length if still_a_dialogue else len(list(takewhile(is_heading, top)))


def _speakers(lines: Sequence[Line]) -> dict[str, str]:
    """Each label that is a speaker's, with the spelling to use. The rest are wrapped lines that hold a colon."""
    labels = [label for _, line in lines if (label := read_label(line))]
    uses = Counter(label.key for label in labels)
    speakers: dict[str, str] = {}
    for label in labels:
        if label.is_name_shaped or (uses[label.key] > 1 and len(label.name.split()) <= 2):
            speakers.setdefault(label.key, label.name)
    roles = [key for key in speakers if role_in_name(key)]
    for key in speakers:
        if not role_in_name(key) and (meant := get_close_matches(key, roles, 1, MISSPELLING_SIMILARITY)):
            speakers[key] = speakers[meant[0]]
    return speakers


def _one_turn_a_line(lines: Sequence[Line], speakers: dict[str, str]) -> list[Line]:
    """Split "Patient: Fine. Doctor: Good." so that nobody is given another's words."""
    names = "|".join(map(re.escape, {*speakers, "interviewer", "participant", "doctor", "patient"}))
    next_label = re.compile(rf"(?<=[^\d\s][.?!])(?<!\bDr\.) (?=(?:{names}): )", re.IGNORECASE)
    return [(number, part) for number, line in lines for part in next_label.split(line)]


def _check_continues(number: int, line: str, speakers: dict[str, str]) -> None:
    for name in speakers.values():
        if len(name) > 1 and re.match(rf"{re.escape(name)}(?: ?[;(\[]| [-\u2013\u2014] | (?!I\b)[A-Z])", line):
            raise InputError(f"Line {number} starts with a speaker's name but no colon. Write it as 'Speaker: text'.")
