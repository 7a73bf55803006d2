"""llama.cpp's server, started on loopback and stopped again."""

import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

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
