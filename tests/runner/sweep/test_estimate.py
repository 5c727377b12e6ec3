import pytest
import torch

from harness.nn.hardware import Hardware, has_eight_bits
from harness.plugin.registry import BUILT_IN, listed
from harness.runner.sweep import machine_speed, time_estimate
from harness.runner.sweep.cells import cells
from harness.runner.sweep.grid import runs
from harness.toml_files import read_toml


@pytest.fixture
def estimates(monkeypatch):
    """Of each cell of a sweep on demo, without the time to start."""
    monkeypatch.setattr(time_estimate, "token_seconds", lambda hardware: 1e-4)
    monkeypatch.setattr(time_estimate, "item_seconds", lambda hardware: 5e-5)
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


@pytest.mark.parametrize("precision", ["fp32", "bf16", *["int8"] * has_eight_bits()])
def test_timing_the_machine_leaves_the_callers_random_state_and_threads(precision, monkeypatch):
    monkeypatch.setattr(machine_speed, "PROBE_SECONDS", 0)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        for probe in (machine_speed.token_seconds, machine_speed.item_seconds):
            assert probe.__wrapped__(Hardware("cpu", precision)) > 0
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()
