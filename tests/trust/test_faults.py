"""One of two people meets a fault. The other keeps their score, the first gets none, and a rerun mends it."""

import json
import random
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from hima_dspy import Trace
from hima_dspy.cli.main import main
from tests.report.support import rows
from tests.support.files import write
from tests.support.scripted import TRANSCRIPT
from tests.support.server import completion, failure

PATIENCE = 120
COMMANDS = {
    "assess": ["assess", "well.txt", "unlucky.txt"],
    "evaluate": ["evaluate", "people.csv", "--no-tracking", "--save-traces"],
}


def hang_up(_request, _text):
    raise ConnectionResetError


FAULTS = {
    "429": lambda *_: failure(429, "Slow down."),
    "500": lambda *_: failure(500, "Broken."),
    "time-out": lambda _, text: time.sleep(4) or completion(text),
    "dropped connection": hang_up,
    "empty reply": lambda *_: completion(""),
    "empty body": lambda *_: (200, {}),
    "cut off, and says so": lambda _, text: completion(text[:40], "length"),
    "cut off, and does not": lambda _, text: completion(text[:40]),
    "prose": lambda *_: completion("The total is 0."),
    "other JSON": lambda *_: completion('{"total": 0}'),
    "not a completion": lambda *_: (200, ["<html>"]),
}


@pytest.fixture(params=COMMANDS)
def arguments(request, server):
    write("well.txt", TRANSCRIPT), write("unlucky.txt", TRANSCRIPT.replace("at four", "at four by the lighthouse"))
    write("people.csv", "id,split,path,phq8_total\nwell,dev,well.txt,5\nunlucky,dev,unlucky.txt,5\n")
    served = ["--model", "hosted_vllm/m", "--api-base", server.url, "--retries", "0"]
    return [*COMMANDS[request.param], *served, "--out", "out", "--json"]


def run(arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def totals():
    (table,) = [*Path("out").glob("scores.csv"), *Path("out").glob("*.predictions.csv")]
    return {person: row["total"] for person, row in rows(table).items()}


def whole_traces():
    """Fails if any file is half written."""
    for file in Path().rglob("*.json"):
        json.loads(file.read_bytes())
    assert not list(Path().rglob("*.partial"))
    return sorted(Trace.load(file).id for file in Path("out").rglob("*.trace.json"))


def is_late_call_of_the_unlucky(request):
    return "lighthouse" in str(request) and request["response_format"]["json_schema"]["name"] == "ReconstructProfile"


def check_a_rerun_mends_it(arguments, server):
    server.respond = lambda _, text: completion(text)
    server.script.calls.clear()
    assert (run(arguments).exit_code, totals()) == (0, {"well": "5", "unlucky": "5"})
    assert not server.script.calls_to("grounding")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_server_fault_in_the_last_step(fault, arguments, server):
    server.respond = lambda request, text: (
        FAULTS[fault](request, text) if is_late_call_of_the_unlucky(request) else completion(text)
    )
    result = run([*arguments, *["--timeout", "3"] * (fault == "time-out")])
    assert (result.exit_code, totals(), whole_traces()) == (1, {"well": "5", "unlucky": ""}, ["well"])
    assert "unlucky" in result.stderr and "Unexpected" not in result.stderr + result.stdout
    check_a_rerun_mends_it(arguments, server)


def test_kill_9(arguments, server):
    reached, released = threading.Event(), threading.Event()

    def respond(request, text):
        if is_late_call_of_the_unlucky(request):
            reached.set()
            released.wait(PATIENCE)
        return completion(text)

    server.respond = respond
    with subprocess.Popen([sys.executable, "-m", "hima_dspy", *arguments, "--concurrency", "1"]) as process:
        was_reached = reached.wait(PATIENCE)
        process.kill()
    released.set()
    assert (was_reached, whole_traces()) == (True, ["well"])
    check_a_rerun_mends_it(arguments, server)


def test_a_disk_that_takes_no_more(arguments):
    """A limit on file size makes real writes fail midway. The earlier results must outlast it."""
    run(arguments)
    before = {file: file.read_bytes() for file in Path("out").rglob("*.trace.json")}
    result = subprocess.run(
        [sys.executable, "-B", "-m", "hima_dspy", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "too large" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    printed = [json.loads(line) for line in result.stdout.splitlines()]
    assert [each.get("total") or each["runs"][0]["n"] for each in printed] in ([5, 5], [2])
    assert whole_traces() == ["unlucky", "well"]
    assert {file: file.read_bytes() for file in before} == before


def test_a_corrupt_cache_is_made_again(arguments):
    run(arguments)
    draw, entries = random.Random(0), sorted(Path("cache").rglob("*.json"))
    for number, file in enumerate(entries):
        content = file.read_bytes()
        file.write_bytes([b"", content[:-9], draw.randbytes(99), b"{}", b"null", b"\0" * len(content)][number % 6])
    assert len(entries) >= 6
    assert (run(arguments).exit_code, totals(), whole_traces()) == (
        0,
        {"well": "5", "unlucky": "5"},
        ["unlucky", "well"],
    )
