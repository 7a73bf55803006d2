"""The bundled study, with a scripted model."""

import json
from pathlib import Path

from click.testing import CliRunner

import hima_dspy
from hima_dspy.cli.main import main
from tests.support.files import write


def test_the_sample_is_whole():
    audit = hima_dspy.audit_dataset("sample")
    assert (audit["kind"], audit["problems"]) == ("invented", [])
    assert [(split, each["readable"]) for split, each in audit["splits"].items()] == [("train", 22), ("test", 22)]


def test_its_study_needs_no_file_and_is_marked_as_invented(server):
    served = ["--model", "hosted_vllm/m", "--api-base", server.url]
    command = ["evaluate", "sample", "--split", "test", "--method", "hima,zero-shot", "--limit", "2", "--out", "out"]
    result = CliRunner().invoke(main, [*command, *served])
    assert result.exit_code == 0, result.output
    assert "sample (invented)" in result.stdout
    assert "mlflow ui" in result.stderr.splitlines()[-1]
    assert any(
        "invented and model-labelled" in note for note in json.loads(Path("out/results.json").read_bytes())["notes"]
    )
    assert "invented-23" in Path("out/hima.predictions.csv").read_text()


def test_ones_own_data_of_that_name_comes_first():
    write("sample", "id,text,phq8_total\na,I sleep well.,0\n")
    assert hima_dspy.audit_dataset("sample")["kind"] == "table"
