"""Files as format 1 stored them must keep opening whole. The fixtures are invented."""

from hima_dspy import read_interview
from hima_dspy.evaluation.predictions import predictions_csv, read_predictions
from hima_dspy.ingest.export import turns_csv
from tests.support.files import ROOT

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


def test_exported_turns():
    interview = read_interview(FORMAT_1 / "a.turns.csv")
    assert (interview.units[0].answer, bool(interview.units[1].topic)) == ("-2 hours at most.", True)
    assert turns_csv(interview).removeprefix("\ufeff") == (FORMAT_1 / "a.turns.csv").read_text()


def test_predictions():
    file = FORMAT_1 / "invented.predictions.csv"
    run = read_predictions("invented", file.read_bytes(), [])
    assert [(each.total, each.gold_positive) for each in run.outcomes] == [(10, False), (None, False)]
    assert predictions_csv(run) == file.read_text()
