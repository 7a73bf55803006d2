"""The screen: True, False, or None where what is known cannot decide it. No estimate ever does."""

from collections.abc import Collection

from hima_dspy.core.phq8 import CUT_OFF, MAX_SCORE, Item


def allowed_totals(known: Collection[int]) -> tuple[int, int]:
    """The lowest and highest total, given the scores of some items and nothing about the others."""
    return sum(known), sum(known) + MAX_SCORE * (len(Item) - len(known))


def decide(low: int, high: int) -> bool | None:
    if low >= CUT_OFF:
        return True
    return False if high < CUT_OFF else None


def estimated_screen(estimate: float, from_evidence: bool | None) -> bool | None:
    """An estimated total can agree with the evidence or put it in doubt, but cannot stand in for it."""
    return from_evidence if from_evidence == (estimate >= CUT_OFF) else None


def screen_word(screen: bool | None) -> str:
    return {True: "positive", False: "negative", None: "undecided"}[screen]
