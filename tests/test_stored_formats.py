"""Files as each format stored them must keep opening whole. The fixtures are invented."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from hima_dspy import Trace, UsageError, load_calibrator, read_interview
from hima_dspy.evaluation.call_cache import CallCache
from hima_dspy.evaluation.predictions import predictions_csv, read_predictions
from hima_dspy.ingest.audio.cache import StageCache
from hima_dspy.ingest.audio.hearing import Hearing
from hima_dspy.ingest.audio.recognition import recognise
from hima_dspy.ingest.export import turns_csv
from hima_dspy.ingest.reader import read_transcript
from hima_dspy.ingest.sources import Source
from tests.support.files import ROOT
from tests.support.scripted import ScriptedEngine, interview

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
FORMAT_2 = ROOT / "tests" / "fixtures" / "format-2"
ONE_EXCHANGE = "Interviewer: How do you sleep?\nParticipant: Well, let me think. I wake at four every night.\n"


def test_exported_turns():
    interview = read_interview(FORMAT_1 / "a.turns.csv")
    assert (interview.units[0].answer, bool(interview.units[1].topic)) == ("-2 hours at most.", True)
    assert turns_csv(interview).removeprefix("\ufeff") == (FORMAT_1 / "a.turns.csv").read_text()


def test_exported_turns_of_a_recording():
    transcript = read_transcript(Source("visit", (FORMAT_2 / "visit.turns.csv",)))
    assert [said.is_doubtful for said in transcript.utterances] == [False, False, False, True]
    assert (transcript.audio_offset, transcript.recordings) == (1.5, {"visit.wav": "sha256:000000000000"})


@pytest.mark.parametrize("file", [FORMAT_1 / "demo.trace.json", FORMAT_2 / "visit.trace.json"])
def test_a_trace_is_saved_again_as_it_was(file):
    Trace.load(file).save("again.json")
    assert Path("again.json").read_bytes() == file.read_bytes()


def test_cached_speech():
    cache = StageCache(FORMAT_1 / "cache", "visit", ["invented"])
    hearing = Hearing(None, SimpleNamespace(whisper_build=lambda: "invented"), cache, None)
    assert [(word.text, word.start) for word in recognise(hearing, *hearing.layout.tracks).words] == [("Yes.", 1.2)]


def test_cached_groundings_and_calls_spare_the_model():
    shutil.copytree(FORMAT_1 / "cache", "stored")
    model, read = ScriptedEngine(), interview(ONE_EXCHANGE)
    assert (model.assess(read, cache="stored", prompts="edition-1").total, model.calls_to("grounding")) == (3, [])
    (entry,) = Path("stored/calls").rglob("*.json")
    stored = CallCache(Path("stored")).get("p01", entry.stem)
    assert json.loads(stored.model_dump_json()) == json.loads(entry.read_bytes())


def test_predictions():
    file = FORMAT_1 / "invented.predictions.csv"
    run = read_predictions("invented", file.read_bytes(), [])
    assert [(each.total, each.gold_positive) for each in run.outcomes] == [(10, False), (None, False)]
    assert predictions_csv(run) == file.read_text()


def test_a_calibrator():
    file = FORMAT_1 / "invented.calibrator.json"
    calibrator = load_calibrator(file)
    assert calibrator.stored.text() == file.read_text()
    result = calibrator.apply(Trace.load(FORMAT_1 / "demo.trace.json"))
    assert (result.total, result.interval, round(result.probability_positive, 3)) == (16, (15, 20), 0.968)
    assert (list(result.items.values()), result.unfamiliar) == ([2, 2, 2, 2, 2, 2, 2, 2], True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "Upgrade"),
        ('"features_version": 1', '"features_version": 2', "Upgrade"),
        ('"features_version": 1,', "", "not a calibrator"),
        ('"target": "items"', '"target": "total"', "do not match its target"),
        ('"level": 0.9', '"level": NaN', "damaged: uncertainty.level"),
        ("{", "", "not valid JSON"),
    ],
)
def test_a_later_or_damaged_calibrator_is_refused(old, new, message):
    Path("edited.json").write_text((FORMAT_1 / "invented.calibrator.json").read_text().replace(old, new, 1))
    with pytest.raises(UsageError, match=message):
        load_calibrator("edited.json")
