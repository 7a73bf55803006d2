"""The embedded model, beside the same program generating JSON on llama.cpp's server."""

import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.figures import Figure
from benchmarks.interviews import short_interview
from benchmarks.length import assess_seconds
from benchmarks.processes import in_own_process
from hima_dspy.api import assess, load_model
from hima_dspy.core.errors import ModelError, UsageError

START_SECONDS = 300


def find_llama_server() -> str:
    if not (program := shutil.which("llama-server")):
        raise UsageError("The llama part needs llama-server on PATH. Install llama.cpp, or leave that part out.")
    return program


def llama_build() -> str:
    said = subprocess.run([find_llama_server(), "--version"], capture_output=True, text=True, check=False)
    versions = [line for line in (said.stdout + said.stderr).splitlines() if line.startswith("version:")]
    return versions[0].removeprefix("version:").strip() if versions else "of an unknown build"


@contextmanager
def llama_server(gguf: Path, context: int) -> Iterator[tuple["subprocess.Popen[bytes]", str]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --ctx-size {context} --parallel 1 --reasoning off".split()
    command = [find_llama_server(), "--model", str(gguf), *flags]
    with TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                    raise ModelError(f"llama-server did not start with {gguf}. It said: {last_line}")
                time.sleep(0.2)
            yield server, f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_ready(port: int) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(f"http://127.0.0.1:{port}/health", timeout=5).close()
    except OSError:
        return False
    return True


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
