import shutil
import subprocess
import sys
import zipfile

from tests.support.files import ROOT


def test_the_wheel_holds_every_module_and_data_file(tmp_path):
    """A package missing from pyproject.toml works in a checkout and vanishes from the wheel."""
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info", "mlruns"))
    expected = {
        (f"hima_dspy/{name}" if folder != "hima_dspy" else name)
        for folder in ("hima_dspy", "signatures", "eval")
        for path in (source / folder).rglob("*.*")
        if (name := path.relative_to(source).as_posix())
    }
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "-q", "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert expected <= set(archive.namelist())
