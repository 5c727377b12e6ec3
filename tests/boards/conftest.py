import pytest

from harness.boards import shipped as module
from harness.data.loading import load_task


@pytest.fixture(scope="module")
def demo():
    return load_task("demo")


@pytest.fixture(autouse=True)
def shipped(tmp_path_factory, monkeypatch):
    """An empty folder in place of the project's own leaderboard."""
    folder = tmp_path_factory.mktemp("project") / "leaderboard"
    monkeypatch.setattr(module, "shipped_folder", lambda: folder)
    return folder
