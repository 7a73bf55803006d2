"""How the time grows with the interview."""

import time
from typing import Any

from benchmarks.figures import Figure
from benchmarks.interviews import short_interview
from hima_dspy.api import assess, load_model
from hima_dspy.core.interview import Interview

TIMES_AS_LONG = 10
MAX_TIME_RATIO = 10


def measure_length(model: str) -> list[Figure]:
    lm = load_model(model, device="cpu")
    short, long = short_interview(), short_interview(TIMES_AS_LONG)
    # Loading and the instructions cost both the same, and would flatter the ratio.
    assess_seconds(short, lm)
    short_seconds, long_seconds = assess_seconds(short, lm), assess_seconds(long, lm)
    return [
        Figure("short", f"An interview of {len(short.units)} units, instructions already read", short_seconds, "s"),
        Figure("long", f"One of {len(long.units)} units", long_seconds, "s"),
        Figure("length_ratio", "The long one over the short", long_seconds / short_seconds, "x", MAX_TIME_RATIO),
    ]


def assess_seconds(interview: Interview, lm: Any) -> float:
    started = time.perf_counter()
    assess(interview, model=lm, cache=False)
    return time.perf_counter() - started
