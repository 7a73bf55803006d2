"""Balancing and fail-over, with the real Router against servers on loopback."""

import gc
import logging
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hima_dspy
from hima_dspy import ModelError
from hima_dspy.models.serving import transport
from tests.support.scripted import TRANSCRIPT, interview
from tests.support.server import MockServer, ask, completion, failure

PATIENCE = 60
# Says its address, then a line for each call, and answers none.
DOOMED_SERVER = """
import os, threading
from tests.support.server import MockServer
server = MockServer()
server.respond = lambda request, text: (os.write(1, b"call\\n"), threading.Event().wait())
print(server.url, flush=True)
server.serve_forever()
"""


@pytest.fixture
def other():
    with MockServer() as running:
        yield running


@pytest.fixture
def stopped():
    with MockServer() as stopped:
        return stopped


@pytest.fixture(autouse=True)
def no_trial_calls(monkeypatch):
    monkeypatch.setattr(transport, "TRIAL_SECONDS", 3600)


def load(*servers, **options):
    addresses = [getattr(each, "url", each) for each in servers]
    options = {"retries": 0, "api_key": "secret-key", **options}
    return hima_dspy.load_model("hosted_vllm/model", api_base=addresses, **options)


def assess(lm, text=TRANSCRIPT):
    return hima_dspy.assess(interview(text), model=lm, cache=False)


def ask_until(lm, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        assert ask(lm) == "{}"


def assert_shared_evenly(lm, *servers):
    everyone = threading.Barrier(calls := 3 * len(servers))
    for each in servers:
        each.requests.clear()
        each.respond = lambda request, text: (everyone.wait(PATIENCE), completion(text))[1]
    with ThreadPoolExecutor(calls) as pool:
        assert list(pool.map(ask, [lm] * calls)) == ["{}"] * calls
    assert min(len(each.requests) for each in servers) >= 2


def test_replicas_share_the_calls(server, other):
    assert_shared_evenly(load(server, other), server, other)


def test_a_replica_gets_the_request_that_a_lone_server_gets(server, other):
    assess(load(server, concurrency=1), "Interviewer: Well?\nParticipant: Fine.\n")
    assess(load(other, f"{other.url}/twin", concurrency=1), "Interviewer: Well?\nParticipant: Fine.\n")
    assert other.requests == server.requests
    assert other.headers[0]["Authorization"] == "Bearer secret-key"


def test_a_slow_replica_gets_fewer_calls(server, other):
    def respond_once_the_other_has_done_most(request, text):
        deadline = time.monotonic() + PATIENCE
        while len(server.requests) + len(other.requests) < 40 and time.monotonic() < deadline:
            time.sleep(0.01)
        return completion(text)

    server.respond = respond_once_the_other_has_done_most
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, [load(server, other)] * 40))
    assert 0 < len(server.requests) < 8


def test_a_replica_killed_with_calls_in_flight_loses_nothing(server):
    expected = assess(load(server), TRANSCRIPT * 4)
    root = Path(__file__).parents[3]
    with subprocess.Popen([sys.executable, "-c", DOOMED_SERVER], cwd=root, stdout=subprocess.PIPE, text=True) as doomed:
        with ThreadPoolExecutor(1) as pool:
            try:
                scoring = pool.submit(assess, load(doomed.stdout.readline().strip(), server), TRANSCRIPT * 4)
                assert doomed.stdout.readline() == "call\n"
            finally:
                doomed.kill()
        assert scoring.result().summary() == expected.summary()


def hang_up(request, text):
    raise ConnectionResetError


@pytest.mark.parametrize(
    "fault",
    [
        hang_up,
        lambda request, text: time.sleep(10),
        *[lambda request, text, status=status: failure(status, "no") for status in (401, 404, 429, 500, 503)],
    ],
)
def test_a_failing_replica_is_tried_once_and_named(server, other, fault, caplog):
    server.respond = fault
    lm = load(server.url.replace("//", "//user:password@"), other, timeout=2)
    assert [ask(lm) for _ in range(10)] == ["{}"] * 10
    assert len(server.requests) == 1
    assert caplog.messages == [f"The replica at {server.url} failed. It is passed over until it answers."]


def test_a_replica_that_returns_gets_its_share_again(stopped, other, monkeypatch, caplog):
    monkeypatch.setattr(transport, "TRIAL_SECONDS", 0.1)
    lm = load(stopped, other)
    ask_until(lm, lambda: "failed" in caplog.text)
    with MockServer(stopped.server_port) as restarted:
        ask_until(lm, lambda: "answers again" in caplog.text)
        assert_shared_evenly(lm, restarted, other)


def test_a_hung_replica_holds_up_one_trial_call_at_a_time(server, other, monkeypatch):
    monkeypatch.setattr(transport, "TRIAL_SECONDS", 0)
    server.respond = hang_up
    lm = load(server, other)
    ask(lm)
    released = threading.Event()
    server.requests.clear()
    other.requests.clear()
    server.respond = lambda request, text: released.wait(PATIENCE) and completion(text)
    with ThreadPoolExecutor(4) as pool:
        asking = [pool.submit(ask_until, lm, lambda: server.requests and len(other.requests) > 40) for _ in range(4)]
        while sum(each.done() for each in asking) < 3 and len(server.requests) < 2:
            time.sleep(0.01)
        held = len(server.requests)
        released.set()
    assert held == 1


def test_a_replica_that_is_cooling_down_is_still_the_last_resort(stopped):
    with MockServer() as second:
        ask(lm := load(stopped, second))
    with MockServer(stopped.server_port):
        assert assess(lm).total == 5


def test_a_fault_of_every_replica_is_retried(server, other):
    for each in (server, other):
        faults = iter([failure(404 if each is server else 503, "starting")])
        each.respond = lambda request, text, faults=faults: next(faults, None) or completion(text)
    assert ask(load(server, other, retries=1)) == "{}"


def test_with_all_dead_the_error_stays_clear(stopped):
    lm = load(stopped, f"{stopped.url}/twin")
    for _ in range(2):
        with pytest.raises(ModelError, match="Cannot reach the server"):
            assess(lm)


def test_a_bad_request_is_not_held_against_a_replica(server, other, caplog):
    server.respond = other.respond = lambda request, text: failure(400, "maximum context length is 9 tokens")
    with pytest.raises(ModelError, match="overflow"):
        assess(load(server, other), "Interviewer: Well?\nParticipant: Fine.\n")
    assert (len(server.requests) + len(other.requests), caplog.messages) == (1, [])


@pytest.mark.parametrize("status", [400, 500])
def test_no_log_holds_the_interview_or_the_key(server, other, status, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    lm = load(server, other)
    assess(lm)
    server.respond = other.respond = lambda request, text: failure(status, request["messages"][-1]["content"])
    with pytest.raises(ModelError) as caught:
        assess(lm)
    written = caplog.text + str(caught.value) + "".join(capfd.readouterr())
    assert not [secret for secret in ("wake at four", "eat well", "secret-key") if secret in written]


def test_prompts_do_not_pile_up_in_memory(server, other):
    lm = load(server, other)
    for number in range(30):
        ask(lm, f"zebracorn {number}")
    for each in (server, other):
        each.requests.clear()
        each.script.calls.clear()
    gc.collect()
    held = gc.get_referents(*gc.get_objects())
    held += [value for each in held if type(each) is dict for value in each.values()]
    # litellm logs in the background, so the last few calls may not be finished with.
    assert not {each for each in held if type(each) is str} & {f"zebracorn {number}" for number in range(25)}
