"""From what single answers say to one score for an item, and to scores for the items that never came up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from hima_dspy.core.phq8 import MAX_SCORE, MAX_TOTAL, Item
from hima_dspy.models.readouts.linear import Array
from hima_dspy.models.readouts.reading import Statement

RELEVANT_FROM = 0.5
# What a statement with no frequency weighs, beside 1 for one that has it.
UNSTATED_WEIGHT = 0.1
# A later statement is usually the more considered.
LATER_WEIGHT = 1.5
# Beside a firm denial, a symptom that the heads are less sure of than this is taken for a misreading.
FIRM = 0.75
# The totals that PHQ-8 calls mild.
MILD_FROM, MOST_MILD = 5, 9
# Any illness can spoil sleep, energy, appetite or focus, so only what is said of these is grounds for inferring more.
FEELINGS = (Item.DEPRESSED_MOOD, Item.ANHEDONIA, Item.SELF_WORTH)
# Commonest first, as adults with some symptoms report them. Inferred points go to these items in turn.
BY_PREVALENCE = (
    Item.FATIGUE,
    Item.SLEEP,
    Item.DEPRESSED_MOOD,
    Item.ANHEDONIA,
    Item.SELF_WORTH,
    Item.APPETITE,
    Item.CONCENTRATION,
    Item.PSYCHOMOTOR,
)


@dataclass(frozen=True)
class Weighed:
    shares: Array
    supporting: list[str]
    contradicting: list[str]
    withdrawn: list[str]
    """Units that a later correction takes back."""

    @property
    def score(self) -> int:
        """The median, so that doubt between 1 and 3 gives 2."""
        if not self.supporting:
            return 0
        present = self.shares[1:] / self.shares[1:].sum()
        return 1 + int(np.searchsorted(present.cumsum(), 0.5))


def weigh(statements: Mapping[str, Statement]) -> Weighed | None:
    """`statements` are by unit, in the order spoken. None if none of them bears on the item."""
    heard = [(unit, each) for unit, each in statements.items() if each.relevance >= RELEVANT_FROM]
    if not heard:
        return None
    last_correction = max((place for place, (_, each) in enumerate(heard) if each.corrects >= 0.5), default=0)
    standing = dict(heard[last_correction:])
    denials = {unit: each for unit, each in standing.items() if each.is_denial}
    reports = {unit: each for unit, each in standing.items() if not each.is_denial}
    # Denying one form of a symptom does not cancel reporting another.
    if _firmest(denials) >= FIRM > _firmest(reports):
        reports = {}
    deciding = list((reports or denials).values())
    weights = [weight(each) * LATER_WEIGHT**place for place, each in enumerate(deciding)]
    shares = np.average([each.shares for each in deciding], axis=0, weights=weights)
    return Weighed(shares, list(reports), list(denials), [unit for unit, _ in heard[:last_correction]])


def weight(statement: Statement) -> float:
    return statement.relevance * (UNSTATED_WEIGHT + statement.stated)


def _firmest(statements: Mapping[str, Statement]) -> float:
    return max((each.relevance * max(each.shares[0], 1 - each.shares[0]) for each in statements.values()), default=0)


def expected_total(severities: Sequence[tuple[float, int]], scores: Mapping[Item, int]) -> float:
    """From each cited answer's severity with its number of words, and from the scores of the discussed items.

    The more items were discussed, the more their scores count, and the less the tone of the answers.
    """
    tone = fmean([each for each, _ in severities], [words for _, words in severities])
    if any(scores.get(item) for item in FEELINGS):
        trust = (len(scores) / len(Item)) ** 2
        tone = (1 - trust) * tone + trust * len(Item) * fmean(scores.values())
    return float(np.clip(tone, 0, MAX_TOTAL))


def inferred_scores(total: float, scores: Mapping[Item, int]) -> dict[Item, int]:
    """The undiscussed items' share of `total`, in whole points."""
    unknown = [item for item in BY_PREVALENCE if item not in scores]
    feelings = [scores[item] for item in FEELINGS if item in scores]
    if unknown and any(feelings):
        each, spare = divmod(round(total * len(unknown) / len(Item)), len(unknown))
        shared = {item: min(each + (place < spare), MAX_SCORE) for place, item in enumerate(unknown)}
        return {item: score for item, score in shared.items() if score}
    if feelings and total >= MILD_FROM:
        # After a denial, tone alone can make a total mild and no more.
        return dict.fromkeys(unknown[: max(min(round(total), MOST_MILD) - sum(scores.values()), 0)], 1)
    return {}
