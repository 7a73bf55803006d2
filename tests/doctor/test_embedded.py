import re
import shutil
import sys
from types import SimpleNamespace

import pytest

from hima_dspy.doctor import embedded
from tests.conftest import TINY_MODEL


@pytest.fixture
def copied(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder, tmp_path / "model")


def test_the_tiny_model_loads_and_answers(doctor, tiny_folder):
    results = doctor("--model", TINY_MODEL, "--device", "cpu", "--precision", "float32")
    assert results["libraries"].startswith("pass: torch 2.")
    assert results["weights"] == f"pass: 0.3 GB in {tiny_folder}."
    assert re.match("pass.*cpu, float32", results["load"])
    assert re.match(r"(pass|warn).*0\.\d\d for a bad sleeper", results["answer"])


def test_a_missing_library_is_named(doctor, monkeypatch):
    monkeypatch.setattr(embedded, "find_spec", lambda name: name != "torch")
    results = doctor()
    assert re.match("fail: Missing: torch.*pip install", results["libraries"])
    assert results["answer"].startswith("skip")


def test_a_library_that_is_there_but_broken_is_named(doctor, tiny_folder, monkeypatch):
    monkeypatch.setattr(embedded, "find_spec", lambda name: True)
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert doctor("--model", str(tiny_folder))["load"].startswith("fail: Cannot import safetensors")


@pytest.mark.parametrize(("name", "cause"), [(".", "lacks config.json"), ("Not a/model/name", "neither a folder")])
def test_what_is_no_model_fails(doctor, name, cause):
    assert re.match(f"fail.*{cause}", doctor("--model", name)["weights"])


@pytest.mark.parametrize(
    ("file", "size", "expected"),
    [
        ("model.safetensors", 10**8, "warn.*downloads 0.1 GB"),
        ("model.safetensors", 10**18, "fail.*HF_HOME"),
        ("config.json", 1, "fail.*no safetensors"),
        (None, 0, "fail.*does not offer them"),
    ],
)
@pytest.mark.usefixtures("tiny_folder")  # Imports the checkpoint module while the hub client is still the real one.
def test_weights_that_are_not_cached_are_sized_and_not_fetched(doctor, monkeypatch, file, size, expected):
    def hub(name, *, allow_patterns, dry_run):
        if not (file and dry_run):
            raise ConnectionError
        return [SimpleNamespace(filename=file, file_size=size, will_download=True)]

    monkeypatch.setattr("huggingface_hub.snapshot_download", hub)
    results = doctor("--model", "Nobody/Invented")
    assert re.match(expected, results["weights"])
    assert results["load"].startswith("skip")


def test_damaged_weights_fail_to_load(doctor, copied):
    (copied / "model.safetensors").write_bytes(b"damaged")
    assert doctor("--model", str(copied))["load"].startswith("fail: Cannot load")


@pytest.mark.parametrize(("factor", "expected"), [(float("nan"), "fail.*not numbers"), (0, "warn.*0.50.*stronger")])
def test_a_model_that_computes_nonsense_is_found(doctor, copied, factor, expected):
    from safetensors.torch import load, save_file

    tensors = load((copied / "model.safetensors").read_bytes())
    tensors["model.norm.weight"] = tensors["model.norm.weight"] * factor
    save_file(tensors, copied / "model.safetensors")
    assert re.match(expected, doctor("--model", str(copied), "--precision", "float32")["answer"])
