import json
import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import mlflow
import pytest

import hima_dspy
from tests.support.files import write
from tests.support.scripted import ScriptedEngine
from tests.support.server import completion


@pytest.fixture(autouse=True)
def default_store(monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)


def client_of(summary):
    return mlflow.MlflowClient(summary["mlflow"]["uri"], summary["mlflow"]["uri"])


def traces_of(summary, name):
    client, run_id = client_of(summary), summary["mlflow"]["children"][name]
    found = client.search_traces(locations=[client.get_run(run_id).info.experiment_id], run_id=run_id)
    return {trace.info.tags["participant"]: trace for trace in found}


def stored(folder):
    return b"".join(file.read_bytes() for file in Path(folder).rglob("*") if file.is_file())


@pytest.mark.plots
def test_a_study_is_logged_whole_and_without_anyones_words(people):
    def specialist(call, reply):
        if "zebracorndev1" in call.prompt:
            raise RuntimeError(call.prompt)
        reply["sleep"]["reasoning"] = "zebracorn"

    model = ScriptedEngine(specialist=specialist).lm()
    summary = hima_dspy.evaluate(people, split="dev", methods="hima,three-shot", model=model)
    client, parent = client_of(summary), summary["mlflow"]["run_id"]
    child = client.get_run(summary["mlflow"]["children"]["hima"])
    assert (child.info.status, child.data.tags["mlflow.parentRunId"]) == ("FINISHED", parent)
    assert [child.data.metrics[name] for name in ("n", "failed", "mae", "cost/grounding_calls")] == [3, 1, 6, 4]
    assert {"code_hash", "data_hash", "prompts_hash", "model", "data_gold_rule"} <= set(child.data.params)
    artifacts = {each.path for run in (child.info.run_id, parent) for each in client.list_artifacts(run)}
    assert {
        "predictions.csv",
        "confusion.png",
        "predicted_against_true.png",
        "comparison.png",
        "results.md",
    } <= artifacts

    traces = traces_of(summary, "hima")
    assert {person: trace.info.state.value for person, trace in traces.items()} == {
        "dev0": "OK",
        "dev1": "ERROR",
        "dev2": "OK",
        "dev3": "OK",
    }
    spans = {span.span_id: span for span in traces["dev0"].data.spans}
    calls = [(spans[span.parent_id].name[:7], span.name) for span in spans.values() if span.span_type == "LLM"]
    assert sorted(calls) == [
        ("Layer 1", "grounding"),
        ("Layer 2", "specialist"),
        ("Layer 3", "aggregator"),
        ("Layer 3", "auditor"),
    ]
    assert b"zebracorn" not in stored("mlruns")
    assert stat.S_IMODE(Path("mlruns/mlflow.db").stat().st_mode) == 0o600
    assert "MLFLOW_TRACKING_URI" not in os.environ

    compared = hima_dspy.compare(parent)["runs"]
    assert [(run["metrics"], run["p_values"]) for run in compared] == [
        (run["metrics"], run["p_values"]) for run in summary["runs"]
    ]
    with pytest.raises(hima_dspy.InputError, match="no such run"):
        hima_dspy.compare("0" * 32)

    hima_dspy.evaluate(people, split="dev", limit=1, model=model, log_text=True)
    assert b"zebracorndev0" in stored("mlruns")
    (version,) = client.search_prompt_versions("hima-dspy.default.specialist")
    assert "You are a clinician" in version.template


def test_a_method_of_many_calls_loses_no_span_and_subgroups_keep_their_own_figures(people):
    write(people, "id,text,phq8_total,age\n" + "".join(f"{n},I am.,{n % 2},{'<>'[n % 2]}30\n" for n in range(12)))
    model = ScriptedEngine(follow_up_judge=lambda call, reply: reply.update(need=2)).lm()
    summary = hima_dspy.evaluate(people, methods="agentmental", model=model)
    traces = traces_of(summary, "agentmental").values()
    assert [sum(span.outputs.get("calls", 0) for span in trace.data.spans) for trace in traces] == [113] * 12
    metrics = client_of(summary).get_run(summary["mlflow"]["children"]["agentmental"]).data.metrics
    assert sorted(value for name, value in metrics.items() if name.startswith("subgroup/") and "mae" in name) == [0, 1]


def test_a_store_that_cannot_be_opened_stops_the_study_before_it_starts(people, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{people}")
    engine = ScriptedEngine()
    with pytest.raises(hima_dspy.HimaError, match="Cannot use the MLflow store"):
        hima_dspy.evaluate(people, split="dev", model=engine.lm())
    assert not engine.calls


def start(people, server, *more):
    command = [sys.executable, "-c", "from hima_dspy.cli.main import main; main()", "evaluate", people, "--json"]
    command += ["--model", "hosted_vllm/m", "--api-base", server.url, *more]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return json.loads(out)


def test_two_studies_at_once_share_a_new_store_at_the_given_address(people, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///elsewhere/runs.db")
    summaries = list(map(finish, [start(people, server, "--split", "dev") for _ in range(2)]))
    assert [len(traces_of(summary, "hima")) for summary in summaries] == [4, 4]
    assert not Path("mlruns").exists()


def test_a_killed_study_resumes_and_repeats_only_the_call_in_flight(people, server):
    options = ("--split", "dev", "--concurrency", "1", "--no-tracking")
    reached, killed = threading.Event(), threading.Event()

    def respond(request, text):
        if len(server.requests) == 7:
            reached.set()
            killed.wait(60)
        return completion(text)

    server.respond = respond
    process = start(people, server, *options)
    assert reached.wait(120)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    killed.set()
    (run,) = finish(start(people, server, *options))["runs"]
    assert (run["metrics"]["mae"], run["cost"]["all"]["calls"], run["cost"]["all"]["replayed"]) == (5, 16, 6)
    assert len(server.requests) == 16 + 1
