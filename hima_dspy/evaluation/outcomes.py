"""What a method predicted for each person, beside their label."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from hima_dspy.core.phq8 import CUT_OFF, Item

NOT_STATED = "not stated"
UNLESS_NONE = Field(exclude_if=lambda value: value is None)


@dataclass(frozen=True)
class Spread:
    """How sure a calibrator is of one person."""

    level: float
    interval: tuple[int, int] | None
    probability: float | None
    is_unfamiliar: bool = False


@dataclass(frozen=True)
class Outcome:
    id: str
    gold_total: int | float
    gold_positive: bool
    total: int | float | None
    """None if the person could not be scored. A failure is never a number."""
    gold_items: Mapping[Item, int] = field(default_factory=dict)
    """Those that are known."""
    items: Mapping[Item, int] = field(default_factory=dict)
    groups: Mapping[str, str] = field(default_factory=dict)
    risk_flags: int | None = None
    """None for a method that does not look for risk."""
    error: str = ""
    spread: Annotated[Spread | None, UNLESS_NONE] = None
    undecided: Annotated[bool | None, UNLESS_NONE] = None
    """Whether the evidence left the screen open. None for a method that cites none, or a file that does not say."""
    person: Annotated[str | None, UNLESS_NONE] = None
    """Shared by one person's several interviews."""

    @property
    def positive(self) -> bool | None:
        """By the total alone, which is what the metrics measure, as in the paper."""
        return None if self.total is None else self.total >= CUT_OFF

    @property
    def screen(self) -> bool | None:
        """As a user would be told it."""
        return None if self.undecided else self.positive


@dataclass(frozen=True)
class Run:
    name: str
    outcomes: tuple[Outcome, ...]
    model: str = NOT_STATED
    label: str = NOT_STATED
    gold_rule: str = "total"
    rerun_of: str | None = None
    """The run that this one repeats with the interviewer's words hidden or alone."""
    cost: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)
    """Calls, tokens and seconds, by role."""
    base: str | None = None
    """The run that differs from this one only in its prompts, its model or what it sees of the interviewer."""
    repeat_of: str | None = None
    """The first repeat, if this is a later one."""
    audit: Mapping[str, float] | None = None
    """How often the audit objected, and what came of it."""

    @property
    def scored(self) -> list[Outcome]:
        """In the order of their ids, so that seeded draws do not depend on the order of a file."""
        return sorted((each for each in self.outcomes if each.total is not None), key=lambda each: each.id)

    @property
    def failed(self) -> list[Outcome]:
        return [each for each in self.outcomes if each.total is None]

    @property
    def undecided(self) -> int | None:
        """How many screens the evidence left open. None unless that is known of everyone who was scored."""
        marks = [each.undecided for each in self.scored]
        return marks.count(True) if marks and None not in marks else None


def paired(run: Run, reference: Run) -> tuple[list[Outcome], list[Outcome]]:
    """The outcomes of the people whom both runs scored."""
    both = {each.id for each in run.scored} & {each.id for each in reference.scored}
    return [each for each in run.scored if each.id in both], [each for each in reference.scored if each.id in both]
