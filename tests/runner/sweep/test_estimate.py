import pytest

from harness.plugin.registry import BUILT_IN, listed
from harness.runner.sweep import time_estimate
from harness.runner.sweep.cells import cells
from harness.runner.sweep.grid import runs
from harness.toml_files import read_toml


@pytest.fixture
def estimates(monkeypatch):
    """Of each cell of a sweep on demo, without the time to start."""
    monkeypatch.setattr(time_estimate, "operations_a_second", lambda hardware: 1e11)
    monkeypatch.setattr(time_estimate, "START_SECONDS", 0)

    def estimate(**options):
        computed, grid = set(), runs(None, {"tasks": "demo"} | options)
        return [time_estimate.rough_seconds(cell, computed) for cell in cells(grid, download=False)]

    return estimate


def test_encoding_and_augmentation_are_each_counted_for_the_first_cell_that_needs_them(estimates):
    encoding, augmenting, plain, slant = estimates(systems=["soft-labels", "slant"], noise=["flip:0.2", "flip:0.4"])
    assert encoding > plain
    assert augmenting > slant > plain


def test_training_grows_with_the_seeds_the_method_and_the_profile(estimates):
    def training(system="soft-labels", **options):
        return estimates(systems=system, noise=["flip:0.2", "flip:0.4"], trials=0, **{"seeds": 1} | options)[1]

    assert training(seeds=4) == pytest.approx(4 * training())
    assert training("dividemix") > 2 * training()
    assert training(profile="paper") > training(profile="deep") > training()


def test_the_time_of_a_model_of_its_own_is_unknown(estimates):
    assert estimates(systems="prompted") == [None]


def test_every_method_has_its_work_measured():
    unmeasured = {each.name for each in listed() if each.origin == BUILT_IN} - read_toml(time_estimate.WORK, "").keys()
    assert unmeasured == {"soft-labels", "trusted-only", "prompted"}, "Run python benchmarks/estimate.py --measure."
