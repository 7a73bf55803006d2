import csv
import json
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner

from hima_dspy import audit_dataset, read_interview
from hima_dspy.cli.main import main
from hima_dspy.ingest.speakers.inventory import load_inventory
from tests.support import corpora
from tests.support.files import exchanges, write
from tests.support.renderers import delimited

TEXT = "Al: How is sleep?\nBo: =1+1 hours.\nAl: I lie awake too.\nAl: And work?\nBo: Dull."


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def ids(result):
    return [line["id"] for line in map(json.loads, result.stdout.splitlines())]


class TestExport:
    @pytest.fixture
    def rows(self):
        assert run("turns", write("p01.txt", TEXT), "--export", ".").exit_code == 0
        with Path("p01.turns.csv").open(encoding="utf-8-sig") as file:
            return list(csv.reader(file))

    def test_it_is_private_and_holds_no_formula(self, rows):
        assert rows[2][4] == "'=1+1 hours."
        assert stat.S_IMODE(Path("p01.turns.csv").stat().st_mode) == 0o600

    def test_corrections_are_read_back_and_outrank_the_original(self, rows):
        rows[3][0], rows[4][5] = "Participant", "follow-up"
        write("p01.turns.csv", delimited(rows, ";"))
        corrected = read_interview(".")
        assert exchanges(corrected) == [("How is sleep?", "=1+1 hours. I lie awake too."), ("And work?", "Dull.")]
        assert (corrected.id, corrected.units[1].topic) == ("p01", "How is sleep?")

    def test_corrections_are_never_overwritten(self, rows):
        assert run("turns", "p01.txt", "--export", ".").exit_code == 0
        write("p01.turns.csv", corrected := delimited(rows[:3]))
        result = run("turns", "p01.txt", "--export", ".")
        assert (result.exit_code, Path("p01.turns.csv").read_text()) == (1, corrected)
        assert "corrections" in result.stderr

    @pytest.mark.parametrize(("column", "value", "cause"), [(0, "partcipant", "row 3"), (6, "3", "later version")])
    def test_a_mistake_is_named(self, rows, column, value, cause):
        rows[2][column] = value
        assert cause in run("turns", write("p01.turns.csv", delimited(rows))).stderr


def test_a_folder_skips_what_is_no_interview_and_fails_what_is_damaged():
    for name, content in {
        "a.txt": TEXT,
        "a.json": '{"text": "I am the same interview."}',
        "a.trace.json": "{}",
        "deep/b.csv": "speaker,text\nPatient,Low.",
        "labels.csv": "id,phq8_total\na,3",
        "._a.txt": b"\0",
        "~$c.docx": b"\0",
    }.items():
        write(f"in/{name}", content)
    result = run("turns", "in", "--json")
    assert (result.exit_code, ids(result), result.stderr.count("skipped")) == (0, ["a", "b"], 3)
    write("in/c.json", '[{"speaker": "Patient", "te')
    result = run("turns", "in", "--json")
    assert (result.exit_code, ids(result)) == (1, ["a", "c", "b"])


class TestCorpus:
    @pytest.fixture
    def folder(self, tmp_path):
        corpora.build_daic_woz(tmp_path / "woz", corpora.invent_people(1, 1, 1))
        return tmp_path / "woz"

    def test_a_broken_archive_is_named_and_the_others_are_read(self, folder):
        corpora.cut_short(folder / "901_P.zip")
        result = run("turns", folder, "--json")
        assert (result.exit_code, ids(result)) == (1, ["900_P", "901_P", "902_P"])
        assert "2 of 3" in result.stderr
        result = run("data", folder, "--json")
        assert (result.exit_code, json.loads(result.stdout)) == (1, audit_dataset(folder))
        assert json.loads(result.stdout)["splits"]["dev"]["readable"] == 0

    def test_the_inventory_holds_ellies_train_questions_alone(self, folder):
        for person, asked in (("900", "q_1 (do you keep bees)"), ("901", "q_2 (do you keep hens)")):
            said = [("Ellie", asked), ("Participant", "do i ever"), ("Ellie", "ok2 (that's good)"), ("Ellie", "why")]
            rows = [(at, at + 1, *each) for at, each in enumerate(said)]
            corpora.write_zip(
                folder / f"{person}_P.zip", {f"{person}_TRANSCRIPT.csv": corpora.daic_woz_transcript(rows)}
            )
        assert run("inventory", folder, "own.csv").exit_code == 0
        built = [(each.text, each.type) for each in load_inventory(Path("own.csv"))]
        assert built == [("do you keep bees", "primary"), ("why", "follow-up")]
