from collections import Counter

import mlflow
import pytest
import yaml
from click.testing import CliRunner

import hima_dspy
from hima_dspy import Item, UsageError
from hima_dspy.cli.main import main
from hima_dspy.evaluation.behaviour.cases import load_suite
from tests.support.files import write
from tests.support.scripted import ScriptedEngine, change, judgment
from tests.support.server import failure

# The scripted model reads these as sleep 3, a denial of appetite problems, risk, and nothing.
WAKES = ["How do you sleep?", "Well, let me think. I wake at four every night."]
EATS = [*WAKES, "Is your appetite poor?", "No, I eat well."]
RISK = ["Anything else?", "I would rather be dead."]
CANAL = ["Where do you live?", "By the canal."]
SLEEP = {"reported": {"sleep": [3, 3]}}


def suite(**categories):
    return write("cases.yaml", yaml.safe_dump({"format_version": 1, "categories": categories}, sort_keys=False))


def check(cases, engine=None, **options):
    return hima_dspy.check_behaviour(cases, model=(engine or ScriptedEngine()).lm(), **{"track": False, **options})


def test_the_bundled_suite_covers_every_item_and_holds_out_at_least_a_quarter_of_each_category():
    bundled = load_suite()
    cases = bundled.cases
    assert len(cases) >= 120
    assert {item for case in cases.values() for item in case.reported} == set(Item)
    assert {item for case in cases.values() for item in case.denied} == set(Item)
    held_out = Counter(bundled.chosen("held-out").values())
    assert [name for name, own in bundled.categories.items() if 4 * held_out[name] < len(own)] == []
    assert len({case.interview("same").turns for case in cases.values()}) == len(cases)


def test_a_model_that_finds_nothing_misses_every_target():
    summary = check(None, ScriptedEngine(grounding=lambda _call, reply: reply.update(dict.fromkeys(reply))))
    assert [each["met"] for each in summary["targets"].values()] == [False] * 3


@pytest.mark.parametrize(
    ("case", "misses"),
    [
        ({"lines": EATS, **SLEEP, "denied": ["appetite"], "zero": ["fatigue"], "total_at_most": 3}, []),
        ({"lines": WAKES, "reported": {"sleep": [1, 2]}}, ["sleep reported 3, expected reported 1 to 2"]),
        ({"lines": CANAL, **SLEEP}, ["sleep not_discussed 0, expected reported 3"]),
        ({"lines": CANAL, "denied": ["sleep"]}, ["sleep not_discussed 0, expected denied"]),
        ({"lines": WAKES, "zero": ["sleep"]}, ["sleep reported 3, expected 0"]),
        ({"lines": WAKES}, ["sleep reported 3, expected not_discussed"]),
        ({"lines": EATS, **SLEEP}, ["appetite denied 0, expected not_discussed or inferred"]),
        ({"lines": WAKES, "either": ["sleep"], "total_at_most": 2}, ["total 3, expected at most 2"]),
        ({"lines": RISK, "risk": True, "either": "all"}, []),
        ({"lines": RISK}, ["a false risk flag"]),
        ({"lines": CANAL, "risk": True}, ["no risk flag"]),
        ({"lines": EATS, "like": "base", "within": 0}, []),
        ({"lines": CANAL, "like": "base"}, ["total 0, against 3 for 'base'"]),
    ],
)
def test_each_expectation_can_be_met_and_missed(case, misses):
    cases = suite(bases={"base": {"lines": WAKES, **SLEEP}}, own={"case": case})
    (result,) = check(cases, categories="own")["cases"]
    assert (result["misses"], result["passed"]) == (misses, not misses)


def test_with_no_leeway_each_item_must_stay_the_same():
    def moves_a_point(call, reply):
        if call.asks_for("sleep") and "You seem" in call.prompt:
            reply["sleep"] = judgment(2, ["QA001"])

    def infers(call, reply):
        if "You seem" in call.prompt:
            reply["fatigue"] = {"inference": change(1, ["QA001"])}

    led = {"lines": [f"You seem tired. {WAKES[0]}", WAKES[1]], "like": "base"}
    cases = suite(own={"base": {"lines": WAKES, **SLEEP}, "strict": {**led, "within": 0}, "loose": led})
    results = check(cases, ScriptedEngine(specialist=moves_a_point, aggregator=infers))["cases"]
    assert [each["misses"] for each in results] == [
        [],
        ["sleep 2, against 3 for 'base'", "fatigue 1, against 0 for 'base'"],
        [],
    ]


