"""A data set as it was loaded: its people, their labels and splits, and everything that was wrong with it."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hima_dspy.core.errors import UsageError
from hima_dspy.core.phq8 import GoldRule, Item
from hima_dspy.ingest.sources import Source
from hima_dspy.ingest.speech import Transcript

USUAL_SPLITS = ("train", "dev", "test")
NO_SPLITS = "all"
# For a person in no split or in two. Choosing one for them could put a test case into training.
UNASSIGNED = "unassigned"
_SPELLINGS = {
    "train": "train|training|trn",
    "dev": "dev|devel|develop|development|val|valid|validation",
    "test": "test|testing|tst",
}


def split_name(written: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", written).casefold().split())
    bare = re.sub(r"(?:[ _-]?set)?\.?$", "", plain)
    usual = (name for name, spellings in _SPELLINGS.items() if re.fullmatch(spellings, bare))
    return next(usual, plain)


Questionnaire = Literal["PHQ-8", "PHQ-9"]
ProblemKind = Literal["unreadable", "conflict", "repair", "note"]


@dataclass(frozen=True)
class Problem:
    id: str
    """Empty if it concerns no one person."""
    kind: ProblemKind
    message: str
    """What comes before the first colon is the same for every problem of its sort."""


@dataclass(frozen=True)
class Gold:
    total: int
    positive: bool
    """By the data set's gold rule."""
    items: Mapping[Item, int | None]
    """All eight. None is unknown, and all are None if they contradict the total."""
    derived: frozenset[Item] = frozenset()
    """Items that were blank, and were worked out from the total."""
    flag: bool | None = None
    """The screen that came with the data, which may contradict the total."""


@dataclass(frozen=True)
class Person:
    id: str
    split: str
    gold: Gold | None
    groups: dict[str, str]
    origin: str
    """Their file, or their row of the table, for messages."""
    transcript: Callable[[], Transcript] = field(repr=False, compare=False)
    """Reads the files each time it is called. Raises an `InputError` that names them."""
    participant: str | None = None
    """The speaker to score, where the table names one."""
    source: Source | None = None
    """Their files, and any recordings that the data set gives for them."""
    shipped_audio: Path | None = None
    """A corpus's recording, or the archive that holds it. It is used only when asked for."""
    subject: str | None = None
    """Whose interview this is, where a table gives one person several."""


@dataclass(frozen=True)
class Dataset:
    kind: Literal["daic-woz", "e-daic", "table", "invented"]
    """`invented` is the bundled sample, a table of people who do not exist."""
    label: Questionnaire | None
    gold_rule: GoldRule
    people: tuple[Person, ...]
    """Everyone who is listed, readable or not."""
    problems: tuple[Problem, ...]
    """Those of the labels and the layout. Reading the transcripts may find more."""

    @property
    def splits(self) -> list[str]:
        names = dict.fromkeys(person.split for person in self.people)
        return sorted(names, key=lambda name: USUAL_SPLITS.index(name) if name in USUAL_SPLITS else len(USUAL_SPLITS))

    def shared_between(self, one: str, other: str) -> list[str]:
        """The subjects who have interviews in both splits."""
        first, second = ({each.subject for each in self.people if each.split == name} for name in (one, other))
        return sorted(each for each in first & second if each)

    def split(self, name: str) -> tuple[Person, ...]:
        wanted = split_name(name)
        if wanted not in self.splits:
            raise UsageError(f"The data set has no split '{name}'. Choose one of: {', '.join(self.splits)}.")
        return tuple(person for person in self.people if person.split == wanted)
