"""Heads moved towards a team's own people, whose labels are questionnaires and not marked sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hima_dspy.core.interview import Interview, in_context
from hima_dspy.core.phq8 import Item
from hima_dspy.models.readouts.heads import REFITTED, Heads
from hima_dspy.models.readouts.linear import Array, Linear, Loss, fit_linear, softmax
from hima_dspy.models.readouts.reading import read_exchange
from hima_dspy.models.readouts.roles import RISK_FROM
from hima_dspy.models.readouts.weighing import weigh

FOLDS = 5
# Fewer people cannot show whether a change carries over to others.
LEAST_PEOPLE = 10
PENALTIES = (3e2, 3e3, 3e4, 3e5)


@dataclass(frozen=True)
class Row:
    person: str
    features: Array
    target: Array


@dataclass(frozen=True)
class Lessons:
    """What one labelled interview can teach."""

    severity: list[Row]
    frequency: list[Row]
    states_risk: bool


@dataclass(frozen=True)
class Refit:
    people: int
    before: float | None = None
    """The cross-validated loss: squared error for totals, and log loss for scores."""
    after: float | None = None
    correction: Linear | None = None
    """None unless it did better on people who were left out."""


def lessons_of(
    lm: Any, heads: Heads, interview: Interview, person: str, total: int, scores: Mapping[Item, int | None]
) -> Lessons:
    exchanges = in_context(interview.units)
    readouts = {unit: read_exchange(lm, heads, each)[0] for unit, each in exchanges.items()}
    cited, frequency = set(), []
    for item in Item:
        statements = {unit: each.statements[item] for unit, each in readouts.items() if item in each.statements}
        if weighed := weigh(statements):
            cited |= {*weighed.supporting, *weighed.contradicting}
            if weighed.supporting and (score := scores.get(item)):
                telling = max((statements[unit] for unit in weighed.supporting), key=lambda each: each.stated)
                frequency.append(Row(person, telling.features, np.eye(3)[score - 1]))
    tones = {unit: tone for unit in sorted(cited) if (tone := readouts[unit].severity_features) is not None}
    words = [len(exchanges[unit].answer.split()) for unit in tones]
    severity = [Row(person, np.average(list(tones.values()), 0, words), np.array([total]))] if tones else []
    return Lessons(severity, frequency, any(each.risk >= RISK_FROM for each in readouts.values()))


def refit_heads(heads: Heads, lessons: Sequence[Lessons]) -> tuple[Heads, dict[str, Refit]]:
    """The heads that find evidence and risk stay as they are, since no questionnaire says where either is."""
    refits = {
        "severity": _refit(heads.severity, [row for each in lessons for row in each.severity], "squared"),
        "frequency": _refit(heads.frequency, [row for each in lessons for row in each.frequency], "one"),
    }
    moved = {part: getattr(heads, part) + each.correction for part, each in refits.items() if each.correction}
    return replace(heads, about=heads.about.model_copy(update={"name": REFITTED}), **moved), refits


def _refit(head: Linear, rows: Sequence[Row], loss: Loss) -> Refit:
    people = sorted({row.person for row in rows})
    if len(people) < LEAST_PEOPLE:
        return Refit(len(people))
    features = np.array([row.features for row in rows], dtype=np.float32)
    targets, offset = np.array([row.target for row in rows], dtype=np.float32), head(features)
    fold_of = {person: place % FOLDS for place, person in enumerate(people)}
    folds = np.array([fold_of[row.person] for row in rows])

    def cost(outputs: Array) -> float:
        costs = (outputs - targets) ** 2 if loss == "squared" else -targets * np.log(softmax(outputs) + 1e-12)
        return float(costs.sum(axis=1).mean())

    def cross_validated(penalty: float) -> float:
        outputs = offset.copy()
        for left_out in (folds == fold for fold in range(FOLDS)):
            correction = fit_linear(features[~left_out], targets[~left_out], loss, penalty, offset[~left_out])
            outputs[left_out] += correction(features[left_out])
        return cost(outputs)

    before, (after, penalty) = cost(offset), min((cross_validated(each), each) for each in PENALTIES)
    return Refit(
        len(people), before, after, fit_linear(features, targets, loss, penalty, offset) if after < before else None
    )
