"""Which people a task of a job array scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from hima_dspy.core.errors import UsageError

Person = TypeVar("Person")


@dataclass(frozen=True)
class Shard:
    index: int
    """Counted from 1."""
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", str(text).strip())) or not int(match[2]):
            raise UsageError(f"--shard takes a part and the number of parts, such as 2/8, not '{text}'.")
        index, count = int(match[1]), int(match[2])
        if not 1 <= index <= count:
            raise UsageError(
                f"Shards are counted from 1, so --shard runs from 1/{count} to {count}/{count}. "
                f"With Slurm, use --array=1-{count}."
            )
        return cls(index, count)

    def of(self, people: Sequence[Person]) -> list[Person]:
        """Dealt in turn, so that a data set sorted by length or site still gives even shards."""
        return list(people[self.index - 1 :: self.count])

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"
