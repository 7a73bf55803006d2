"""How long work says where it is."""

from collections.abc import Callable
from enum import StrEnum


class Stage(StrEnum):
    """The program's steps. Code compares the members; the values are captions for people."""

    GROUNDING = "Grounding evidence"
    SCORING = "Scoring items"
    AUDITING = "Auditing"
    REVISING = "Revising"
    RECONSTRUCTING = "Reconstructing"


Progress = Callable[[str, int, int], None]
"""Takes a caption, the steps done and the steps in all."""


def no_progress(caption: str, done: int, steps: int) -> None:
    pass
