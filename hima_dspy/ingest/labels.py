"""The speaker's label at the start of a transcript line."""

import re
from dataclasses import dataclass

from hima_dspy.core.text import ends_sentence, words
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import CLOCK
from hima_dspy.ingest.speech_acts import is_acknowledgement

MAX_NAME_WORDS = 4
_TIME = re.compile(rf"[\[(]?(?P<clock>{CLOCK})(?: ?(?:-->|-|\u2013) ?(?P<end>{CLOCK}))?[\])]?")
# Whisper prints "[00:01.000 --> 00:04.000]" before each line. A bare time may be speech: "3:30 is when I wake".
BRACKETED_TIME = re.compile(rf"[\[(]({CLOCK})(?: ?(?:-->|-|\u2013) ?({CLOCK}))?[\])] ?(?:[-\u2013] )?")
_LABELLED = re.compile(
    r"(?:[-*•>] |\d+[.)] )?"
    rf"(?:(?P<before>[\[(]{CLOCK}[^\])]*[\])] ?|{CLOCK}(?: ?- ?{CLOCK})? )(?:- )?)?"
    r"(?:\*\*|\[)?(?P<name>\w[\w .,'\u2019#@/-]{0,39}?)(?:\*\*|\])?"
    rf"(?: ?(?P<aside>\([^)]*\)|\[[^\]]*\])| (?P<after>{CLOCK}))?"
    # Not the colon of "10:30" or of a web address.
    r" ?[:\uff1a](?!//|(?<=\b\d:)\d\d|(?<=\b\d\d:)\d\d)(?:\*\*)? ?(?P<text>.*)"
)
# Lower-case words that a speaker's name may hold, as in "Social worker" and "Sam's mother in law".
_NAME_WORDS = frozenset(
    "assistant care de in law manager member of officer social speaker student support the van voice von worker".split()
)
LEADS_TO_TIME = frozenset(
    "about after around at before by from like maybe past probably since till to until usually".split()
)
# These open a sentence, and a wrapped line can start with one.
SENTENCE_OPENERS = frozenset(
    "actually also anyway basically example first frankly honestly like listen look obviously okay plus second "
    "seriously so truthfully well".split()
)
_SPOKEN_WORDS = frozenset("and but i i'd i'll i'm i've is it it's me my never no not said was we you".split())


@dataclass(frozen=True)
class Label:
    name: str
    text: str
    start: float | None
    end: float | None

    @property
    def key(self) -> str:
        return self.name.casefold()

    @property
    def is_name_shaped(self) -> bool:
        """True of "Dr Ames" and "Patient's mother", and not of "told the nurse"."""
        parts = self.name.split()
        plain_words = [part for part in parts if part[0].islower() and not role_in_name(part.split("'")[0])]
        return len(parts) == 1 or (set(plain_words) <= _NAME_WORDS and parts[0] not in plain_words)


def read_label(line: str) -> Label | None:
    match = _LABELLED.fullmatch(line)
    if not match or len(match["name"].split()) > MAX_NAME_WORDS:
        return None
    name = match["name"]
    if re.fullmatch(r"[QA] ?\d+", name):
        name = name[0]
    aside = (match["aside"] or " ")[1:-1]
    # "Sam (mother)" is someone else than "Sam"; "Sam (crying)" is not.
    if role_in_name(aside) and role_in_name(name) in (None, "participant") and len(aside.split()) <= 2:
        name = f"{name} ({aside})"
    stamp = _TIME.fullmatch((match["before"] or match["after"] or match["aside"] or "").strip())
    times = (read_time(stamp["clock"]), read_time(stamp["end"] or "")) if stamp else (None, None)
    return Label(name, match["text"], *times)


def could_be_name(text: str) -> bool:
    """A meeting's display name can be almost anything, such as "sam's iPhone", but it does not read as speech."""
    parts = text.split()
    if (
        not words(text)
        or text.endswith(",")
        or (ends_sentence(parts[-1]) and not re.fullmatch(r"[A-Z]r?\.", parts[-1]))
    ):
        return False
    is_speech = _SPOKEN_WORDS & set(words(text)) or is_acknowledgement(text) or text.casefold() in SENTENCE_OPENERS
    return not is_speech and (len(parts) <= MAX_NAME_WORDS or sum(part[0].islower() for part in parts) <= 1)


def is_name(text: str) -> bool:
    """Whether `text` is a capitalised name and nothing else."""
    label = read_label(f"{text}: ")
    return bool(label and label.is_name_shaped and not label.text and text[0].isupper() and could_be_name(text))


def is_surely_speaker(name: str) -> bool:
    is_numbered = re.fullmatch(r"(?:speaker|spk)[ _]?\w{1,2}|[qa]", name, re.IGNORECASE)
    return bool(is_numbered or (role_in_name(name) and Label(name, "", None, None).is_name_shaped))


def read_time(text: str) -> float | None:
    """Seconds, if `text` is a time stamp and nothing else."""
    if not (match := _TIME.fullmatch(text.strip())):
        return None
    parts = reversed(match["clock"].replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**power for power, part in enumerate(parts)), 6)
