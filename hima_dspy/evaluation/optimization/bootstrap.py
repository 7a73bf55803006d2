"""BootstrapFewShot: runs that came close to the label become demonstrations."""

from contextlib import suppress
from itertools import zip_longest
from typing import Any

import dspy

from hima_dspy.core.phq8 import CUT_OFF
from hima_dspy.evaluation.optimization.budget import Halt
from hima_dspy.evaluation.optimization.metric import phq8_metric
from hima_dspy.evaluation.optimization.search import Search


def bootstrap(search: Search) -> Any:
    """One person at a time, until each role has its demonstrations, half of them from people who screen positive.

    Left alone, DSPy stops at the first few successes. Those are mostly well people, for whom few roles are called.
    """
    student = search.student
    wanted = {True: (search.demos + 1) // 2, False: search.demos // 2}
    found: dict[str, dict[bool, list[Any]]] = {role.name: {True: [], False: []} for role in student.chosen}
    with suppress(Halt):
        for example in search.trainset:
            is_positive = example.gold_total >= CUT_OFF
            if any(
                len(own[is_positive]) < wanted[is_positive] or len(own[True] + own[False]) < search.demos
                for own in found.values()
            ):
                # Labelled examples are whole interviews, which no role could use.
                optimizer = dspy.BootstrapFewShot(phq8_metric, max_bootstrapped_demos=1, max_labeled_demos=0)
                for role in optimizer.compile(student, trainset=[example]).chosen:
                    found[role.name][is_positive] += role.predictor.demos
    compiled = student.deepcopy()
    for role in compiled.chosen:
        by_turns = [demo for pair in zip_longest(*found[role.name].values()) for demo in pair if demo is not None]
        role.predictor.demos = by_turns[: search.demos] or role.predictor.demos
    return compiled
