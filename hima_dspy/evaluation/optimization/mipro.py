"""MIPROv2: a Bayesian search over each role's instructions and sets of demonstrations."""

from typing import Any

import dspy

from hima_dspy.agents.parallel import overlapping
from hima_dspy.evaluation.optimization.feedback import feedback
from hima_dspy.evaluation.optimization.metric import closeness, phq8_metric
from hima_dspy.evaluation.optimization.proposer import CASES_SHOWN
from hima_dspy.evaluation.optimization.search import Search

# The first set is empty.
DEMO_SETS = 4
MAX_PROPOSALS_PER_ROLE = 5
# Of the runs left after validating the start, at most one in this many goes to finding demonstrations and cases.
BOOTSTRAP_SHARE = 4
# A trial that repeats a candidate is free, so more are asked for than the budget pays for.
SPARE_TRIALS = 3


def mipro(search: Search) -> Any:
    runs, per_trial = search.student.trials.budget.runs, len(search.valset)
    people = min(max(CASES_SHOWN, (runs - per_trial) // BOOTSTRAP_SHARE), runs - 2 * per_trial)
    return _BrieflyProposing(search).compile(
        search.student,
        trainset=search.trainset[:people],
        valset=search.valset,
        num_trials=SPARE_TRIALS * (runs // per_trial),
        minibatch=False,
    )


class _BrieflyProposing(dspy.MIPROv2):  # type: ignore[misc]
    """DSPy's own proposer makes three long calls per instruction, in a format that a small model cannot keep to."""

    def __init__(self, search: Search) -> None:
        super().__init__(
            phq8_metric,
            max_bootstrapped_demos=search.demos,
            max_labeled_demos=0,
            auto=None,
            num_candidates=DEMO_SETS if search.demos else 1,
            num_threads=search.threads,
            seed=search.seed,
            track_stats=False,
        )
        self._search = search

    def _propose_instructions(self, program: Any, trainset: list[Any], *_: Any, **__: Any) -> dict[int, list[str]]:
        """By predictor, starting with its own. Roles take turns, and each is shown its worst cases first."""

        def run(example: Any) -> tuple[Any, Any, list[Any]]:
            with dspy.context(trace=[]):
                return example, program(**example.inputs()), [call[0] for call in dspy.settings.trace]

        runs = sorted(overlapping(run, trainset, self._search.threads), key=lambda each: closeness(*each[:2]))
        predictors = program.predictors()
        proposed = {index: [each.signature.instructions] for index, each in enumerate(predictors)}
        for turn in range(MAX_PROPOSALS_PER_ROLE):
            # The last roles are the cheapest to try, since the calls before them are cached.
            for index, predictor in reversed(list(enumerate(predictors))):
                cases = [
                    feedback(gold, result, predictor.signature) for gold, result, called in runs if predictor in called
                ]
                if cases:
                    first, own = turn * CASES_SHOWN % len(cases), proposed[index][0]
                    new = self._search.proposer.propose(own, own, cases[first:] + cases[:first])
                    proposed[index] += [new] if new and new not in proposed[index] else []
        return proposed
