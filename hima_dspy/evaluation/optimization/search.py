"""What each optimizer is handed, and the guarded way in which it is run."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from contextvars import copy_context
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import dspy
import tqdm  # type: ignore[import-untyped]

from hima_dspy.core.errors import HimaError, cause_of
from hima_dspy.evaluation.optimization.budget import Halt
from hima_dspy.evaluation.optimization.proposer import Proposer
from hima_dspy.evaluation.optimization.student import Candidate, Student


@dataclass(frozen=True)
class Search:
    student: Student
    trainset: list[Any]
    valset: list[Any]
    """Both come from the train split."""
    proposer: Proposer
    demos: int
    seed: int

    @property
    def threads(self) -> int:
        return self.student.program.adapter.concurrency(self.student.trials.lm)


Optimizer = Callable[[Search], Any]


def run_search(optimizer: Optimizer, search: Search) -> Candidate:
    """What the optimizer returns or, if the budget halts it, the best that ran on all of the validation people."""
    trials = search.student.trials
    start = trials.candidate_of(search.student.program)
    # GEPA waits for a whole batch on leaving its threads, so Ctrl-C must land in another.
    thread = ThreadPoolExecutor(1, "hima-optimizer")
    trials.budget.start_clock()
    try:
        with _silenced(), dspy.context(lm=trials.lm, trace=None, disable_history=True):
            compiled = thread.submit(copy_context().run, optimizer, search).result()
    except Halt:
        compiled = None
    except HimaError:
        raise
    except Exception as error:
        raise trials.budget.error or HimaError(f"The optimizer failed. {cause_of(error)}") from None
    finally:
        trials.budget.close()
        thread.shutdown(wait=False)
    if trials.budget.error:
        raise trials.budget.error
    if trials.failures and not trials.has_succeeded:
        raise trials.nobody_scored()
    if compiled is not None:
        return trials.candidate_of(compiled.program)
    return max(trials.validated(), key=lambda pair: (pair[1], pair[0] == start), default=(start, 0))[0]


@contextmanager
def _silenced() -> Iterator[None]:
    """Optimizers log examples and proposals, which hold participants' words, and draw bars on standard output."""
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("dspy", "gepa"))}
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    # They offer no switch for their bars.
    with_bars = tqdm.tqdm.__init__
    tqdm.tqdm.__init__ = partialmethod(with_bars, disable=True)
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="dspy|gepa|optuna")
            yield
    finally:
        tqdm.tqdm.__init__ = with_bars
        for logger, level in loggers.items():
            logger.setLevel(level)
