"""Runs side by side: every figure that `evaluate` and `compare` report, as plain data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from hima_dspy.evaluation.experiments import Experiment
from hima_dspy.evaluation.metrics import METRICS, confusion, intervals, measure, measure_items
from hima_dspy.evaluation.outcomes import Outcome, Run, paired
from hima_dspy.evaluation.significance import TESTED, p_values
from hima_dspy.evaluation.spread import measure_spread

FORMAT_VERSION = 1
TRAIN_SPLIT = "the train split"
FLOOR = "guess the mean"


@dataclass
class Comparison:
    runs: Sequence[Run]
    reference: Run
    train_mean: float | None = None
    """What the floor guesses. Without it, the floor guesses the mean of the people being scored."""
    dataset: Mapping[str, Any] = field(default_factory=dict)
    experiment: Experiment | None = None
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why results could not be stored."""
    mlflow: dict[str, Any] | None = None

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        paper = self.experiment and self.experiment.paper_for(self.dataset)
        return {
            "format_version": FORMAT_VERSION,
            "title": self._title(),
            "columns": list(self.experiment.columns if self.experiment else METRICS),
            "dataset": dict(self.dataset),
            "reference": self.reference.name,
            **self._figures,
            "paper": paper.model_dump(mode="json") if paper else None,
            "notes": self.notes,
            "errors": self.errors,
            "mlflow": self.mlflow,
        }

    def _title(self) -> str:
        data = f"{self.dataset['name']}, {self.dataset['split']}" if self.dataset else "Results"
        return f"{self.experiment.title}: {data}" if self.experiment else data

    @cached_property
    def _figures(self) -> dict[str, Any]:
        return {"runs": [self._run(run) for run in self.runs], "floor": self._floor()}

    def _run(self, run: Run) -> dict[str, Any]:
        own, theirs = paired(run, self.reference)
        is_reference = run is self.reference
        return {
            "name": run.name,
            "n": len(run.scored),
            "failed": len(run.failed),
            "undecided": run.undecided,
            "model": run.model,
            "label": run.label,
            "gold_rule": run.gold_rule,
            "metrics": measure(run.scored),
            "intervals": intervals(run.scored),
            "confusion": confusion(run.scored),
            "p_values": dict.fromkeys(TESTED) if is_reference else p_values(own, theirs),
            "paired": None if is_reference else {"n": len(own), "metrics": measure(own), "reference": measure(theirs)},
            "items": measure_items(run.scored),
            "uncertainty": measure_spread(run.scored),
            "subgroups": _subgroups(run),
            "flips": self._flips(run),
            "cost": dict(run.cost),
            "failures": [{"id": each.id, "error": each.error} for each in run.failed],
            "risk_flagged": [each.id for each in run.outcomes if each.risk_flags],
        }

    def _flips(self, run: Run) -> dict[str, Any] | None:
        if not (original := next((each for each in self.runs if each.name == run.rerun_of), None)):
            return None
        flips = [own.positive != theirs.positive for own, theirs in zip(*paired(run, original), strict=True)]
        return {"against": original.name, "n": len(flips), "share": fmean(flips) if flips else None}

    def _floor(self) -> dict[str, Any]:
        people = self.reference.scored or next((run.scored for run in self.runs if run.scored), [])
        guess = fmean(each.gold_total for each in people) if self.train_mean is None and people else self.train_mean
        guessed = [replace(each, total=guess) for each in people]
        return {
            "name": FLOOR,
            "guess": guess,
            "source": "the people scored" if self.train_mean is None else TRAIN_SPLIT,
            "n": len(guessed),
            "failed": 0,
            "undecided": None,
            "metrics": measure(guessed),
            "intervals": intervals(guessed),
            "items": measure_items([replace(each, items=_item_means(people)) for each in people]),
            "subgroups": _subgroups(Run(FLOOR, tuple(guessed))),
        }


def _item_means(people: Sequence[Outcome]) -> dict[Any, int]:
    """Always from the people scored, and rounded, since kappa needs whole scores."""
    counts = Counter(item for each in people for item in each.gold_items)
    return {item: int(sum(each.gold_items.get(item, 0) for each in people) / n + 0.5) for item, n in counts.items()}


def _subgroups(run: Run) -> list[dict[str, Any]]:
    groups = []
    for column, value in sorted({pair for each in run.outcomes for pair in each.groups.items()}):
        members = Run(run.name, tuple(each for each in run.outcomes if each.groups.get(column) == value))
        sizes = {"n": len(members.scored), "failed": len(members.failed), "undecided": members.undecided}
        groups.append({"column": column, "value": value, **sizes, "metrics": measure(members.scored)})
    return groups
