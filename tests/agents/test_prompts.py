from dataclasses import replace
from pathlib import Path

import pytest

import hima_dspy
from hima_dspy.agents.prompts import load_prompts
from hima_dspy.agents.variants import warn_once
from hima_dspy.core.frozen import fingerprint
from hima_dspy.evaluation.planning import plan_runs
from tests.support.scripted import ScriptedEngine


def variant(name, content):
    Path("mine").mkdir()
    Path("mine", name).write_text(content)
    return "mine"


def test_a_variant_overrides_only_what_it_names():
    model = ScriptedEngine()
    trace = model.assess(prompts=variant("auditor.yaml", "instructions: Audit {{ scale[3] }}."))
    default = ScriptedEngine().assess().provenance.prompt_hashes
    assert model.calls_to("auditor")[0].system.startswith("Audit nearly every day.")
    assert trace.provenance.prompts == "mine"
    assert [role for role, value in trace.provenance.prompt_hashes.items() if value != default[role]] == ["auditor"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("audit.yaml", "instructions: x", "no other YAML"),
        ("auditor.yaml", "instructions: [", "line"),
        ("auditor.yaml", "instruction: x", "auditor.instruction"),
        ("auditor.yaml", "instructions: '{{ nonsense }}'", "nonsense"),
        ("auditor.yaml", "instructions: '{% if %}'", "template"),
        ("auditor.yaml", "passages: {reprot: x}", "reprot"),
        ("specialist.yaml", "questions: {item.scor: {ask: x}}", "matches no output"),
        ("specialist.yaml", "questions: {item.score: {only_if: reasoning}}", "earlier field"),
        ("specialist.yaml", "questions: {item.score: {answers: {'9': Lots}}}", "may only name"),
        ("specialist.yaml", "questions: {item.score: {otherwise: 9}}", "otherwise"),
        ("specialist.yaml", "questions: {item.score: {gate: {ask: Any, threshold: 0.1}}}", "cannot have a gate"),
        ("grounding.yaml", "questions: {item: {gate: {threshold: 2}}}", "threshold"),
        ("specialist.yaml", "edition: 99", "upgrade"),
        ("specialist.yaml", "edition: latest", "an edition from 1"),
        ("shared.yaml", "format_version: 2", "format_version"),
    ],
)
def test_a_mistake_in_a_variant_is_explained_before_any_model_runs(name, content, cause):
    with pytest.raises(hima_dspy.UsageError, match=cause):
        hima_dspy.build_program(prompts=variant(name, content))


def test_the_first_grounding_prompt_still_finds_its_cached_results():
    grounder, released = hima_dspy.build_program(prompts="edition-1").grounder, "adc8ebe23613c255821c79a69f626648"
    assert grounder.prompt_hash(gates=False) == released != grounder.prompt_hash()


@pytest.mark.parametrize(
    ("name", "edition", "released"),
    [
        ("default", 1, "909b4e73de6f74d19dbb87bc95a720dd"),
        ("edition-1", 2, "909b4e73de6f74d19dbb87bc95a720dd"),
        ("exhaustive", 1, "b269c4e84524c7423bcf167f317a12ff"),
        ("minimal", 1, "cd18ff7b0148c18e5d8f6d7b1910c43f"),
        ("self-report", 1, "9e19472f811b90bd2766b03006380780"),
        ("stated-only", 1, "69c02fcf5b2bd289ee1099f926f5d9fe"),
        ("default", 2, "682e104c66a6b9915ed9224c8b295396"),
        ("exhaustive", 2, "e7fc6d123c11d634246991937f0dc45b"),
        ("minimal", 2, "2dd3fd807b36b859e8be568744b36a4c"),
        ("self-report", 2, "ce576a8f6d251887b0e2922551acda6a"),
        ("stated-only", 2, "0fb704564c1400308aba23c96d4ad9d5"),
        ("edition-1", 3, "909b4e73de6f74d19dbb87bc95a720dd"),
        ("edition-2", 3, "682e104c66a6b9915ed9224c8b295396"),
        ("default", 3, "0b0dbb7e6129c2c7490aaaba8b9dd4e2"),
        ("exhaustive", 3, "36984ea602a20bfdb75a9bfb03012597"),
        ("minimal", 3, "ae8771bf63c984de3c01ffe8eda7d644"),
        ("self-report", 3, "19dd7a9c06628c37c3210f22b42196f0"),
        ("stated-only", 3, "803bca97d7d242013021a93b34dff090"),
    ],
)
def test_released_prompts_keep_the_hashes_that_calibrators_hold(name, edition, released):
    """If this fails after an edit to signatures/, make the edit a new edition."""
    (run,) = plan_runs(["hima"], ["default"], ())
    assert fingerprint(replace(run, prompts=load_prompts(name, edition)).role_hashes) == released


@pytest.mark.parametrize(
    ("line", "word"), [("", "Every"), ("edition: 1", "Every"), ("edition: 2", "Daily"), ("edition: 3", "D")]
)
def test_a_file_takes_its_other_keys_from_the_edition_that_it_names(line, word, caplog):
    warn_once.cache_clear()
    prompts = load_prompts(variant("specialist.yaml", f"{line}\nquestions: {{item.score: {{ask: How often}}}}"))
    assert prompts.specialist.questions["item.score"].answers["3"] == word
    assert prompts.grounding == load_prompts().grounding
    assert ("names no edition" in caplog.text) == (not line)
