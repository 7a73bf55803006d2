"""The review's server, its file, its agreement and its data set."""

import json
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

import hima_dspy
from hima_dspy import InputError, Item, UsageError
from hima_dspy.cli.commands.report import review
from hima_dspy.report.folder import Folder
from hima_dspy.report.review.desk import Desk
from hima_dspy.reporting import export_reviews, rebuild_reports, review_agreement, serve_review, write_report
from tests.report.support import AT_RISK, MODEL, assessed, eventful, rate, recording, rows, timed
from tests.support.cohort import QUESTION, grader, said
from tests.support.files import ROOT, write

HIGH = [2, 2, 3, 2, 0, 1, 1, 0]


@pytest.fixture
def client():
    assessed(text=AT_RISK)
    with serve_review("out") as address, httpx.Client(base_url=address, trust_env=False) as client:
        yield client


def entry(person="p01"):
    return Folder("out").entry(person)


def post(client, ratings, rater="A", **options):
    body = {"trace": entry().trace_hash, "ratings": ratings}
    return client.post("interview", params={"id": "p01", "rater": rater}, json=body, **options)


def command(*arguments):
    return CliRunner().invoke(review, ["out", *arguments], catch_exceptions=False)


def test_only_a_request_with_the_token_from_no_other_site_is_answered(client):
    page, root = "interview?id=p01&rater=A", client.base_url.copy_with(path="/")
    assert (root.host, "wake at four" in client.get(page).text) == ("127.0.0.1", True)
    refused = [client.get(root.join(path)) for path in ("", page, f"wrong/{page}", f"é/{page}", "p01.html")]
    for headers in ({"Host": "other.example"}, {"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}):
        refused += [client.get(page, headers=headers), post(client, {"sleep": {"score": 3}}, headers=headers)]
    assert {(each.status_code, "wake at four" in each.text) for each in refused} == {(403, False)}
    assert client.get("interview?id=../out/p01&rater=A").status_code == 404
    assert not entry().reviews


@pytest.mark.parametrize(
    ("ratings", "options", "cause"),
    [
        ({"sleep": {"score": 4}}, {}, "ratings.sleep.score"),
        ({"total": {"score": 3}}, {}, "not valid"),
        ({"sleep": {"score": 1, "reason": " "}}, {}, "Give a reason where you differ from the model: Sleep"),
        ({"sleep": {"score": 3}}, {"rater": "\x1b[2J"}, "Give a name"),
        ({"sleep": {"score": 3}}, {"headers": {"Content-Type": "text/plain"}}, "sent as JSON"),
    ],
)
def test_a_bad_rating_is_refused_whole(client, ratings, options, cause):
    client.get("interview?id=p01&rater=A")
    reply = post(client, {"appetite": {"score": 0}, **ratings}, **options)
    assert (reply.status_code, entry().reviews) == (400, [])
    assert cause in reply.json()["error"]


def test_a_blind_raters_pages_are_the_same_whatever_the_model_or_another_rater_scored():
    def pages(out, model, scores):
        for person in ("p01", "p02"):
            assessed(person, AT_RISK, model if person == "p02" else None, out)
        rate("B", "p02", scores, out=out)
        desk = Desk(Folder(out), blind=True)
        rater = desk.rater("A", False)
        shown = desk.queue_page(rater), desk.agreement_page(rater), desk.interview_page(rater, "p02")
        return [re.sub("[0-9a-f]{32}", "", page) for page in shown]

    assert pages("one", None, MODEL) == pages("other", grader(aggregator=infers_much), HIGH)
    assert Folder("one").entry("p02").trace.total < Folder("other").entry("p02").trace.total


def infers_much(call, reply):
    reply["fatigue"]["inference"] = {"units": ["QA001"], "score": 3, "reason": "the rest suggests it"}


def test_a_rater_who_has_seen_the_scores_is_not_blind_under_another_spelling_or_on_a_new_trace():
    assessed()
    rate("Rater A", "p01", [])
    assessed(model=eventful())
    rate(" rater  a", "p01", HIGH, blind=True)
    assert [(each.rater, each.total, each.blind_total) for each in entry().reviews] == [("Rater A", 11, None)]


def test_two_servers_and_many_raters_at_once_lose_nothing(client):
    def work(number):
        own = (client, other)[number % 2]
        own.get("interview", params={"id": "p01", "rater": f"R{number}"})
        return post(own, {item: {"score": number % 4, "reason": "why"} for item in Item}, f"R{number}").status_code

    with (
        serve_review("out") as address,
        httpx.Client(base_url=address, trust_env=False) as other,
        ThreadPoolExecutor(8) as pool,
    ):
        assert set(pool.map(work, range(8))) == {200}
    assert {each.rater: each.total for each in entry().reviews} == {f"R{n}": n % 4 * 8 for n in range(8)}
    assert (entry().problems, rows()["p01"]["raters"]) == ((), "8")


def test_a_line_cut_by_a_crash_is_reported_and_costs_no_other():
    assessed()
    rate("A", "p01", HIGH, reason="one\u2028two\nthree")
    file = Path("out/p01.review.jsonl")
    file.write_bytes(before := file.read_bytes() + b'{"format_version":1,"action":"ra')
    rate("B", "p01", MODEL)
    assert [each.total for each in entry().reviews] == [11, 5]
    assert [event.action for event in entry().log.events] == ["shown", "rated"] * 2
    assert file.read_bytes().startswith(before)
    result = command("--agreement")
    assert (result.exit_code, "line 3 is cut short" in result.stderr, "A and B" in result.stdout) == (1, True, True)


def test_assessing_again_neither_reattaches_nor_loses_a_review():
    assessed()
    rate("A", "p01", HIGH)
    assessed()
    assert len(entry().reviews) == 1
    assessed(text=AT_RISK, model=eventful())
    assert (entry().reviews, rows()["p01"]["raters"], rows()["p01"]["earlier_reviews"]) == ([], "0", "1")
    assert "rated an earlier assessment 11 of 24" in Path("out/p01.html").read_text()
    assert review_agreement("out")["pairs"] == []
    with pytest.raises(InputError, match="assessed again"):
        export_reviews("out", "data")
    export_reviews("out", "data", earlier=True)
    assert rows("data/reviewed.csv")["p01"]["phq8_total"] == "11"
    assert "rather be dead" not in Path("data/transcripts/p01.turns.csv").read_text()


def test_agreement_is_as_worked_out_on_paper():
    for person in ("p01", "p02", "p03"):
        assessed(person)
    rate("A", "p01", HIGH, blind=True)
    rate("A", "p01", MODEL)
    rate("B", "p01", HIGH)
    rate("B", "p02", MODEL)
    rate("B", "p03", HIGH[:7])
    result = json.loads(command("--agreement", "--json").stdout)
    pairs = {(each["scores"], each["rater"], each["other"]): each for each in result["pairs"]}
    assert list(pairs) == [("blind", "A", None), ("final", "A", None), ("final", "B", None), ("final", "A", "B")]
    assert (result["reviewed"], result["unfinished_reviews"]) == (2, 1)
    # The squared differences add up to 10. By chance they would add up to 23 + 13 - 2 * 11 * 5 / 8.
    assert pairs["blind", "A", None]["item_kappa"] == pytest.approx(1 - 10 / 22.25)
    figures = ("n", "item_agreement", "total_mae", "total_difference", "screen_agreement", "screen_kappa")
    assert [pairs["final", "B", None][name] for name in figures] == [2, 0.75, 3, 3, 0.5, 0]
    assert [pairs["final", "A", None][name] for name in figures] == [1, 1, 0, 0, 1, None]


def test_the_export_names_whom_it_leaves_out_and_settles_a_dispute_only_on_request():
    for person in ("agreed", "disputed", "unfinished", "untouched"):
        assessed(person)
    for name, person, scores in (("A", "agreed", HIGH), ("B", "disputed", MODEL), ("A", "unfinished", HIGH[:7])):
        rate(name, person, scores)
    rate("A", "disputed", HIGH, blind=True)

    def totals(*options):
        result = command("--export", "data", *options)
        assert (result.exit_code, "unfinished is left out" in result.stderr) == (1, True)
        assert "untouched" in result.stderr
        return {person: int(row["phq8_total"]) for person, row in rows("data/reviewed.csv").items()}

    assert totals("--settle", "median") == {"agreed": 11, "disputed": 9}
    assert totals("--settle", "latest") == totals("--rater", "a") == {"agreed": 11, "disputed": 11}
    assert totals("--blind") == {"disputed": 11}
    assert totals() == {"agreed": 11}
    assert [file.name for file in Path("data/transcripts").iterdir()] == ["agreed.turns.csv"]


def test_someone_who_drops_out_of_the_export_returns_to_their_split():
    for person in ("p01", "p02", "p03"):
        assessed(person)
        rate("A", person, HIGH)
    export_reviews("out", "data", split="test")
    for person in ("p02", "p03"):
        rate("B", person, MODEL)
    assert export_reviews("out", "data")["removed"] == ["p02", "p03"]
    hima_dspy.forget("p03")
    assert list(rows("data/reviewed-former.csv")) == ["p02"]
    assert export_reviews("out", "data", settle="latest")["splits"] == {"test": 2}
    assert not Path("data/reviewed-former.csv").exists()


def test_ids_that_a_table_would_misread_are_exported_under_plain_ones():
    people = ["=1+1", "total", "NA", "an id of very many words", "007", "Zoë B"]
    for person in people:
        assessed(person)
        rate("=cmd", person, HIGH)
    export_reviews("out", "data", split="test")
    audit = hima_dspy.audit_dataset("data/reviewed.csv")
    assert audit["splits"] == {"test": {"listed": 6, "readable": 6, "labelled": 6, "positive": 6}}
    assert audit["problems"] == []
    table = rows("data/reviewed.csv")
    assert ({"007", "Zoë B"} < set(table), {row["raters_note"] for row in table.values()}) == (True, {"'=cmd"})


def test_an_exported_transcript_still_finds_its_recording():
    interview = timed(sound=recording())
    write_report(grader().assess(interview), "out")
    rate("A", "p01", HIGH)
    export_reviews("out", "data")
    (file,) = hima_dspy.read_interview("data/transcripts/p01.turns.csv").sound.files
    assert Path(file.path).samefile("visit.wav")


def test_a_table_that_is_not_our_export_is_kept():
    assessed()
    rate("A", "p01", HIGH)
    write("data/reviewed.csv", "id;my notes\np01;keep")
    with pytest.raises(UsageError, match="it was kept"):
        export_reviews("out", "data")
    assert Path("data/reviewed.csv").read_text().endswith("keep")


def test_calibrate_optimize_and_evaluate_take_the_export_and_nobody_changes_split(monkeypatch):
    monkeypatch.setattr("hima_dspy.evaluation.statistics.metrics.RESAMPLES", 50)
    monkeypatch.setattr("hima_dspy.report.review.desk.Desk._refresh", lambda *_: None)
    model, splits = grader(), []
    for numbers in (range(6), range(6, 20)):
        for number in numbers:
            sleep, mood = divmod(number % 16, 4)
            assessed(f"p{number}", f"Interviewer: {QUESTION}\nParticipant: {said(number, sleep, mood)}", model)
            rate("A", f"p{number}", [0, mood, sleep, 1, 0, 0, 0, 0])
        exported = export_reviews("out", "data")
        splits.append({(person, row["split"]) for person, row in rows(exported["table"]).items()})
    assert (splits[0] < splits[1], exported["splits"]) == (True, {"train": 12, "dev": 4, "test": 4})

    table, quick = exported["table"], {"features": "totals", "regressors": "ridge", "track": False}
    hima_dspy.calibrate(table, traces="out", out="fit.json", **quick)
    evaluated = hima_dspy.evaluate(table, split="test", model=model.lm(), calibrator="fit.json", track=False)
    raw, calibrated = evaluated["runs"]
    assert (raw["n"], raw["failed"], raw["metrics"]["mae"]) == (4, 0, 1)
    assert calibrated["metrics"]["mae"] < 1
    optimized = hima_dspy.optimize(table, model=model.lm(), roles="somatic", budget=4, dev=False, track=False)
    assert optimized["roles"]["somatic"]["demonstrations"] > 0


def test_the_command_prints_its_address_serves_and_stops_cleanly():
    assessed()
    program = "from hima_dspy.cli.commands.report import review; review()"
    arguments = [sys.executable, "-c", program, "out", "--rater", "Rater A", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            page = httpx.get(json.loads(process.stdout.readline())["url"], trust_env=False).text
        finally:
            process.send_signal(signal.SIGTERM)
        assert ("Rating as <bdi>Rater A" in page, process.wait()) == (True, 0)


def test_a_folder_without_results_or_a_port_in_use_is_a_wrong_call(client):
    with pytest.raises(UsageError, match="nowhere is not a folder"):
        review_agreement("nowhere")
    with pytest.raises(UsageError, match="Choose another --port"):
        command("--port", str(client.base_url.port))


@pytest.fixture
def format_1():
    """Invented: a scripted model's results, with two ratings of p01's trace and one of the trace before it."""
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1" / "reviewed", "out")


def test_a_format_1_folder_opens_whole(format_1):
    assert rebuild_reports("out")["errors"] == []
    reviews = [(each.rater, each.total, each.blind_total) for each in (*entry().reviews, *entry().earlier_reviews)]
    assert reviews == [("Rater A", 10, 11), ("Rater B", 5, None), ("Rater C", 11, None)]
    assert entry().reviews[0].ratings["sleep"].reason == "An invented reason."
    assert (entry().estimate.interval, len(Folder("out").clips(entry()))) == ((4, 12), 3)
    assert (rows()["p02"]["status"], rows()["p02"]["risk_flags"]) == ("failed", "1")
    assert export_reviews("out", "data", rater="Rater C", earlier=True)["splits"] == {"train": 1}


def test_a_later_format_is_refused_and_left_as_it_is(format_1):
    file = Path("out/p01.review.jsonl")
    file.write_text(later := file.read_text() + '{"format_version": 3}\n')
    with pytest.raises(InputError, match="Upgrade"):
        rate("Rater D", "p01", HIGH)
    assert ("Upgrade" in rebuild_reports("out")["errors"][0]["error"], file.read_text()) == (True, later)


def test_agreement_has_intervals_and_follows_rater_and_blind():
    for number in range(12):
        assessed(f"p{number}")
        rate("A", f"p{number}", HIGH if number < 3 else MODEL, blind=True)
    rate("B", "p0", MODEL)
    (pair,) = json.loads(command("--agreement", "--rater", "A", "--blind", "--json").stdout)["pairs"]
    assert (pair["rater"], pair["scores"], pair["screen_agreement"]) == ("A", "blind", 0.75)
    assert pair["intervals"]["screen_agreement"] == pytest.approx([0.468, 0.911], abs=0.001)
    low, high = pair["intervals"]["total_mae"]
    assert low < pair["total_mae"] == 1.5 < high
    assert {each["rater"] for each in review_agreement("out", rater="B")["pairs"] if not each["other"]} == {"B"}


def test_the_export_holds_the_reasons():
    assessed()
    rate("A", "p01", HIGH, reason="=tired at every visit")
    export_reviews("out", "data")
    assert "tired at every visit" in rows("data/reviewed.csv")["p01"]["reasons_note"]
