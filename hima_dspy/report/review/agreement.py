"""How far raters agree with the model and with each other.

Each pair has `rater`, `other` (null for the model), `scores` (`blind` or `final`) and `n`; `item_agreement` and
`items`; `item_kappa`, with quadratic weights over all items; `total_mae` and `total_difference`; `screen_agreement`,
`screen_kappa` and `undecided`; and `intervals`. A kappa is null where only one value was ever given.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from hima_dspy.core.phq8 import CUT_OFF, Item
from hima_dspy.report.folder import Entry
from hima_dspy.report.review.ratings import Scores

RESAMPLES, MIN_INTERVIEWS = 2000, 10


def measure_agreement(
    entries: Sequence[Entry], only_rater: str | None = None, only_blind: bool = False
) -> dict[str, Any]:
    """Over finished reviews of the current traces. In a pair, an `other` of None is the model.

    Screens are compared by their totals, as in a study. `undecided` counts those that the model's evidence left open.
    """
    pairs: dict[tuple[bool, str, str | None], list[tuple[Scores, Scores]]] = defaultdict(list)
    undecided: Counter[tuple[bool, str, str | None]] = Counter()
    for entry in entries:
        if not entry.trace:
            continue
        model = {item: result.score for item, result in entry.trace.items.items()}
        for blind in (True,) if only_blind else (True, False):
            rated = {each.rater: scores for each in entry.reviews if (scores := each.scores(blind=blind))}
            for rater, scores in rated.items():
                pairs[blind, rater, None].append((scores, model))
                undecided[blind, rater, None] += entry.trace.screen_positive is None
            for rater, other in combinations(sorted(rated), 2):
                pairs[blind, rater, other].append((rated[rater], rated[other]))
    chosen = [pair for pair in pairs if only_rater is None or only_rater in pair[1:]]
    order = sorted(chosen, key=lambda pair: (not pair[0], pair[2] is not None, pair[1], pair[2]))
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
    """With 95% intervals: Wilson's for the screens, and otherwise from resampling interviews."""
    from scipy.stats import binomtest

    one, other = (np.array([[each[item] for item in Item] for each in side]) for side in zip(*pairs, strict=True))
    figures = {name: float(value) if np.isfinite(value) else None for name, value in _measured(one, other).items()}
    drawn = np.random.default_rng(0).integers(len(pairs), size=(RESAMPLES, len(pairs)))
    intervals = {
        name: np.nanpercentile(values, [2.5, 97.5]).tolist()
        if len(pairs) >= MIN_INTERVIEWS and np.isfinite(values).mean() > 0.9
        else None
        for name, values in _measured(one[drawn], other[drawn]).items()
    }
    agreed = int(((one.sum(-1) >= CUT_OFF) == (other.sum(-1) >= CUT_OFF)).sum())
    intervals["screen_agreement"] = list(map(float, binomtest(agreed, len(pairs)).proportion_ci(method="wilson")))
    by_item = dict(zip(map(str, Item), (one == other).mean(0).tolist(), strict=True))
    return {"n": len(pairs), **figures, "intervals": intervals, "items": by_item}


def _measured(one: Any, other: Any) -> dict[str, Any]:
    """The last two axes are the interviews and the items."""
    gaps, screens = one.sum(-1) - other.sum(-1), [each.sum(-1) >= CUT_OFF for each in (one, other)]
    return {
        "item_agreement": (one == other).mean((-2, -1)),
        "item_kappa": _kappa(*(each.reshape(*each.shape[:-2], -1) for each in (one, other))),
        "total_mae": np.abs(gaps).mean(-1),
        "total_difference": gaps.mean(-1),
        "screen_agreement": (screens[0] == screens[1]).mean(-1),
        "screen_kappa": _kappa(*(each.astype(int) for each in screens)),
    }


def _kappa(one: Any, other: Any) -> Any:
    """Cohen's, with quadratic weights, for many resamples at once. It is undefined if only one value was ever given."""
    by_chance = one.var(-1) + other.var(-1) + (one.mean(-1) - other.mean(-1)) ** 2
    return 1 - ((one - other) ** 2).mean(-1) / np.where(by_chance > 0, by_chance, np.nan)
