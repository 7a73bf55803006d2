"""Paired, one-tailed tests that a run is better than the reference, as in the paper."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from hima_dspy.core.phq8 import CUT_OFF
from hima_dspy.evaluation.metrics import SEED, Array, Figures, arrays, f1_many
from hima_dspy.evaluation.outcomes import Outcome

TESTED = ("mae", "rmse", "accuracy", "f1_control", "f1_depressed")
DRAWS = 10_000
SIGNIFICANCE = 0.05
_DRAWS_AT_ONCE = 500
# A draw that ties with the observed gain counts, however its sum was rounded.
_TIE = 1e-12


def p_values(run: Sequence[Outcome], reference: Sequence[Outcome]) -> Figures:
    """Both list the same people in the same order."""
    if not run:
        return dict.fromkeys(TESTED)
    gold, own, truth = arrays(run)
    _, theirs, _ = arrays(reference)
    own_screen, their_screen = own >= CUT_OFF, theirs >= CUT_OFF
    return {
        "mae": _smaller_errors(np.abs(own - gold), np.abs(theirs - gold)),
        "rmse": _smaller_errors((own - gold) ** 2, (theirs - gold) ** 2),
        "accuracy": _mcnemar(own_screen == truth, their_screen == truth),
        "f1_control": _randomisation(~truth, ~own_screen, ~their_screen),
        "f1_depressed": _randomisation(truth, own_screen, their_screen),
    }


def _smaller_errors(own: Array, theirs: Array) -> float:
    gains = theirs - own
    if np.allclose(gains, gains[0]):
        # With no spread the t-test is undefined, and would give 0 for two people. The sign test stands in.
        return 0.5 ** len(gains) if gains[0] > _TIE else 1.0
    return float(stats.ttest_rel(own, theirs, alternative="less").pvalue)


def _mcnemar(is_right: Array, reference_is_right: Array) -> float:
    wins, losses = int((is_right & ~reference_is_right).sum()), int((~is_right & reference_is_right).sum())
    return float(stats.binomtest(wins, wins + losses, alternative="greater").pvalue) if wins + losses else 1.0


def _randomisation(truth: Array, own: Array, theirs: Array) -> float:
    """Each draw swaps each person's two predictions with probability one half."""
    gain, draw = f1_many(truth, own) - f1_many(truth, theirs), np.random.default_rng(SEED)
    at_least = 0
    for _ in range(DRAWS // _DRAWS_AT_ONCE):
        swaps = draw.random((_DRAWS_AT_ONCE, len(truth))) < 0.5
        gains = f1_many(truth, np.where(swaps, theirs, own)) - f1_many(truth, np.where(swaps, own, theirs))
        at_least += int((gains >= gain - _TIE).sum())
    return (1 + at_least) / (1 + DRAWS)
