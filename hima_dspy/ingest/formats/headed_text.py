"""Speakers' names without a colon: above their words, as from Otter, Teams, Zoom and Word, or set off before them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from hima_dspy.core.text import ends_sentence, words
from hima_dspy.ingest.formats.dialogue import LEADS_TO_TIME, Label, could_be_name, is_name, is_surely_speaker, read_time
from hima_dspy.ingest.speakers.roles import role_in_name
from hima_dspy.ingest.speech import CLOCK

MAX_HEADING_CHARACTERS = 100
MAX_HEADING_WORDS = 6
_NAME = r"\[?(?P<name>[^\s:\[][^:?!]{0,79}?)\]?"
_TIME = rf"[\[(]?(?P<time>{CLOCK})(?: ?(?:-->|[-\u2013]) ?(?P<end>{CLOCK}))?(?: ?[AP]M)?[\])]?"
_HEADINGS = [
    re.compile(rf"{_NAME}(?P<gap>\s+)(?:[-|\u2013] )?{_TIME}"),
    re.compile(rf"{_TIME}(?P<gap>\s+)(?:[-|\u2013] )?{_NAME}"),
]
_STAMPED = re.compile(rf"{_TIME}\s+\S")
_SPEAKS_OF_SELF = re.compile(r"\bI(?:['\u2019]| [a-z])")
_SHORT_NAME = r"(?P<name>\w[\w .'\u2019]{0,39}?)"
# "Sam - words", "Sam<tab>words", "[Sam] words" and "A. words". ELAN's export has times after the tab.
_SET_OFF = [
    re.compile(rf"(?:{_TIME}\s+)?{_SHORT_NAME} [-\u2013\u2014] (?P<text>.*)"),
    re.compile(rf"{_SHORT_NAME}\t\s*(?:(?P<time>{CLOCK})\t(?:(?P<end>{CLOCK})\t(?:{CLOCK}\t)?)?)?(?P<text>.*)"),
    re.compile(rf"(?:{_TIME}\s+)?[\[(]{_SHORT_NAME}[\])]\s+(?P<text>.*)"),
    re.compile(r"(?P<name>[QA])\d*[.)]\s+(?P<text>.*)"),
]


def find_names(lines: Sequence[str]) -> dict[int, Label]:
    """By position, for the layout that names speakers most often. Empty if there is none."""
    set_off = (_names_before(lines, pattern) for pattern in _SET_OFF)
    return max(_timed_names_above(lines) or _bare_names_above(lines), *set_off, key=len)


def _timed_names_above(lines: Sequence[str]) -> dict[int, Label]:
    """A heading is set apart by a wide gap, names a role, comes back, or has a time that fits its place."""
    found = {index: heading for index, line in enumerate(lines) if (heading := _timed_heading(line))}
    stamped = [index for index, line in enumerate(lines) if _STAMPED.match(line)]
    if sum(following == index + 1 for index, following in pairwise(stamped)) > len(stamped) / 4:
        # A recogniser's lines each start with a time, and the short ones are speech too.
        found = {index: found[index] for index in sorted(found.keys() - stamped)}
    uses = Counter(label.key for label, _ in found.values())
    sure = {
        index: label
        for index, (label, is_set_apart) in found.items()
        if is_set_apart or is_surely_speaker(label.name) or uses[label.key] > 1
    }
    if not sure and len(found) > 1 and 0 in found and is_name(found[0][0].name):
        sure[0] = found[0][0]
    headings = dict(sure)
    for first, following in pairwise([*sure, len(lines)]):
        earliest, latest = sure[first].start or 0, sure[following].start if following in sure else float("inf")
        for index in range(first + 2, following - 1):
            if index in found and earliest <= (found[index][0].start or 0) <= (latest or 0):
                headings[index] = found[index][0]
    return headings


def _timed_heading(line: str) -> tuple[Label, bool] | None:
    """With whether it is set apart from running text."""
    if len(line) > MAX_HEADING_CHARACTERS:
        return None
    for pattern in _HEADINGS:
        if match := pattern.fullmatch(line):
            name = match["name"].strip()
            is_set_apart = match["gap"] != " " or line.startswith(f"[{name}]")
            is_date = re.search(r"\d{4}|\d[/.-]\d", name)
            # "Around 3:30" is an answer.
            is_plain_name = could_be_name(name) and not is_date and not LEADS_TO_TIME & set(words(name))
            is_sentence = ends_sentence(name.split()[-1]) and not could_be_name(name)
            if is_plain_name or (is_set_apart and len(name.split()) <= MAX_HEADING_WORDS and not is_sentence):
                return Label(name, "", read_time(match["time"]), read_time(match["end"] or "")), is_set_apart
    return None


def _bare_names_above(lines: Sequence[str]) -> dict[int, Label]:
    """A name alone on its line may also be an answer, so it counts only where a turn can begin."""
    names = {index: line for index, line in enumerate(lines) if len(line) < MAX_HEADING_CHARACTERS and is_name(line)}
    uses = Counter(name.casefold() for index, name in names.items() if index - 1 not in names)
    # An essay's headings can come back too, but it asks nothing.
    is_interview = any(line.endswith("?") for line in lines)
    headings: dict[int, Label] = {}
    for index, name in names.items():
        comes_back = uses[name.casefold()] > 1
        if index - 1 in headings:
            is_heading = comes_back and is_surely_speaker(name)
        elif is_surely_speaker(name) or (comes_back and is_interview):
            is_heading = True
        else:
            has_speech = index + 1 < len(lines) and index + 1 not in names and not lines[index + 1][0].islower()
            is_heading = bool(headings) and has_speech and ends_sentence(lines[index - 1].split()[-1])
        if is_heading:
            headings[index] = Label(name, "", None, None)
    return headings if _is_conversation(lines, headings) else {}


def _names_before(lines: Sequence[str], pattern: re.Pattern[str]) -> dict[int, Label]:
    labels = {}
    for index, line in enumerate(lines):
        if (match := pattern.fullmatch(line)) and (is_name(match["name"]) or is_surely_speaker(match["name"])):
            times = (read_time(match.groupdict().get(part) or "") for part in ("time", "end"))
            labels[index] = Label(match["name"], " ".join(match["text"].split()), *times)
    is_interview = any("?" in label.text or is_surely_speaker(label.name) for label in labels.values())
    return labels if is_interview and _is_conversation(lines, labels) else {}


def _is_conversation(lines: Sequence[str], labels: dict[int, Label]) -> bool:
    """Not a list inside an essay, such as "Mum - away", nor one-word answers that happen to recur."""
    uses = Counter(label.key for label in labels.values())
    speakers = sum(
        count > 1 or (is_surely_speaker(key) and role_in_name(key) != "other") for key, count in uses.items()
    )
    follows_speech = any(line.endswith("?") or _SPEAKS_OF_SELF.search(line) for line in lines[: min(labels, default=0)])
    return speakers > 1 and (not follows_speech or {"interviewer", "participant"} <= set(map(role_in_name, uses)))
