import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.cohort import cohort, grader
from tests.support.files import ROOT


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("release") / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info", "mlruns"))
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "-q", "-w", source.parent, source], check=True)
    return next(source.parent.glob("*.whl"))


def test_the_wheel_holds_every_module_and_data_file(source, wheel):
    """A package missing from pyproject.toml works in a checkout and vanishes from the wheel."""
    expected = {
        (f"hima_dspy/{name}" if folder != "hima_dspy" else name)
        for folder in ("hima_dspy", "signatures", "eval")
        for path in (source / folder).rglob("*.*")
        if (name := path.relative_to(source).as_posix())
    }
    with zipfile.ZipFile(wheel) as archive:
        assert expected <= set(archive.namelist())


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.default_model)])
def test_a_clean_installation_runs_demo_and_evaluate(origin, wheel, server, tmp_path):
    """With no extra, and so no PyTorch. The git URL installs the last commit."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def run(*command):
        return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE).stdout

    run(sys.executable, "-m", "venv", "clean")
    run("clean/bin/pip", "install", "-q", "--no-compile", wheel if origin == "wheel" else f"git+{ROOT.as_uri()}")
    server.script = grader()
    served = ["--model", "hosted_vllm/m", "--api-base", server.url, "--json"]
    assert json.loads(run("clean/bin/hima-dspy", "demo", "--out", "out", *served))["id"] == "demo"
    assert "The bakery closed" in (tmp_path / "out" / "demo.html").read_text()
    study = json.loads(run("clean/bin/hima-dspy", "evaluate", cohort(dev=3), *served))
    assert (study["runs"][0]["n"], bool(study["mlflow"])) == (3, True)
    shutil.rmtree("clean")
