"""The speaker's label at the start of a transcript line."""

import re
from dataclasses import dataclass

from hima_dspy.ingest.roles import role_in_name

MAX_NAME_WORDS = 4
CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:[.,]\d{1,9})?"
_TIME = re.compile(rf"[\[(]?(?P<clock>{CLOCK})(?: ?(?:-->|-|\u2013) ?(?P<end>{CLOCK}))?[\])]?")
_LABELLED = re.compile(
    r"(?:[-*•>] |\d+[.)] )?"
    rf"(?:(?P<before>[\[(]{CLOCK}[^\])]*[\])] ?|{CLOCK}(?: ?- ?{CLOCK})? )(?:- )?)?"
    r"(?:\*\*|\[)?(?P<name>\w[\w .,'\u2019#-]{0,39}?)(?:\*\*|\])?"
    rf"(?: ?(?P<aside>\([^)]*\)|\[[^\]]*\])| (?P<after>{CLOCK}))?"
    # Not the colon of "10:30" or of a web address.
    r" ?[:\uff1a](?!//|(?<=\b\d:)\d\d|(?<=\b\d\d:)\d\d)(?:\*\*)? ?(?P<text>.*)"
)
_LINKING_WORDS = frozenset({"of", "the", "de", "van", "von"})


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
        return len(parts) == 1 or (set(plain_words) <= _LINKING_WORDS and parts[0] not in plain_words)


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


def read_time(text: str) -> float | None:
    """Seconds, if `text` is a time stamp and nothing else."""
    if not (match := _TIME.fullmatch(text.strip())):
        return None
    parts = reversed(match["clock"].replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**power for power, part in enumerate(parts)), 6)
