"""The benchmark runs, and its ratios are those of its own figures. No time is held to a target here."""

import json

import pytest
from click.testing import CliRunner

from benchmarks import __main__ as benchmarking
from benchmarks import agreement, length
from benchmarks.figures import Figure
from benchmarks.interviews import short_interview
from hima_dspy.core.errors import ModelError
from tests.models.test_scoring import FINDS_SLEEP, GATE, SLEEP, ScriptedReader
from tests.support.scripted import interview


def run(*arguments):
    return CliRunner().invoke(benchmarking.benchmark, list(map(str, arguments)))


def values(figures):
    return {figure.name: figure.value for figure in figures}


@pytest.mark.default_model
def test_speed_with_a_tiny_model(tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.speed.REPEATS", 1)
    (tmp_path / "p01.txt").write_text(SLEEP)
    result = run("p01.txt", "--parts", "speed", "--model", tiny_folder, "--json")
    assert result.exit_code == 0, result.output
    found = {figure["name"]: figure["value"] for figure in json.loads(result.stdout)["parts"]["speed"]}
    assert found["tokens_read"] > found["transcript_tokens"] > 10
    assert 0.1 < found["peak_memory"] < 6


@pytest.fixture
def gate_drops_noon(monkeypatch):
    """A model whose gate stays shut on one answer that does describe sleep."""
    scores = [("Which is nearest", "^all night", [0, 0, 0, 1]), ("Which is nearest", [0, 1, 0, 0])]
    rules = [(GATE, "^noon", 0.0), ("their own sleep", 0.9), ("have had sleep problems", 0.9), *scores]
    lm = ScriptedReader(*rules)
    monkeypatch.setattr(agreement, "in_own_process", lambda work, *arguments: work(*arguments))
    for module in ("benchmarks.agreement", "hima_dspy.api"):
        monkeypatch.setattr(f"{module}.load_model", lambda *_, **__: lm)


@pytest.mark.usefixtures("gate_drops_noon")
def test_agreement_counts_what_the_gate_loses():
    both = interview(f"{SLEEP}Interviewer: When do you get up?\nParticipant: I stay in bed until noon.\n")
    figures = agreement.measure_agreement("scripted", [both])
    assert (values(figures)["reference_units"], values(figures)["units_found"]) == (2, 0.5)
    assert [figure.is_met for figure in figures if figure.name == "units_found"] == [False]
    assert [each.label for each in figures if "lost" in each.name] == [f"Lost in grounding: {both.id} QA002"]
    assert "risk_flags_found" not in values(figures)


@pytest.mark.usefixtures("gate_drops_noon")
def test_accuracy_shows_what_the_gate_costs(tmp_path):
    rows = ["id,split,text,phq8_total", "a,dev,I wake early.,1", "b,dev,I lie there all night.,3"]
    (tmp_path / "people.csv").write_text("\n".join([*rows, "c,dev,I lie there all night and until noon.,3"]))
    found = values(agreement.measure_accuracy("scripted", tmp_path / "people.csv", "dev"))
    assert found["reference_r"] == pytest.approx(1)
    assert found["r_drop"] == pytest.approx(1 - 0.189, abs=0.001)
    assert (found["dataset_citations_found"], found["dataset_total_difference"]) == (2 / 3, 1)


def test_the_long_interview_is_ten_times_the_short_and_all_of_it_is_read(monkeypatch):
    lm = ScriptedReader(*FINDS_SLEEP)
    monkeypatch.setattr(length, "load_model", lambda *_, **__: lm)
    found = values(length.measure_length("scripted"))
    assert {"long", "short", "length_ratio"} <= set(found)
    assert sum("self-harming" in prompt for prompt in lm.asked) == (1 + 1 + 10) * len(short_interview().units)


def test_a_missed_target_is_shown_and_a_failed_part_does_not_stop_the_next(monkeypatch):
    def fail(*_):
        raise ModelError("No model.")

    monkeypatch.setattr(benchmarking, "measure_speed", fail)
    monkeypatch.setattr(benchmarking, "measure_served", lambda: [Figure("share", "Share", 0.5, "%", at_least=0.7)])
    result = run("--parts", "speed,served")
    assert result.exit_code == 1
    assert "speed: No model." in result.stderr
    assert "Share 50.0% at least 70.0% MISSED" in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("--parts fast", 2, "no part 'fast'"),
        ("--parts llama", 2, "needs --gguf"),
        ("--parts accuracy", 2, "needs --dataset"),
        ("--model hosted_vllm/big", 2, "run doctor"),
        ("missing.txt", 1, "missing.txt"),
    ],
)
def test_a_wrong_call_is_explained_before_anything_runs(arguments, code, cause):
    result = run(*arguments.split())
    assert (result.exit_code, cause in result.stderr) == (code, True)
