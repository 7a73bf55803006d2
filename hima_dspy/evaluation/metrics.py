"""How close predictions came. A figure that the sample does not define is None."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics as sk

from hima_dspy.core.phq8 import CUT_OFF, MAX_SCORE, Item
from hima_dspy.evaluation.outcomes import Outcome

Array = NDArray[Any]
Figures = dict[str, float | None]

METRICS = tuple(
    "mae rmse pearson_r auc accuracy kappa f1_control f1_depressed macro_f1 sensitivity specificity".split()
)
RESAMPLES = 2000
SEED = 0
# With fewer people, or fewer resamples in which a figure is defined, an interval would mislead.
MIN_PEOPLE_FOR_INTERVALS = 10
MIN_DEFINED_SHARE = 0.9
_RESAMPLES_AT_ONCE = 100


def arrays(scored: Sequence[Outcome]) -> tuple[Array, Array, Array]:
    """Gold totals, predicted totals and gold screens."""
    return (
        np.array([each.gold_total for each in scored], float),
        np.array([each.total for each in scored], float),
        np.array([each.gold_positive for each in scored], bool),
    )


def confusion(scored: Sequence[Outcome]) -> dict[str, int]:
    pairs = [(each.gold_positive, each.positive) for each in scored]
    cells = {"tp": (True, True), "fp": (False, True), "fn": (True, False), "tn": (False, False)}
    return {name: pairs.count(cell) for name, cell in cells.items()}


def measure(scored: Sequence[Outcome]) -> Figures:
    if not scored:
        return dict.fromkeys(METRICS)
    gold, total, is_positive = arrays(scored)
    screened = total >= CUT_OFF
    has_spread = np.ptp(gold) > 0 and np.ptp(total) > 0
    f1 = sk.f1_score(is_positive, screened, labels=[False, True], average=None, zero_division=0)
    recall = sk.recall_score(is_positive, screened, labels=[False, True], average=None, zero_division=np.nan)
    figures = {
        "mae": sk.mean_absolute_error(gold, total),
        "rmse": sk.root_mean_squared_error(gold, total),
        "pearson_r": stats.pearsonr(gold, total).statistic if has_spread else np.nan,
        "auc": sk.roc_auc_score(is_positive, total) if len(set(is_positive)) == 2 else np.nan,
        "accuracy": sk.accuracy_score(is_positive, screened),
        "kappa": _kappa(is_positive.tolist(), screened.tolist(), [False, True]),
        "f1_control": f1[0],
        "f1_depressed": f1[1],
        "macro_f1": f1.mean(),
        "sensitivity": recall[1],
        "specificity": recall[0],
    }
    return {name: _defined(value) for name, value in figures.items()}


def measure_items(scored: Sequence[Outcome]) -> dict[str, Figures]:
    """For each item that has labels, and their mean. Empty if none has."""
    by_item: dict[str, Figures] = {}
    for item in Item:
        pairs = [
            (each.gold_items[item], each.items[item])
            for each in scored
            if item in each.gold_items and item in each.items
        ]
        if pairs:
            gold, given = zip(*pairs, strict=True)
            by_item[item.value] = {
                "n": len(pairs),
                "mae": float(sk.mean_absolute_error(gold, given)),
                "kappa": _defined(_kappa(gold, given, range(MAX_SCORE + 1))),
            }
    if not by_item:
        return {}

    def mean(name: str) -> float | None:
        values = [value for figures in by_item.values() if (value := figures[name]) is not None]
        return fmean(values) if values else None

    return {**by_item, "mean": {"mae": mean("mae"), "kappa": mean("kappa")}}


def intervals(scored: Sequence[Outcome]) -> dict[str, list[float] | None]:
    """95% percentile intervals, from resampling people."""
    if len(scored) < MIN_PEOPLE_FOR_INTERVALS:
        return dict.fromkeys(METRICS)
    # SciPy warns of the undefined resamples, which are counted below.
    with catch_warnings(action="ignore"):
        resampled = stats.bootstrap(
            arrays(scored),
            measure_many,
            paired=True,
            n_resamples=RESAMPLES,
            batch=_RESAMPLES_AT_ONCE,
            method="percentile",
            rng=np.random.default_rng(SEED),
        ).bootstrap_distribution
    return {
        name: np.nanpercentile(values, [2.5, 97.5]).tolist()
        if np.isfinite(values).mean() >= MIN_DEFINED_SHARE
        else None
        for name, values in zip(METRICS, resampled, strict=True)
    }


def measure_many(gold: Array, total: Array, is_positive: Array, axis: int = -1) -> Array:
    """`measure` for thousands of samples at once, which scikit-learn would take minutes over."""
    truth, screened = is_positive.astype(bool), total >= CUT_OFF
    positives, negatives = truth.sum(axis), (~truth).sum(axis)
    accuracy = (truth == screened).mean(axis)
    chance = truth.mean(axis) * screened.mean(axis) + (~truth).mean(axis) * (~screened).mean(axis)
    rank_sum = (stats.rankdata(total, axis=axis) * truth).sum(axis)
    control, depressed = f1_many(~truth, ~screened), f1_many(truth, screened)
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = [
            np.abs(total - gold).mean(axis),
            np.sqrt(((total - gold) ** 2).mean(axis)),
            stats.pearsonr(gold, total, axis=axis).statistic,
            (rank_sum - positives * (positives + 1) / 2) / (positives * negatives),
            accuracy,
            (accuracy - chance) / (1 - chance),
            control,
            depressed,
            (control + depressed) / 2,
            (truth & screened).sum(axis) / positives,
            (~truth & ~screened).sum(axis) / negatives,
        ]
    return np.stack(figures)


def f1_many(truth: Array, screened: Array) -> Array:
    return np.asarray(2 * (truth & screened).sum(-1) / np.maximum(truth.sum(-1) + screened.sum(-1), 1))


def _kappa(gold: Sequence[int], given: Sequence[int], labels: Sequence[int]) -> float:
    return float(sk.cohen_kappa_score(gold, given, labels=list(labels))) if len({*gold, *given}) > 1 else np.nan


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
