"""GEPA: a model reads the metric's feedback on one role, and proposes better instructions for it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import dspy

from hima_dspy.evaluation.optimization.metric import phq8_metric
from hima_dspy.evaluation.optimization.proposer import CASES_SHOWN
from hima_dspy.evaluation.optimization.search import Search

# GEPA also counts repeats, which are free here. Its own limit only ends a search that finds nothing new to try.
REPEATS = 4


def gepa(search: Search) -> Any:
    budget, proposer = search.student.trials.budget, search.proposer
    batch = min(CASES_SHOWN, len(search.trainset))
    predictors = dict(search.student.named_predictors())
    turns: Counter[str] = Counter()

    def next_role(_state: Any, trajectories: Sequence[Any], *_: Any) -> list[str]:
        """The least tried of those that these people reached. Later roles go first: what precedes them is cached."""
        called = {tuple(call[0].signature.fields) for each in trajectories for call in each["trace"]}
        reached = [name for name, each in reversed(predictors.items()) if tuple(each.signature.fields) in called]
        chosen = sorted(reached, key=turns.__getitem__)[:1]
        turns.update(chosen)
        return chosen

    def propose(
        candidate: Mapping[str, str], reflective_dataset: Mapping[str, Any], components_to_update: Sequence[str]
    ) -> dict[str, str]:
        proposals = {
            name: proposer.propose(
                predictors[name].signature.instructions,
                candidate[name],
                [case["Feedback"] for case in reflective_dataset[name]],
            )
            for name in components_to_update
        }
        return {name: text for name, text in proposals.items() if text}

    def is_spent(_state: Any) -> bool:
        if budget.runs_left < 2 * batch + len(search.valset):
            budget.stopped_by = "runs"
        elif not proposer.left:
            budget.stopped_by = "proposals"
        return budget.stopped_by is not None

    optimizer = dspy.GEPA(
        phq8_metric,
        max_metric_calls=REPEATS * budget.runs,
        reflection_minibatch_size=batch,
        instruction_proposer=propose,
        component_selector=next_role,
        num_threads=search.threads,
        seed=search.seed,
        gepa_kwargs={"stop_callbacks": [is_spent]},
    )
    return optimizer.compile(search.student, trainset=search.trainset, valset=search.valset)
