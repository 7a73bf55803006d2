"""`Speaker: text` transcripts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import takewhile

from hima_dspy.core.errors import InputError
from hima_dspy.core.text import ends_sentence
from hima_dspy.ingest.labels import Label, read_label, read_time
from hima_dspy.ingest.limits import check_turns
from hima_dspy.ingest.prose import read_prose
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Transcript, Utterance, some_of, tidy, visible

MAX_COVER_LINES = 12
MAX_COVER_VALUE_WORDS = 5
# More labels than this are a list or a glossary, not people.
MAX_SPEAKERS = 100
# "Particpant" is this close to "Participant"; "Interviewee" is too, but names a role of its own.
MISSPELLING_SIMILARITY = 0.85
_HEADINGS = frozenset("age date duration gender id location name note notes source time title transcript".split())
# These open a sentence, and a wrapped line can start with one.
_SENTENCE_OPENERS = frozenset(
    "actually also anyway basically example first frankly honestly like listen look obviously okay plus second "
    "seriously so truthfully well".split()
)
_ANNOTATION = re.compile(r"\[[^\]]*\]|\([^)]*\)|[-=_*#\s]+")


@dataclass(frozen=True)
class _Line:
    number: int
    text: str
    label: Label | None


def has_speakers(text: str) -> bool:
    return _is_dialogue(_lines(text))


def read_plain_text(text: str) -> Transcript:
    lines = _lines(text)
    if not _is_dialogue(lines):
        cover = len(list(takewhile(_is_cover_field, lines[:-1])))
        body = [(line.number, line.text) for line in lines[cover:]]
        return Transcript(read_prose(body), _left_out([line.number for line in lines[:cover]]))
    cover = _cover_length([line.label for line in lines])
    left_out = [line.number for line in lines[:cover]]
    dialogue = _one_turn_a_line(lines[cover:], _speakers(lines[cover:]))
    speakers = _speakers(dialogue)
    lacks_colon = _name_without_colon(speakers.values())
    turns: list[tuple[Utterance, list[str]]] = []
    time = None
    for line in dialogue:
        if (label := line.label) and label.key in speakers:
            start = time if label.start is None else label.start
            turns.append((Utterance(speakers[label.key], "", start, label.end, line.number), [label.text]))
            time = None
        elif (stamp := read_time(line.text)) is not None:
            time = stamp
        elif not turns or _ANNOTATION.fullmatch(line.text):
            left_out.append(line.number)
        elif lacks_colon.match(line.text):
            raise InputError(
                f"Line {line.number} starts with a speaker's name but no colon. Write it as 'Speaker: text'."
            )
        else:
            turns[-1][1].append(line.text)
    if not turns or sum(number < (turns[0][0].line or 0) for number in left_out) > max(MAX_COVER_LINES, len(lines) / 2):
        raise InputError("Most lines come before the first speaker's name. Write each turn as 'Speaker: text'.")
    return Transcript([replace(turn, text=tidy(" ".join(said))) for turn, said in turns], _left_out(left_out))


def _lines(text: str) -> list[_Line]:
    spaced = [(number, " ".join(raw.split())) for number, raw in enumerate(visible(text).split("\n"), 1) if raw.strip()]
    check_turns(len(spaced))
    return [_Line(number, line, read_label(line)) for number, line in spaced]


def _left_out(numbers: Sequence[int]) -> list[str]:
    return [f"Left out as a heading or a note: line {some_of(numbers)}."] if numbers else []


def _is_cover_field(line: _Line) -> bool:
    return bool(line.label and line.label.key in _HEADINGS and len(line.label.text.split()) <= MAX_COVER_VALUE_WORDS)


def _is_dialogue(lines: Sequence[_Line]) -> bool:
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


def _speakers(lines: Sequence[_Line]) -> dict[str, str]:
    """Each label that is a speaker's, with the spelling to use. The rest are wrapped lines that hold a colon."""
    labels = [line.label for line in lines if line.label and line.label.key not in _SENTENCE_OPENERS]
    uses = Counter(label.key for label in labels)
    speakers: dict[str, str] = {}
    for label in labels:
        if label.is_name_shaped or (uses[label.key] > 1 and len(label.name.split()) <= 2):
            speakers.setdefault(label.key, label.name)
    if len(speakers) > MAX_SPEAKERS:
        raise InputError(f"The lines start with more than {MAX_SPEAKERS} different names, so this is no interview.")
    roles = [key for key in speakers if role_in_name(key)]
    for key in speakers:
        if not role_in_name(key) and (meant := get_close_matches(key, roles, 1, MISSPELLING_SIMILARITY)):
            speakers[key] = speakers[meant[0]]
    return speakers


def _one_turn_a_line(lines: Sequence[_Line], speakers: dict[str, str]) -> list[_Line]:
    """Split "Patient: Fine. Doctor: Good." so that nobody is given another's words."""
    names = "|".join(map(re.escape, {*speakers, "interviewer", "participant", "doctor", "patient"}))
    next_label = re.compile(rf"(?<=[^\d\s][.?!])(?<!\bDr\.) (?=(?:{names}): )", re.IGNORECASE)
    return [
        line if part == line.text else _Line(line.number, part, read_label(part))
        for line in lines
        for part in next_label.split(line.text)
    ]


def _name_without_colon(names: Iterable[str]) -> re.Pattern[str]:
    # A name of one letter starts too many sentences. "(?!)" matches nothing.
    any_name = "|".join(re.escape(name) for name in names if len(name) > 1) or "(?!)"
    return re.compile(rf"(?:{any_name})(?: ?[;(\[]| [-\u2013\u2014] | (?!I\b)[A-Z])")
