from pathlib import Path

import pytest

import hima_dspy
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
        ("shared.yaml", "format_version: 2", "format_version"),
    ],
)
def test_a_mistake_in_a_variant_is_explained_before_any_model_runs(name, content, cause):
    with pytest.raises(hima_dspy.UsageError, match=cause):
        hima_dspy.build_program(prompts=variant(name, content))


def test_the_default_grounding_prompt_still_finds_its_cached_results():
    """Editing that prompt rightly changes this hash. A change to the code must not."""
    released = "adc8ebe23613c255821c79a69f626648"
    assert hima_dspy.build_program().grounder.prompt_hash(gates=False) == released
    assert hima_dspy.build_program(prompts="exhaustive").grounder.prompt_hash() == released
    assert hima_dspy.build_program().grounder.prompt_hash() != released
