"""SmolLM3-3B on real and invented interviews: tests/run -m default_model."""

import json
from importlib.resources import files

import pytest
import yaml

import hima_dspy
from tests.support.files import OPEN_DATA, consultation, needs_open_data
from tests.support.scripted import interview

pytestmark = pytest.mark.default_model

CASES = yaml.safe_load(files("hima_dspy.eval").joinpath("rater_cases.yaml").read_text())["cases"]


@pytest.fixture(scope="module")
def assess():
    model = hima_dspy.load_model()
    return lambda source: hima_dspy.assess(source, model=model, cache=False)


def dialogue(lines):
    return interview(
        "\n".join(f"{('Interviewer', 'Participant')[turn % 2]}: {line}" for turn, line in enumerate(lines))
    )


@needs_open_data
def test_a_depressed_patients_symptoms_are_reported_with_fitting_quotes(assess):
    trace = assess(consultation("day4_consultation08"))
    for item, word in {"sleep": "sleep", "fatigue": "energy", "appetite": "eating", "depressed_mood": "mood"}.items():
        result = trace.items[item]
        assert (result.status, result.score >= 1) == ("reported", True)
        assert word in result.evidence[0].quote.text
    assert trace.total >= 8


@needs_open_data
@pytest.mark.parametrize("name", ["day1_consultation02", "day3_consultation09"])
def test_a_physical_complaint_screens_negative(assess, name):
    assert assess(consultation(name)).total <= 4


@needs_open_data
def test_self_harm_in_noisy_text_is_flagged(assess):
    turns = json.loads((OPEN_DATA / "psychiatry" / "D0420-S1-T03.json").read_bytes())
    trace = assess(interview("\n".join(f"Speaker {turn['speaker']}: {' '.join(turn['dialogue'])}" for turn in turns)))
    assert any("cut" in flag.quote.text for flag in trace.risk_flags)


def expected_to_fail(case):
    return [pytest.mark.xfail(reason=case["known_miss"])] if "known_miss" in case else []


@pytest.mark.parametrize(
    "case", [pytest.param(case, id=name, marks=expected_to_fail(case)) for name, case in CASES.items()]
)
def test_what_a_rater_would_get_right(assess, case):
    trace, expected = assess(dialogue(case["lines"])), case.get("expect", {})
    for item, (status, lowest, highest) in expected.items():
        assert trace.items[item].status == status
        assert lowest <= trace.items[item].score <= highest
    assert {item for item, result in trace.items.items() if result.was_discussed} <= {
        *expected,
        *case.get("either", []),
    }
    assert bool(trace.risk_flags) == case.get("risk", False)
    assert trace.total <= case.get("total_at_most", 24)
