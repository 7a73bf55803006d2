"""How far raters agree with the model and with each other."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from hima_dspy.core.phq8 import CUT_OFF, MAX_SCORE, Item
from hima_dspy.report.folder import Entry
from hima_dspy.report.review.ratings import Scores


def measure_agreement(entries: Sequence[Entry]) -> dict[str, Any]:
    """Over finished reviews of the current traces. In a pair, an `other` of None is the model.

    Screens are compared by their totals, as in a study. `undecided` counts those that the model's evidence left open.
    """
    pairs: dict[tuple[bool, str, str | None], list[tuple[Scores, Scores]]] = defaultdict(list)
    undecided: Counter[tuple[bool, str, str | None]] = Counter()
    for entry in entries:
        if not entry.trace:
            continue
        model = {item: result.score for item, result in entry.trace.items.items()}
        for blind in (True, False):
            rated = {each.rater: scores for each in entry.reviews if (scores := each.scores(blind=blind))}
            for rater, scores in rated.items():
                pairs[blind, rater, None].append((scores, model))
                undecided[blind, rater, None] += entry.trace.screen_positive is None
            for rater, other in combinations(sorted(rated), 2):
                pairs[blind, rater, other].append((rated[rater], rated[other]))
    order = sorted(pairs, key=lambda pair: (not pair[0], pair[2] is not None, pair[1], pair[2]))
    return {
        "interviews": sum(entry.trace is not None for entry in entries),
        "reviewed": sum(any(each.total is not None for each in entry.reviews) for entry in entries),
        "unfinished_reviews": sum(each.total is None for entry in entries for each in entry.reviews),
        "earlier_reviews": sum(len(entry.earlier_reviews) for entry in entries),
        "pairs": [
            {"rater": rater, "other": other, "scores": "blind" if blind else "final"}
            | _figures(pairs[blind, rater, other])
            | {"undecided": undecided[blind, rater, other]}
            for blind, rater, other in order
        ],
        "problems": [problem for entry in entries for problem in entry.problems],
    }


def _figures(pairs: Sequence[tuple[Scores, Scores]]) -> dict[str, Any]:
    items = [(one[item], other[item]) for one, other in pairs for item in Item]
    totals = [(sum(one.values()), sum(other.values())) for one, other in pairs]
    screens = [(int(one >= CUT_OFF), int(other >= CUT_OFF)) for one, other in totals]
    return {
        "n": len(pairs),
        "item_agreement": fmean(one == other for one, other in items),
        "item_kappa": _kappa(items, MAX_SCORE),
        "total_mae": fmean(abs(one - other) for one, other in totals),
        "total_difference": fmean(one - other for one, other in totals),
        "screen_agreement": fmean(one == other for one, other in screens),
        "screen_kappa": _kappa(screens, 1),
        "items": {item.value: fmean(one[item] == other[item] for one, other in pairs) for item in Item},
    }


def _kappa(pairs: Sequence[tuple[int, int]], highest: int) -> float | None:
    """Cohen's, with quadratic weights. It is undefined when only one value was ever given."""
    from sklearn.metrics import cohen_kappa_score

    if len({value for pair in pairs for value in pair}) < 2:
        return None
    return float(cohen_kappa_score(*zip(*pairs, strict=True), labels=list(range(highest + 1)), weights="quadratic"))
