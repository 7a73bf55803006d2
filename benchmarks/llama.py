"""The embedded model, beside the same program generating JSON on llama.cpp's server."""

import threading
import time
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.interviews import short_interview
from benchmarks.length import assess_seconds
from benchmarks.llama_server import llama_build, llama_server
from benchmarks.processes import in_own_process
from hima_dspy.api import assess, load_model
from hima_dspy.core.errors import ModelError

MIN_SPEED_UP = 5
CONTEXT_TOKENS = 8192
# On a small CPU the server can take half an hour, so it is stopped at this many times the embedded model's time.
PATIENCE = 6


def measure_llama(model: str, gguf: Path) -> list[Figure]:
    """Neither side's loading is timed, and neither has read any prompt before."""
    embedded = in_own_process(_embedded_seconds, model)
    generating, has_finished = _generate(gguf, embedded * PATIENCE)
    stopped, bound = ("", "") if has_finished else (", stopped unfinished", ", at least")
    return [
        Figure("llama_embedded", f"An interview of {len(short_interview().units)} units, embedded", embedded, "s"),
        Figure("llama_server", f"As JSON from {gguf.name} on llama-server {llama_build()}{stopped}", generating, "s"),
        Figure("llama_finished", "Interviews that the server finished", int(has_finished)),
        Figure("llama_ratio", f"Speed-up{bound}", generating / embedded, "x", at_least=MIN_SPEED_UP),
    ]


def _generate(gguf: Path, limit: float) -> tuple[float, bool]:
    """The seconds taken, and whether the interview was scored by then."""
    with llama_server(gguf, CONTEXT_TOKENS) as (server, address):
        lm = load_model(f"hosted_vllm/{gguf.stem}", api_base=address, concurrency=1, retries=0, timeout=2 * limit)
        stop, started = threading.Timer(limit, server.kill), time.perf_counter()
        stop.start()
        try:
            assess(short_interview(), model=lm, cache=False)
        except ModelError:
            if time.perf_counter() - started < limit:
                raise
            return limit, False
        finally:
            stop.cancel()
        return time.perf_counter() - started, True


def _embedded_seconds(model: str) -> float:
    return assess_seconds(short_interview(), load_model(model, device="cpu"))