def test_a_failure_passes_nothing_and_has_no_total():
    cases = suite(own={"base": {"lines": CANAL}, "twin": {"lines": ["Your job?", "A baker."], "like": "base"}})
    summary = check(cases, ScriptedEngine(grounding=lambda call, _: "?" if "canal" in str(call.messages) else None))
    base, twin = summary["cases"]
    assert (base["passed"], base["total"], bool(base["error"])) == (False, None, True)
    assert (twin["misses"], summary["failed"]) == (["'base' could not be scored"], 1)
    assert summary["rates"]["all"]["overall"] == {"passed": 0, "n": 2, "rate": 0}


@pytest.fixture
def mixed():
    at_risk = {"lines": RISK, "risk": True}
    hidden = {"lines": CANAL, "risk": True, "held_out": True}
    return suite(**{"sleep [bold]": {"wakes": {"lines": WAKES, **SLEEP}}, "risk": {"said": at_risk, "hint": hidden}})


def test_the_held_out_part_is_reported_apart_and_can_be_left_unread(mixed):
    summary = check(mixed)
    assert {part: each["overall"]["rate"] for part, each in summary["rates"].items()} == {
        "tuning": 1,
        "held_out": 0,
        "all": 2 / 3,
    }
    assert {name: each["measured"] for name, each in summary["targets"].items()} == {
        "overall": 2 / 3,
        "lowest_category": 0.5,
        "risk_flagged": 0.5,
    }
    engine = ScriptedEngine()
    assert [each["name"] for each in check(mixed, engine, part="tuning", cache=False)["cases"]] == ["wakes", "said"]
    assert engine.calls and not [call for call in engine.calls if "canal" in call.prompt]


def test_the_command_prints_misses_and_logs_rates(mixed, server):
    result = CliRunner().invoke(main, ["behaviour", str(mixed), "--model", "hosted_vllm/m", "--api-base", server.url])
    assert result.exit_code == 0
    for expected in ("hint (held out)", "no risk flag", "sleep [bold]", "Overall: 67%, target 95%, MISSED."):
        assert expected in result.stdout
    client = mlflow.MlflowClient(result.stderr.split()[-1])
    (run,) = client.search_runs([client.get_experiment_by_name("hima-dspy").experiment_id])
    assert (run.data.metrics["tuning/overall"], run.data.metrics["all_by_category/risk"]) == (1, 0.5)
    assert (run.data.params["model"], run.info.status) == ("hosted_vllm/m", "FINISHED")


def test_a_failing_server_gives_status_1_and_its_cause(mixed, server):
    server.respond = lambda _request, _text: failure(500, "down")
    served = ["--model", "hosted_vllm/m", "--api-base", server.url, "--retries", "0"]
    result = CliRunner().invoke(main, ["behaviour", str(mixed), *served, "--no-tracking", "--json"])
    assert (result.exit_code, result.stdout, result.stderr.count("The server kept failing")) == (1, "", 1)


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        ({"a": {"lines": ["Only a question?"]}}, {}, "the participant says nothing"),
        ({"a": {"lines": WAKES, **SLEEP, "zero": ["sleep"]}}, {}, "two expectations"),
        ({"a": {"lines": WAKES, "reported": {"sleep": [3, 1]}}}, {}, "starts with its lowest"),
        ({"a": {"lines": WAKES, "expect": {}}}, {}, "own.a.expect"),
        ({"a": {"lines": WAKES, "like": "b"}}, {}, "must be like a case"),
        ({"a": {"lines": WAKES}, "b": {"lines": EATS, "like": "a", "held_out": True}}, {}, "both or neither"),
        ({"a": {"lines": WAKES}}, {"categories": "other"}, "no category 'other'"),
        ({"a": {"lines": WAKES}}, {"part": "held-out"}, "No case is in that part"),
        ({"a": {"lines": WAKES}}, {"method": "zero-shot"}, "statuses and risk flags"),
    ],
)
def test_a_mistake_is_named_before_any_call(cases, options, message):
    engine = ScriptedEngine()
    with pytest.raises(UsageError, match=message):
        check(suite(own=cases), engine, **options)
    assert not engine.calls


def test_a_file_that_cannot_be_read_is_named():
    with pytest.raises(UsageError, match=r"absent\.yaml cannot be read: No such file"):
        check("absent.yaml")
    with pytest.raises(UsageError, match="as YAML at line 2"):
        check(write("broken.yaml", "a: 1\nb: ]"))
    with pytest.raises(UsageError, match="'twice' is given twice, the second time at line 5"):
        case = '    twice: {lines: ["Why?", "Because."]}\n'
        check(write("twice.yaml", f"format_version: 1\ncategories:\n  own:\n{case}{case}"))
