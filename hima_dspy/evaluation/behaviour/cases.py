"""The suite's file, as cases."""

from importlib.resources import files
from itertools import cycle
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from hima_dspy.core.errors import UsageError
from hima_dspy.core.frozen import Frozen
from hima_dspy.core.interview import Interview, SpeakerRole, Turn
from hima_dspy.core.phq8 import Item, Score
from hima_dspy.ingest.units import build_units
from hima_dspy.storage.yaml_files import read_yaml

Part = Literal["all", "tuning", "held-out"]
_IN_TURN: tuple[SpeakerRole, ...] = ("interviewer", "participant")


class Case(Frozen):
    lines: tuple[str, ...]
    """The interviewer and the participant in turn. An empty line is a turn not taken."""
    reported: dict[Item, tuple[Score, Score]] = Field(default_factory=dict)
    denied: tuple[Item, ...] = ()
    zero: tuple[Item, ...] = ()
    either: tuple[Item, ...] | Literal["all"] = ()
    total_at_most: int | None = Field(default=None, ge=0)
    risk: bool = False
    like: str | None = None
    within: int = Field(default=1, ge=0)
    held_out: bool = False

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        named = [*self.reported, *self.denied, *self.zero, *self.unchecked]
        if not any(line.strip() for line in self.lines[1::2]):
            raise ValueError("the participant says nothing; theirs is every second line")
        if len(set(named)) < len(named):
            raise ValueError("an item has two expectations")
        if any(lowest > highest for lowest, highest in self.reported.values()):
            raise ValueError("a range starts with its lowest score")
        if self.like and named:
            raise ValueError("a case that is like another has no item expectations of its own")
        return self

    @property
    def unchecked(self) -> tuple[Item, ...]:
        return tuple(Item) if self.either == "all" else self.either

    def interview(self, name: str) -> Interview:
        turns = tuple(
            Turn(role=role, speaker=role.title(), text=line.strip())
            for role, line in zip(cycle(_IN_TURN), self.lines)
            if line.strip()
        )
        return Interview(id=name, turns=turns, units=tuple(build_units(turns)))


class Suite(Frozen):
    format_version: Literal[1]
    categories: dict[str, dict[str, Case]]

    @model_validator(mode="after")
    def _pairs_are_whole(self) -> Self:
        cases = self.cases
        if len(cases) < sum(map(len, self.categories.values())):
            raise ValueError("two cases share a name")
        for name, case in cases.items():
            if case.like and (case.like not in cases or cases[case.like].like):
                raise ValueError(f"'{name}' must be like a case that has expectations of its own")
            if case.like and cases[case.like].held_out != case.held_out:
                raise ValueError(f"'{name}' and '{case.like}' are a pair, so both or neither must be held out")
        return self

    @property
    def cases(self) -> dict[str, Case]:
        return {name: case for own in self.categories.values() for name, case in own.items()}

    def chosen(self, part: Part, categories: tuple[str, ...] = ()) -> dict[str, str]:
        """The category of each chosen case, by its name."""
        if part not in ("all", "tuning", "held-out"):
            raise UsageError(f"There is no part '{part}'. Use all, tuning or held-out.")
        if unknown := [each for each in categories if each not in self.categories]:
            raise UsageError(f"There is no category '{unknown[0]}'. Use any of: {', '.join(self.categories)}.")
        found = {
            name: category
            for category in categories or self.categories
            for name, case in self.categories[category].items()
            if part == "all" or case.held_out == (part == "held-out")
        }
        if not found:
            raise UsageError("No case is in that part and those categories.")
        return found


def load_suite(path: str | Path | None = None) -> Suite:
    file = Path(path) if path else files("hima_dspy.eval").joinpath("behaviour.yaml")
    return read_yaml(file, Suite, str(file))
