"""Transcripts in plain text: `Speaker: text`, names above the words, or no names at all."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import takewhile

from hima_dspy.core.errors import InputError
from hima_dspy.core.text import ends_sentence, words
from hima_dspy.ingest.decoding import check_turns
from hima_dspy.ingest.formats.dialogue import (
    BRACKETED_TIME,
    MAX_SPEAKERS,
    SENTENCE_OPENERS,
    Label,
    Line,
    before_label,
    read_label,
    read_time,
    read_turns,
)
from hima_dspy.ingest.formats.headed_text import find_names
from hima_dspy.ingest.speakers.roles import role_in_name
from hima_dspy.ingest.speech import F4_TIME, NotATranscriptError, Transcript, Utterance, some_of, visible

# Fewer full stops than this means that the writer uses none, so each line stands alone.
MAX_WORDS_PER_SENTENCE = 60
# This many words with no "I" or "my" are a document, not someone talking about themselves.
MAX_IMPERSONAL_WORDS = 100
_FIRST_PERSON = re.compile(r"(?<![(\w])(?:i|im|ive|me|my|myself)(?![)\w])", re.IGNORECASE)


def read_prose(lines: Sequence[tuple[int, str]]) -> list[Utterance]:
    text = " ".join(line for _, line in lines)
    word_count = len(words(text))
    if word_count > MAX_IMPERSONAL_WORDS and not _FIRST_PERSON.search(text):
        raise NotATranscriptError(
            "The text names no speakers and nobody says 'I' or 'my', so it does not look like an interview in "
            "English. If it is one, start each turn with 'Speaker:'."
        )
    is_punctuated = sum(map(ends_sentence, text.split())) * MAX_WORDS_PER_SENTENCE > word_count
    segments: list[tuple[int, float | None, float | None, list[str]]] = []
    time = None
    for number, line in lines:
        if stamp := BRACKETED_TIME.match(line):
            segments.append((number, read_time(stamp[1]), read_time(stamp[2] or ""), [line[stamp.end() :]]))
        elif (alone := read_time(line)) is not None and (
            not segments or segments[-1][1] is not None or line.count(":") > 1
        ):
            time = alone
        elif segments and time is None and _is_wrapped(segments[-1][3][-1], is_punctuated):
            segments[-1][3].append(line)
        else:
            segments.append((number, time, None, [line]))
            time = None
    return [Utterance("", " ".join(parts), start, end, number) for number, start, end, parts in segments]


def _is_wrapped(previous: str, is_punctuated: bool) -> bool:
    return not previous or (is_punctuated and not ends_sentence(previous.split()[-1]))


MAX_COVER_LINES = 12
MAX_COVER_VALUE_WORDS = 5
# "Particpant" is this close to "Participant"; "Interviewee" is too, but names a role of its own.
MISSPELLING_SIMILARITY = 0.85
_HEADINGS = frozenset("age date duration gender id location name note notes source time title transcript".split())
_TRANSCRIPT_HEADING = re.compile(r"^[^\w\n]*(?:full |meeting )?transcript[^\w\n]*$", re.IGNORECASE | re.MULTILINE)
_NOTES_HEADING = re.compile(
    r"^[^\w\n]*(?:(?:meeting |ai )?summary|overview|details|(?:suggested )?next steps|action items"
    r"|key (?:points|takeaways)|outline|quick recap)[^\w\n]*$",
    re.IGNORECASE | re.MULTILINE,
)
# Markdown's bold, but not the stars in a censored word.
_EMPHASIS = re.compile(r"(?<![\w*])(\*\*|__)(?=[\w\[(#])([^\n*]{1,80}?)\1(?![\w*])")
_WRAPPED_NOTE = re.compile(r"^[ \t]*\[[^\[\]:]{1,500}\][ \t]*$", re.MULTILINE)


def has_speakers(text: str) -> bool:
    lines, headed = _lines(text)
    return bool(headed) or _is_dialogue(lines)


def read_plain_text(text: str) -> Transcript:
    transcript = _read_lines(*_lines(text))
    if notes := _notes_above(text):
        last = notes.count("\n") + 1
        transcript.warnings.insert(0, f"Left out the meeting's notes above its transcript: lines 1 to {last}.")
    return transcript


def _notes_above(text: str) -> str:
    """Google Meet and other note-takers put a model's summary first, which is nobody's speech."""
    heading = _TRANSCRIPT_HEADING.search(text)
    return text[: heading.end()] if heading and _NOTES_HEADING.search(text, 0, heading.start()) else ""


def _read_lines(lines: list[Line], headed: list[Line]) -> Transcript:
    if headed:
        turns, left_out = read_turns(headed, {line.label.key: line.label.name for line in headed[::-1] if line.label})
        return Transcript(turns, _left_out(left_out))
    if not _is_dialogue(lines):
        cover = _prose_cover_length(lines)
        body = [(line.number, line.text) for line in lines[cover:]]
        return Transcript(read_prose(body), _left_out([line.number for line in lines[:cover]]))
    cover = _cover_length([line.label for line in lines])
    dialogue = _one_turn_a_line(lines[cover:], _speakers(lines[cover:]))
    speakers = _speakers(dialogue)
    turns, left_out = read_turns(dialogue, speakers)
    _check_colons(dialogue, speakers, set(left_out))
    left_out = [line.number for line in lines[:cover]] + left_out
    if not turns or sum(number < (turns[0].line or 0) for number in left_out) > max(MAX_COVER_LINES, len(lines) / 2):
        raise InputError("Most lines come before the first speaker's name. Write each turn as 'Speaker: text'.")
    return Transcript(turns, _left_out(left_out))


def _lines(text: str) -> tuple[list[Line], list[Line]]:
    """The lines with their `Speaker:` labels and, if more turns are named in another way, with those instead."""
    # Each line keeps its number.
    text = "\n" * (notes := _notes_above(text)).count("\n") + text.removeprefix(notes)
    text = re.sub(F4_TIME, r"[\1.\2]", _EMPHASIS.sub(r"\2", text))
    text = _WRAPPED_NOTE.sub(lambda note: note[0].replace("\n", " ") + "\n" * note[0].count("\n"), visible(text))
    filled = {number: line for number, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())}
    check_turns(len(filled))
    lines = [Line(number, spaced := " ".join(line.split()), read_label(spaced)) for number, line in filled.items()]
    names = find_names(list(filled.values()))
    labels = {
        index: line.label.key
        for index, line in enumerate(lines)
        if line.label and line.label.is_name_shaped and line.label.key not in SENTENCE_OPENERS and index not in names
    }
    uses = Counter(labels.values())
    first = min([*names, *(index - 1 for index in labels if lines[index].text.endswith("?"))], default=0)
    # A cover has fields of both kinds, such as "Date: 3 May" and "Start  10:30", but no speech follows them.
    labelled = sum(index > first or uses[key] > 1 or bool(role_in_name(key)) for index, key in labels.items())
    named = sum(bool(name.text) or not (index + 1 in names or index + 1 in labels) for index, name in names.items())
    if named <= labelled:
        return lines, []
    return lines, [Line(line.number, line.text, names.get(index)) for index, line in enumerate(lines)]


def _left_out(numbers: Sequence[int]) -> list[str]:
    return [f"Left out as a heading or a note: line {some_of(numbers)}."] if numbers else []


def _prose_cover_length(lines: Sequence[Line]) -> int:
    def is_field(line: Line) -> bool:
        label = line.label
        return bool(label and label.key in _HEADINGS and len(label.text.split()) <= MAX_COVER_VALUE_WORDS)

    # Word's Transcribe names the recording between these two.
    if [line.text for line in lines[:3:2]] == ["Audio file", "Transcript"]:
        return 3
    return len(list(takewhile(is_field, lines[:-1])))


def _is_dialogue(lines: Sequence[Line]) -> bool:
    """An essay can hold a colon too. Its stray label has no role, is used once and comes after whole sentences."""
    speakers = _speakers(lines).keys() - _HEADINGS
    labelled = [(index, line.label) for index, line in enumerate(lines) if line.label and line.label.key in speakers]
    uses = Counter(label.key for _, label in labelled)
    if not uses:
        return False
    if any(count > 1 or role_in_name(key) for key, count in uses.items()):
        return True
    before = lines[: labelled[0][0]]
    follows_sentences = any(ends_sentence(word) for line in before for word in line.text.split())
    return not follows_sentences or (len(uses) > 1 and any(label.text.endswith("?") for _, label in labelled))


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
    labels = [line.label for line in lines if line.label]
    uses = Counter(label.key for label in labels)
    speakers: dict[str, str] = {}
    for label in labels:
        is_stray = uses[label.key] == 1 and not label.name.isupper() and (speakers or not label.text.endswith("?"))
        if is_stray and label.key in SENTENCE_OPENERS:
            continue
        if label.is_name_shaped or (uses[label.key] > 1 and len(label.name.split()) <= 2):
            speakers.setdefault(label.key, label.name)
    if len(speakers) > MAX_SPEAKERS:
        raise InputError(f"The lines start with more than {MAX_SPEAKERS} different names, so this is no interview.")
    roles = [key for key in speakers if role_in_name(key)]
    for key in speakers:
        if not role_in_name(key) and (meant := get_close_matches(key, roles, 1, MISSPELLING_SIMILARITY)):
            speakers[key] = speakers[meant[0]]
    return speakers


def _one_turn_a_line(lines: Sequence[Line], speakers: dict[str, str]) -> list[Line]:
    """Split "Patient: Fine. Doctor: Good.", where the doctor may have no line of their own."""
    gap = before_label({*speakers, "interviewer", "participant", "doctor", "patient"})
    return [
        line if part == line.text else Line(line.number, part, read_label(part))
        for line in lines
        for part in gap.split(line.text)
    ]


def _check_colons(lines: Sequence[Line], speakers: dict[str, str], left_out: set[int]) -> None:
    # A name of one letter starts too many sentences. "(?!)" matches nothing.
    any_name = "|".join(re.escape(name) for name in speakers.values() if len(name) > 1) or "(?!)"
    lacks_colon = re.compile(rf"(?:{any_name})(?: ?[;(\[]| [-\u2013\u2014] | (?!I\b)[A-Z])")
    for line in lines:
        is_speech = line.number not in left_out and not (line.label and line.label.key in speakers)
        if is_speech and lacks_colon.match(line.text):
            raise InputError(
                f"Line {line.number} starts with a speaker's name but no colon. Write it as 'Speaker: text'."
            )
