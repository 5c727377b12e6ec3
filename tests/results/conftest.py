from datetime import UTC, datetime

import pandas as pd
import pytest

from harness import kit, load_task
from harness.results import receipts

CONTEST = """
format = 1
extends = "demo"
name = "contest"
title = "A contest"
teams = { Owls = ["ann"], Larks = ["bo"] }
[[phases]]
name = "practice"
split = "dev"
opens = 2025-01-01T00:00:00Z
closes = 2025-02-01T00:00:00Z
[[phases]]
name = "final"
opens = 2025-02-01T00:00:00Z
closes = 2025-02-15T00:00:00-12:00
max_entries = 2
counts = "best"
scores = "hidden"
"""


@pytest.fixture
def clock(monkeypatch):
    """Sets the day of 2025 that it is."""

    def set_to(month, day):
        class Stopped(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime(2025, month, day, tzinfo=UTC)

        monkeypatch.setattr(receipts, "datetime", Stopped)

    return set_to


@pytest.fixture
def contest(tmp_path, monkeypatch):
    """The working folder holds a two-phase kit. Gives a function that writes `id,label` with some labels right."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "contest.toml").write_text(CONTEST)
    task = load_task(kit("contest.toml", "kit", codabench=True)[1])

    def write(name, right, phase="final"):
        (dataset,) = task.in_phase(task.phase(phase)).sets
        classes, gold = dataset.info.schema.classes, dataset.test
        labels = [classes[(label + (at >= right)) % 3] for at, label in enumerate(gold.labels[:, 0])]
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"id": gold.items.ids, "label": labels}).to_csv(path, index=False)
        return path

    return write
