import pytest

from harness.runner.sweep import time_estimate
from harness.runner.sweep.cells import cells
from harness.runner.sweep.grid import runs


def test_encoding_and_augmentation_are_each_counted_for_the_first_cell_that_needs_them(monkeypatch):
    monkeypatch.setattr(time_estimate, "operations_a_second", lambda hardware: 1e11)
    grid = runs(None, {"systems": ["soft-labels", "slant"], "tasks": "demo", "noise": ["flip:0.2", "flip:0.4"]})
    encoded, seconds = set(), {"soft-labels": [], "slant": []}
    for cell in cells(grid, download=False):
        seconds[cell.options.system].append(time_estimate.rough_seconds(cell, encoded))
    (encoding, plain), (augmenting, slant) = seconds.values()
    assert encoding > plain
    assert augmenting > slant == pytest.approx(plain)
