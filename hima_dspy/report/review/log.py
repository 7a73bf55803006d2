"""One person's review file: a JSON line for each thing that a rater did. Lines are only ever added."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field

from hima_dspy.core.errors import InputError
from hima_dspy.core.files import NewerFormatError, read_if_there
from hima_dspy.core.frozen import Frozen
from hima_dspy.core.phq8 import Item, Score
from hima_dspy.report.records import Stored

MAX_REASON_CHARACTERS = 2000
TRACE_HASH = "^[0-9a-f]{32}$"


class Rating(Frozen):
    score: Score
    reason: str = Field(default="", max_length=MAX_REASON_CHARACTERS)


class Event(Stored):
    format_version: Literal[1, 2] = 2  # type: ignore[assignment]
    """2 added `opened_blind`, and ratings that are cleared."""
    action: Literal["shown", "opened_blind", "rated"]
    """`shown`: the rater was given the page with the model's scores."""
    rater: str = Field(min_length=1)
    at: AwareDatetime
    trace: str = Field(pattern=TRACE_HASH)
    """The hash of the trace that the page was made from."""
    blind: bool = False
    """Whether the rater had yet to be shown any of the model's scores for this person."""
    ratings: dict[Item, Rating | None] = Field(default_factory=dict)
    """Those that are new or changed, and None for one that was cleared."""


@dataclass(frozen=True)
class Log:
    events: tuple[Event, ...] = ()
    problems: tuple[str, ...] = ()

    def has_shown(self, rater: str) -> bool:
        return any(event.rater == rater and not event.blind for event in self.events)

    def has_begun_blind(self, rater: str) -> bool:
        return any(event.rater == rater and event.blind for event in self.events)


def read_log(path: Path) -> Log:
    """A line that a crash cut short costs that line alone."""
    events, problems = [], []
    for number, line in enumerate((read_if_there(path) or b"").split(b"\n"), 1):
        try:
            if line.strip():
                events.append(Event.parse(line, path))
        except InputError as error:
            if isinstance(error.__cause__, NewerFormatError):
                raise
            problems.append(
                f"{path}: line {number} is cut short or damaged, and was left out. "
                "Check this interview's ratings, and then delete that line."
            )
    return Log(tuple(events), tuple(problems))


def append(path: Path, event: Event) -> None:
    """Returns once the line is on the disk. Hold the folder's lock."""
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(max(file.tell() - 1, 0))
        after_crash = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(after_crash + event.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
