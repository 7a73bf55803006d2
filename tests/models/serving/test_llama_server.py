"""The whole program against a real server. The model is tiny, so this proves the protocol and not the scores."""

import json
import os
import shutil

import pytest
from click.testing import CliRunner

import hima_dspy
from benchmarks import llama
from benchmarks.llama_server import llama_server
from hima_dspy.cli.main import main
from tests.support.gguf_export import export_gguf
from tests.support.scripted import interview

# The keyword fallback gives a specialist work even if the tiny model links nothing.
SHORT = "Interviewer: How do you sleep?\nParticipant: I sleep badly every night.\n"


@pytest.fixture(scope="module")
def gguf_file(tiny_folder, tmp_path_factory):
    if not shutil.which("llama-server"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("llama-server is not installed")
    export_gguf(tiny_folder, path := tmp_path_factory.mktemp("gguf") / "tiny.gguf")
    return path


def assess(address, **options):
    lm = hima_dspy.load_model("hosted_vllm/tiny", api_base=address, concurrency=1, **options)
    # The schemas are the default's, and there is far less to read.
    return hima_dspy.assess(interview(SHORT), model=lm, prompts="minimal", cache=False)


def test_the_server_obeys_the_schemas_and_gives_score_distributions(gguf_file, tmp_path):
    with llama_server(gguf_file, 8192) as (_, address):
        trace = assess(address)
    judged = next(each for each in trace.provisional if each.item == "sleep")
    assert judged.confidence_source == "token_probabilities"
    assert sum(judged.distribution) == pytest.approx(1)
    assert max(judged.distribution) == judged.distribution[judged.score]
    assert not [each for each in trace.rejections if each.reason.startswith(("invalid", "cited"))]
    trace.save(tmp_path / "trace.json")
    assert hima_dspy.Trace.load(tmp_path / "trace.json") == trace


@pytest.mark.parametrize(("context", "options", "cause"), [(256, {}, "overflow"), (4096, {"max_tokens": 8}, "cut off")])
def test_real_overflow_and_truncation_fail_the_interview(gguf_file, context, options, cause):
    with llama_server(gguf_file, context) as (_, address), pytest.raises(hima_dspy.ModelError, match=cause):
        assess(address, **options)


@pytest.mark.parametrize(("context", "status"), [(512, "fail"), (1024, "warn")])
def test_doctor_reads_a_real_server(gguf_file, context, status, monkeypatch):
    # A tenth of the long prompt, which a CPU reads slowly.
    monkeypatch.setattr("hima_dspy.doctor.served.EXCHANGES", 14)
    with llama_server(gguf_file, context) as (_, address):
        result = CliRunner().invoke(main, ["doctor", "--json", "--model", "hosted_vllm/tiny", "--api-base", address])
    checks = {each["check"]: each for each in json.loads(result.stdout)["checks"]}
    assert [checks[name]["status"] for name in ("reachable", "schema", "logprobs")] == ["pass"] * 3
    assert checks["context"]["status"] == status
    assert str(context) in checks["context"]["message"]
    assert checks["truncation"]["status"] != "fail"


def test_the_benchmark_stops_a_slow_server_and_calls_its_ratio_a_bound(gguf_file, monkeypatch):
    monkeypatch.setattr(llama, "in_own_process", lambda *_: 0.05)
    figures = {figure.name: figure for figure in llama.measure_llama("unused", gguf_file)}
    assert figures["llama_finished"].value == 0
    assert (figures["llama_ratio"].label, figures["llama_ratio"].value) == ("Speed-up, at least", pytest.approx(6))


def test_the_benchmark_takes_no_failure_of_the_server_for_slowness(gguf_file, monkeypatch):
    monkeypatch.setattr(llama, "in_own_process", lambda *_: 100)
    monkeypatch.setattr(llama, "CONTEXT_TOKENS", 256)
    with pytest.raises(hima_dspy.ModelError, match="context"):
        llama.measure_llama("unused", gguf_file)
