"""Text in which the speaker has a line above their words, as from Otter, Teams, Zoom and Word."""

import re
from collections import Counter
from dataclasses import dataclass

from hima_dspy.ingest.labels import CLOCK, read_label, read_time
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Transcript, Utterance, some_of

MAX_HEADING_CHARACTERS = 100
_NAME = r"\[?(?P<name>[^\s:\[][^:?!]{0,79}?)\]?"
_TIME = rf"[\[(]?(?P<time>{CLOCK})(?: ?[-\u2013] ?(?P<end>{CLOCK}))?[\])]?"
_HEADINGS = [
    re.compile(rf"{_NAME}(?P<gap>\s+)(?:[-|\u2013] )?{_TIME}"),
    re.compile(rf"{_TIME}(?P<gap>\s+)(?:[-|\u2013] )?{_NAME}"),
]
_SERVICE_LINE = re.compile(r"Transcribed by \S*otter\.ai|.{1,80} (?:started|stopped) transcription", re.IGNORECASE)


@dataclass(frozen=True)
class _Heading:
    name: str
    start: float | None = None
    end: float | None = None
    is_set_apart: bool = False


def read_headed_text(text: str) -> Transcript | None:
    """None if the text is not laid out this way."""
    lines = [(number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())]
    headings = _headings(lines)
    labels = Counter(
        label.key
        for number, line in lines
        if number not in headings and (label := read_label(" ".join(line.split()))) and label.is_name_shaped
    )
    labelled = sum(uses for key, uses in labels.items() if uses > 1 or role_in_name(key))
    if len(headings) <= labelled:
        return None
    turns: list[tuple[int, _Heading, list[str]]] = []
    left_out = []
    for number, line in lines:
        if number in headings:
            turns.append((number, headings[number], []))
        elif not turns or _SERVICE_LINE.fullmatch(line):
            left_out.append(number)
        elif turns[-1][2] and (time := read_time(line)) is not None:
            turns.append((number, _Heading(turns[-1][1].name, time), []))
        else:
            turns[-1][2].append(line)
    return Transcript(
        [Utterance(head.name, " ".join(said), head.start, head.end, number) for number, head, said in turns],
        [f"Left out as a heading or a note: line {some_of(left_out)}."] if left_out else [],
    )


def _headings(lines: list[tuple[int, str]]) -> dict[int, _Heading]:
    candidates = {number: heading for number, line in lines if (heading := _timed_heading(line))}
    uses = Counter(heading.name.casefold() for heading in candidates.values())
    # "Around 3:30" is an answer. A heading is set apart by a wide gap, names a role, or comes back.
    headings = {
        number: heading
        for number, heading in candidates.items()
        if heading.is_set_apart or role_in_name(heading.name) or uses[heading.name.casefold()] > 1
    }
    if len(headings) < len(candidates) > 1 and not any(heading.is_set_apart for heading in headings.values()):
        # Without wide gaps, someone who speaks once is known by standing where a heading could: after speech.
        before = dict(zip((number for number, _ in lines[1:]), (number for number, _ in lines), strict=False))
        for number, heading in candidates.items():
            if before.get(number) not in candidates and _is_name(heading.name) and (headings or number == lines[0][0]):
                headings[number] = heading
    if not headings:
        headings = {number: _Heading(line) for number, line in lines if _is_bare_speaker(line)}
        return headings if len({heading.name.casefold() for heading in headings.values()}) > 1 else {}
    return headings


def _timed_heading(line: str) -> _Heading | None:
    if len(line) > MAX_HEADING_CHARACTERS:
        return None
    for pattern in _HEADINGS:
        if match := pattern.fullmatch(line):
            name = match["name"].strip()
            is_set_apart = match["gap"] != " " or line.startswith(f"[{name}]")
            if (is_set_apart and len(name.split()) <= 6 and not name.endswith(".")) or _is_name(name):
                return _Heading(name, read_time(match["time"]), read_time(match["end"] or ""), is_set_apart)
    return None


def _is_name(name: str) -> bool:
    label = read_label(f"{name}: ")
    is_date = bool(re.search(r"\d{4}|\d[/.-]\d", name))
    is_whole_label = bool(label and label.is_name_shaped and not label.text)
    return is_whole_label and not (name.islower() or name.endswith((".", ",")) or is_date)


def _is_bare_speaker(line: str) -> bool:
    is_numbered = re.fullmatch(r"speaker[ _]?\w{1,2}", line, re.IGNORECASE)
    return bool(is_numbered or (len(line) < MAX_HEADING_CHARACTERS and role_in_name(line) and _is_name(line)))
