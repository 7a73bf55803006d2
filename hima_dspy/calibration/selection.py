"""Choosing a candidate, and predicting people who took no part in the choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hima_dspy.calibration.candidates import WIDE_SETS, Candidate
from hima_dspy.calibration.examples import Examples
from hima_dspy.calibration.regression import Fitter
from hima_dspy.calibration.scale import Array, Scale


@dataclass(frozen=True)
class Selection:
    chosen: Candidate
    errors: list[float]
    """By candidate: the item MAE after rounding, or the total's RMSE. The winner's flatters it."""


def select(examples: Examples, candidates: Sequence[Candidate], scale: Scale) -> Selection:
    """On the dev people if there are any, and otherwise by cross-validation."""
    parts = [examples.is_dev] if examples.is_dev.any() else list(examples.folds())
    predicted = np.zeros((len(candidates), len(examples), len(scale.outputs)))
    for held in parts:
        predicted[:, held] = Fitter(examples.take(~held), scale).predict(candidates, examples.take(held))
    judged = np.any(parts, axis=0)
    predicted, judges = predicted[:, judged], examples.take(judged)
    if scale.target == "items":
        losses, finer = (_item_errors(each(predicted), judges) for each in (scale.rounded, scale.clipped))
        errors = losses.mean(1)
    else:
        losses = finer = (scale.clipped(predicted)[..., 0] - judges.totals) ** 2
        errors = np.sqrt(losses.mean(1))
    ranked = np.lexsort((finer.mean(1), losses.mean(1).round(9)))
    best = ranked[0]
    small = next((index for index in ranked if candidates[index].trace_set not in WIDE_SETS), best)
    # Among dozens of fits to hundreds of features, one wins by luck. It must win by more than a standard error.
    gain = losses[small] - losses[best]
    is_clear = gain.mean() > gain.std() / np.sqrt(len(set(judges.people)))
    return Selection(candidates[best if is_clear else small], errors.tolist())


def cross_validate(
    examples: Examples, candidates: Sequence[Candidate], scale: Scale, progress: Callable[[int], None]
) -> Array:
    """Unrounded outputs for each row. Selection is repeated within each fold, so it never sees the people held out."""
    predicted: Array = np.zeros((len(examples), len(scale.outputs)))
    for done, held in enumerate(examples.folds(), 1):
        rest = examples.take(~held)
        chosen = select(rest, candidates, scale).chosen
        predicted[held] = Fitter(rest, scale).predict([chosen], examples.take(held))[0]
        progress(done)
    return predicted


def _item_errors(predicted: Array, judges: Examples) -> Array:
    """Someone with no item labels counts by the error of their total, shared among the items."""
    known = ~np.isnan(judges.items)
    by_item = np.nansum(np.abs(predicted - judges.items), axis=-1) / np.maximum(known.sum(-1), 1)
    by_total = np.abs(predicted.sum(-1) - judges.totals) / known.shape[1]
    return np.asarray(np.where(known.any(-1), by_item, by_total))
