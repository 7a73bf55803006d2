"""Lines whose speakers are known, to turns. Notes, times and interjections are kept out of a speaker's words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hima_dspy.core.text import words
from hima_dspy.ingest.labels import BRACKETED_TIME, LEADS_TO_TIME, Label, read_time
from hima_dspy.ingest.speech import CLOCK, Utterance

# More labels than this are a list or a glossary, not people.
MAX_SPEAKERS = 100
_STAMP_CHARACTERS = 30
# noScribe's overlapping speech. Whoever keeps the floor has no closing mark.
_OVERLAP = re.compile(r"(?<![:/\w])// ?(\w[\w .'\u2019-]{0,39}): (.*?)(?://|$)", re.DOTALL)
_PERSON = r"(?:[A-Z(]\S* ){1,5}"
_NOT_SPEECH = re.compile(
    r"\[[^\]]*\]|\([^)]*\)|[-=_*#\s]+|#{1,6} .*"
    r"|(?:SECTION|PART) \w{1,3}|(?:SECTION|PART|Section|Part) (?:\d+|[A-Z]|[IVX]+) ?[-\u2013:] [A-Z][^.?!]{1,60}"
    r"|(?i:end of (?:the )?(?:interview|recording|transcript|audio))\.?"
    # What Otter, Teams and Google Meet add.
    rf"|Transcribed by \S*otter\.ai|.{{1,80}} (?:started|stopped) transcription|{_PERSON}(?:joined|left) the meeting"
    rf"|(?:Meeting|Transcription) ended after {CLOCK}.*|This editable transcript was computer generated.*"
)
_AFTER_SENTENCE = r"(?:(?<=[^\d\s][.?!…])|(?<=[.?!…][\"\u201d])|(?<=\s\d[.?!])|(?<=\s\d\d[.?!])|(?<=\w…))(?<!\bDr\.) "


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    label: Label | None


def read_turns(lines: Sequence[Line], speakers: Mapping[str, str]) -> tuple[list[Utterance], list[int]]:
    """`speakers` gives the name for each label's key. Also returns the numbers of the lines left out."""
    turns: list[tuple[Utterance, list[str]]] = []
    left_out = []
    time = None
    starts_turn = [bool(line.label and line.label.key in speakers) for line in lines]
    for line, starts, is_last in zip(lines, starts_turn, [*starts_turn[1:], True], strict=False):
        if starts and (label := line.label):
            start = time if label.start is None else label.start
            turns.append((Utterance(speakers[label.key], "", start, label.end, line.number), [label.text]))
        elif (stamp := read_time(line.text.removesuffix(":"))) is not None and not (
            turns and _is_spoken_time(line.text, *turns[-1], is_last=is_last)
        ):
            time = stamp
            continue
        elif not turns or _NOT_SPEECH.fullmatch(line.text):
            left_out.append(line.number)
            continue
        elif time is not None:
            if turns[-1][1] == [""]:
                turns[-1] = (replace(turns[-1][0], start=time), [line.text])
            else:
                turns.append((Utterance(turns[-1][0].speaker, "", time, None, line.number), [line.text]))
        else:
            turns[-1][1].append(line.text)
        time = None
    spoken = _with_opening_times([replace(turn, text=" ".join(said).strip()) for turn, said in turns])
    return list(split_interjections(_with_closing_times(spoken))), left_out


def _is_spoken_time(text: str, turn: Utterance, said: Sequence[str], *, is_last: bool) -> bool:
    """ "3:30" alone on a line, as a whole answer or after "I wake at"."""
    if not re.fullmatch(r"\d\d?:\d\d", text):
        return False
    if len(said) == 1 and not said[0]:
        return is_last or turn.start is not None
    return said[-1].rpartition(" ")[2] in LEADS_TO_TIME


def _with_opening_times(turns: Sequence[Utterance]) -> list[Utterance]:
    """Rev puts the time after the colon. Without brackets it may be speech, unless every turn has one."""
    bare = re.compile(rf"({CLOCK})()(?: |$)")
    stamp = bare if len(turns) > 1 and all(bare.match(turn.text) for turn in turns) else BRACKETED_TIME
    return [
        replace(turn, text=turn.text[match.end() :], start=read_time(match[1]), end=read_time(match[2] or ""))
        if turn.start is None and (match := stamp.match(turn.text))
        else turn
        for turn in turns
    ]


def _with_closing_times(turns: Sequence[Utterance]) -> list[Utterance]:
    """f4 and MAXQDA stamp the end of a turn, which is where the next one starts."""
    stamp, timed = re.compile(rf"\[({CLOCK})\]$"), []
    reached = None
    for turn in turns:
        match = stamp.search(turn.text[-_STAMP_CHARACTERS:])
        start, end = reached if turn.start is None else turn.start, read_time(match[1]) if match else None
        is_closed = turn.end is None and end is not None and end >= (start or 0)
        timed.append(replace(turn, start=start, end=end) if is_closed else turn)
        reached = end if is_closed else None
    return timed


def before_label(names: Iterable[str]) -> re.Pattern[str]:
    """The gap in "Fine. Doctor: Good."."""
    return re.compile(rf"{_AFTER_SENTENCE}(?=(?:{'|'.join(map(re.escape, names))}): )", re.IGNORECASE)


def split_interjections(turns: Sequence[Utterance]) -> Iterator[Utterance]:
    """Gives "Poor [Doctor: every night?] yes" and "Poor. Doctor: Why?" to those who said them."""
    turns = [part for turn in turns for part in _split_overlaps(turn)]
    names = {name.casefold(): name for name, _ in Counter(turn.speaker for turn in turns).most_common(MAX_SPEAKERS)}
    names.pop("", None)
    gap = before_label(names)
    aside = re.compile(rf"[\[(]({'|'.join(map(re.escape, names))}): ([^\[\]()]*)[\])]", re.IGNORECASE)
    for turn in turns:
        if not names or not (gap.search(turn.text) or aside.search(turn.text)):
            yield turn
            continue
        first, *rest = gap.split(turn.text)
        parts = []
        for speaker, said in [(turn.speaker, first), *(part.split(": ", 1) for part in rest)]:
            own, *others = aside.split(said)
            parts.append((speaker, own))
            for name, interjection, after in zip(others[::3], others[1::3], others[2::3], strict=True):
                parts += [(name, interjection), (speaker, after)]
        yield from _in_place_of(turn, [(names.get(speaker.casefold(), speaker), said) for speaker, said in parts])


def _split_overlaps(turn: Utterance) -> Iterator[Utterance]:
    own, *others = _OVERLAP.split(turn.text) if turn.speaker else [turn.text]
    parts = [(turn.speaker, own)]
    for name, overlap, after in zip(others[::3], others[1::3], others[2::3], strict=True):
        parts += [(name, overlap), (turn.speaker, after)]
    yield from _in_place_of(turn, parts) if others else [turn]


def _in_place_of(turn: Utterance, parts: Sequence[tuple[str, str]]) -> Iterator[Utterance]:
    spoken = [part for part in parts if words(part[1])]
    for number, (speaker, said) in enumerate(spoken, 1):
        start, end = turn.start if number == 1 else None, turn.end if number == len(spoken) else None
        yield Utterance(speaker, said.strip(), start, end, turn.line)
