"""A calibrated run beside its raw one, and what to warn of when calibration hurts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hima_dspy.calibration.calibrator import Calibrated
from hima_dspy.core.screen import estimated_screen
from hima_dspy.evaluation.outcomes import Outcome, Run, Spread, paired
from hima_dspy.evaluation.statistics.metrics import confusion, measure
from hima_dspy.evaluation.statistics.uncertainty import measure_spread

SUFFIX = "+calibrated"
# A smaller loss is the noise of rounding, or of one or two people.
_TOLERATED = {"mae": ("MAE", -0.05), "sensitivity": ("sensitivity", 0.02), "macro_f1": ("macro-F1", 0.02)}
_TOLERATED |= {"auc": ("AUC", 0.03)}


def calibrated_outcome(raw: Outcome, result: Calibrated) -> Outcome:
    """Risk flags stay as they were."""
    spread = Spread(result.level, result.interval, result.probability_positive, result.unfamiliar)
    undecided = None if raw.undecided is None else estimated_screen(result.total, raw.screen) is None
    return replace(raw, total=result.total, items=result.items or {}, spread=spread, undecided=undecided)


def calibrated_run(raw: Run, outcomes: Sequence[Outcome]) -> Run:
    links: dict[str, Any] = {key: (name := getattr(raw, key)) and name + SUFFIX for key in ("rerun_of", "repeat_of")}
    return replace(raw, name=raw.name + SUFFIX, outcomes=tuple(outcomes), cost={}, audit=None, **links)


def harms(calibrated: Run, raw: Run, where: str) -> list[str]:
    own, theirs = paired(calibrated, raw)
    after, before = measure(own), measure(theirs)
    worse = [
        f"{title} went from {old:.2f} to {new:.2f}"
        for name, (title, loss) in _TOLERATED.items()
        if (old := before[name]) is not None and (new := after[name]) is not None and (old - new) / loss > 1
    ]
    missed = f" It missed {confusion(own)['fn']} positives, against {confusion(theirs)['fn']} raw."
    return [f"Calibration hurt {where}: {'; '.join(worse)}.{missed}"] if worse else []


def spread_warnings(run: Run) -> list[str]:
    name, figures, warnings = run.name, measure_spread(run.scored), []
    if figures and (unfamiliar := figures["unfamiliar"]):
        warnings.append(
            f"{name}: {len(unfamiliar)} interviews are unlike those that the calibrator was fitted on, in length or "
            "raw total. Do not rely on their calibrated results."
        )
    if figures and figures["n"] and figures["coverage_interval"][1] < figures["level"]:
        warnings.append(
            f"{name}: the {figures['level'] * 100:g}% intervals covered only {figures['coverage']:.0%} of these "
            "people. Fit a calibrator on people like them."
        )
    return warnings
