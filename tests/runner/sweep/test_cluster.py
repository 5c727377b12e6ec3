import json
import os
import subprocess
import sys
import time
from unittest.mock import MagicMock

import pytest

import harness
from harness.runner.sweep.processes import Failure

PLUGIN = """
import os, pathlib, time
import harness
from neighbour import WEIGHT

class Slow(harness.NeuralSystem):
    name = "slow"

    def train(self, data, lab):
        signals = pathlib.Path({signals!r})
        if "NODE" in os.environ:
            assert os.environ["CUDA_VISIBLE_DEVICES"] == ""
            (signals / os.environ["NODE"]).write_text(__file__)
            while not (signals / "go").exists():
                time.sleep(0.1)
        return lab.fit(lab.encoders[0], data.train.items, data.train.soft * WEIGHT, self.recipe)
"""


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    """Two nodes on loopback, with one CPU and a cache of their own each."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # makes Ray listen on loopback alone
    cluster, nodes = pytest.importorskip("ray.cluster_utils").Cluster(), []
    for name in ("head", "second"):
        with monkeypatch.context() as patch:
            patch.setenv("NODE", name)
            patch.setenv("HARNESS_CACHE", str(tmp_path / f"{name}-cache"))
            options = {"node_ip_address": "127.0.0.1", "include_dashboard": False, "object_store_memory": 100 << 20}
            nodes.append(cluster.add_node(num_cpus=1, num_gpus=0, **options))
    yield cluster, nodes[1]
    cluster.shutdown()


def test_a_cluster_that_loses_a_node_gives_the_predictions_of_a_local_run(cluster, votes, profiles, tmp_path):
    (cluster, second), home, signals = cluster, tmp_path / "home", tmp_path / "signals"
    home.mkdir(), signals.mkdir()
    (home / "slow.py").write_text(PLUGIN.format(signals=str(signals)))
    (home / "neighbour.py").write_text("WEIGHT = 0.5\n")
    words = ["--systems", home / "slow.py", "--tasks", votes, "--noise", "none", "--noise", "flip:0.2", "--json"]
    words += ["--profile", profiles["quick"], "--ray", cluster.address, "--out", tmp_path / "ray"]
    with subprocess.Popen([sys.executable, "-m", "harness", "sweep", *words], stdout=subprocess.PIPE) as sweep:
        try:
            deadline = time.monotonic() + 240
            while set(os.listdir(signals)) != {"head", "second"}:  # noqa: PTH208
                assert sweep.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            assert not (signals / "second").read_text().startswith(str(home))
            hidden = votes.rename(tmp_path / "hidden")  # the cell that is sent again can read neither file
            home.rename(tmp_path / "away")
            cluster.remove_node(second, allow_graceful=False)
            (signals / "go").touch()
            output, _ = sweep.communicate(timeout=240)
        finally:
            sweep.kill()
    assert [cell["state"] for cell in json.loads(output)["cells"]] == ["done", "done"]
    hidden.rename(votes)
    for noise in (None, "flip:0.2"):
        here = harness.run(
            tmp_path / "away/slow.py", votes, profile=profiles["quick"], noise=noise, out=tmp_path / "here"
        )
        there = tmp_path / "ray" / here.submission.relative_to(tmp_path / "here")
        assert (there / "votes.parquet").read_bytes() == (here.submission / "votes.parquet").read_bytes()


def test_a_driver_without_a_gpu_may_ask_for_one_from_a_cluster_that_has_no_node_yet(votes, tmp_path, monkeypatch):
    ray, asked = MagicMock(), {"systems": "prior", "tasks": votes, "out": tmp_path, "device": "cuda", "ray": "there:1"}
    ray.nodes.return_value, ray.wait.side_effect = [], lambda running: (running, [])
    ray.get.return_value = Failure("it ran", "")
    monkeypatch.setitem(sys.modules, "ray", ray)
    assert harness.sweep(gpus=1, **asked)[0].reason.startswith("it ran")
    assert ray.remote.call_args.kwargs["num_gpus"] == 1
    assert ray.remote()().remote.call_args.args[0].device == "cuda"
    with pytest.raises(harness.HarnessError, match="Add --gpus 1"):
        harness.sweep(**asked)
