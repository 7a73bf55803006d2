import csv
import random
import stat
from io import StringIO
from typing import Literal

import pytest
from pydantic import model_validator

from hima_dspy.core.errors import InputError, UsageError
from hima_dspy.core.records import Frozen, NewerFormatError, RecordFile
from hima_dspy.storage.cache import PersonCache
from hima_dspy.storage.formats import CALL_CACHE
from hima_dspy.storage.sheets import csv_text, guarded, unguarded
from hima_dspy.storage.yaml_files import load_yaml


class Note(Frozen):
    format_version: Literal[2]
    words: str

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, given):
        return {"format_version": 2, "words": given["text"]} if given.get("format_version") == 1 else given


NOTES = RecordFile(Note, "note", 2)


def test_an_earlier_format_is_migrated_and_saved_privately(tmp_path):
    note = NOTES.parse(b'{"format_version": 1, "text": "tired"}', "old")
    NOTES.save(path := tmp_path / "new" / "note.json", note)
    assert NOTES.load(path) == Note(format_version=2, words="tired")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("content", "cause", "is_newer"),
    [
        (b'{"format_version": 3, "words": "secret"}', "Upgrade", True),
        (b'{"format_version": 2, "words": ["secret"]}', "damaged", False),
        (b'{"format_version": 2, "words": "secret', "not valid JSON", False),
    ],
)
def test_a_record_that_cannot_be_used_says_why_and_quotes_nothing(content, cause, is_newer):
    with pytest.raises(InputError, match=cause) as raised:
        NOTES.parse(content, "note.json")
    assert "secret" not in str(raised.value)
    assert isinstance(raised.value.__cause__, NewerFormatError) == is_newer


def test_the_cache_keeps_people_apart_and_takes_damage_for_a_miss(tmp_path):
    cache = PersonCache(tmp_path, CALL_CACHE, list[int])
    assert cache.put("p1", "key", [1])
    assert cache.get("p1", "key") == cache.get_from_anyone("key") == [1]
    assert cache.get("p2", "key") is None
    next(tmp_path.glob("calls/v1/*/key.json")).write_text("[1")
    assert cache.get("p1", "key") is None


def test_a_cache_that_cannot_be_written_warns_once(tmp_path, caplog):
    (tmp_path / "calls").write_text("in the way")
    cache = PersonCache(tmp_path, CALL_CACHE, int)
    assert [cache.put("p1", key, 1) for key in "ab"] == [False, False]
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" =1+1", "' =1+1"),
        ("a;=1+1", "a;'=1+1"),
        ("-1+2", "'-1+2"),
        ("-1.5", "-1.5"),
        ("a-b", "a-b"),
    ],
)
def test_no_formula_is_left_where_a_cell_could_start(text, cell):
    assert guarded(text) == cell


def test_any_text_comes_back_from_a_table_as_it_was():
    rng = random.Random(0)
    texts = ["".join(rng.choices("'\"=+-@;,\t\r\n 1a", k=rng.randrange(7))) for _ in range(3000)]
    table = csv_text(["text", "seen", "none"], [{"text": text, "seen": True} for text in texts])
    _, *rows = csv.reader(StringIO(table, newline=""))
    assert [[unguarded(row[0]), *row[1:]] for row in rows] == [[text, "1", ""] for text in texts]


@pytest.mark.parametrize(("cell", "text"), [("'-5", "-5"), ("''=a", "'=a"), ("a;=1", "a;=1"), ("'tis", "'tis")])
def test_cells_guarded_at_their_start_alone_still_open(cell, text):
    assert unguarded(cell) == text


@pytest.mark.parametrize("content", ["a: 1\nb: 2\na: 3\n", "runs:\n- a: 1\n  a: 2\n", "x:\n  a: 1\n  a: 2\n"])
def test_a_repeated_yaml_key_is_refused_at_any_depth(tmp_path, content):
    (file := tmp_path / "mine.yaml").write_text(content)
    with pytest.raises(UsageError, match="'a' is given twice, the second time at line 3"):
        load_yaml(file)


def test_yaml_may_merge_and_override(tmp_path):
    (file := tmp_path / "mine.yaml").write_bytes(b"\xef\xbb\xbfa: &a {x: 1, y: 1}\r\nb: {<<: *a, x: 2}\r\n")
    assert load_yaml(file)["b"] == {"x": 2, "y": 1}
