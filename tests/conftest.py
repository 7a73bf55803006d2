import os

import pytest

from tests.support.server import MockServer

TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SLOW_FOLDERS = ("trust/", "test_wheel", "ingest/audio/", "benchmark/", "evaluation/", "models/")


def pytest_collection_modifyitems(items):
    """Slow files first, so that parallel workers finish together."""
    items.sort(key=lambda item: [item.nodeid.startswith(f"tests/{each}") for each in SLOW_FOLDERS], reverse=True)


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    """No test sees the developer's settings or cache."""
    for name in [name for name in os.environ if name.startswith("HIMA_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HIMA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("HIMA_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("HIMA_WEIGHTS_DIR", str(tmp_path_factory.getbasetemp() / "weights"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    # `forget` also clears the user's own cache.
    monkeypatch.setattr("hima_dspy.storage.places.user_cache_path", lambda name: tmp_path / "user-cache" / name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


@pytest.fixture(scope="session")
def tiny_folder():
    from hima_dspy.models.embedded.checkpoint import find_checkpoint

    return find_checkpoint(TINY_MODEL)
