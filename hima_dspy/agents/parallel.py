"""Threads that keep DSPy's context. `dspy.Parallel` would hide failures and run slow calls twice."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Task], Result], tasks: Sequence[Task], workers: int) -> Iterator[Result]:
    """Results in the order of `tasks`. A failure is raised, and cancels what has not started."""
    if workers <= 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        for future in [pool.submit(copy_context().run, work, task) for task in tasks]:
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
