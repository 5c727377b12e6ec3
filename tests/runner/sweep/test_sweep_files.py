import runpy
from pathlib import Path

import numpy as np
import pytest

from harness.data.labels import Prediction
from harness.plugin.registry import BUILT_IN, listed
from harness.runner.sweep import cells, grid

ROOT = Path(__file__).parents[3]
SYSTEMS, PUBLISHED_NOISES = sum(each.origin == BUILT_IN for each in listed()), 3 * 6 + 4
CELLS = {
    "quick": 4 * SYSTEMS + 6 * 13 + 2 + 4 * 2 + 4 + 1 + 5,
    "deep": 2 * 13,
    "whole": 6,
    "more": 10 * SYSTEMS + 2 * 2,
    "paper-slant": (6 + 4) * PUBLISHED_NOISES,
    "paper-tmv": 4 * 2 * 2,
    "paper-umuteam": 3 + 4 * 2,
}


@pytest.mark.parametrize("path", sorted((ROOT / "sweeps").glob("*.toml")), ids=lambda path: path.stem)
def test_a_sweep_file_names_real_systems_tasks_and_parameters(path):
    assert len(cells.cells(grid.runs(path, {}), download=False)) == CELLS[path.stem]


def test_the_findings_show_the_boards_as_they_stand():
    findings = runpy.run_path(str(ROOT / "sweeps" / "findings.py"))
    for path in findings["PAGES"]:
        assert findings["page"](path) == path.read_text("utf-8"), "Run python sweeps/findings.py."


def test_shrinking_rounds_a_multi_label_run_once_and_keeps_its_labels():
    rounded = runpy.run_path(str(ROOT / "sweeps" / "shrink.py"))["rounded"]
    probabilities = np.random.default_rng(0).dirichlet([1, 1], (100, 5))
    probabilities[0, :2] = [[0, 1], [0.49, 0.51]]
    before = Prediction(probabilities, probabilities.argmax(-1))
    after = rounded(before)
    assert 0.01 < abs(after.probabilities - probabilities).max() < 1 / 32
    assert np.array_equal(after.hard_labels, before.hard_labels)
    assert np.array_equal(rounded(after).probabilities, after.probabilities)
