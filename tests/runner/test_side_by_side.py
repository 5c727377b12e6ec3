import os

import pytest
import tiny

import harness
from harness import cache
from harness.nn.hardware import Hardware
from harness.runner import side_by_side

PLUGIN = """
import os, pathlib, time
from harness.systems import slant

class Waiting(slant.SLaNT):
    name = "waiting"

    def train(self, data, lab):
        signals = pathlib.Path(os.environ["SIGNALS"])
        (signals / str(os.getpid())).touch()
        deadline = time.monotonic() + 120
        while len(list(signals.iterdir())) < int(os.environ["PROCESSES"]) and time.monotonic() < deadline:
            time.sleep(0.05)
        if os.environ["PROCESSES"] == "2" and os.getpid() != {parent}:
            {in_helper}
        return super().train(data, lab)
"""


@pytest.mark.parametrize("in_helper", ["pass", "os.abort()"])
def test_repeats_side_by_side_give_the_predictions_of_a_sequence_even_if_a_helper_dies(
    profiles, tmp_path, monkeypatch, in_helper
):
    monkeypatch.setattr(side_by_side, "START_AFTER", 0)
    (plugin := tmp_path / "waiting.py").write_text(PLUGIN.format(parent=os.getpid(), in_helper=in_helper))
    task, predictions = tiny.votes_file(tmp_path / "votes.csv"), []
    for processes in (1, 2):
        (signals := tmp_path / f"signals-{processes}").mkdir()
        monkeypatch.setenv("SIGNALS", str(signals))
        monkeypatch.setenv("PROCESSES", str(processes))
        monkeypatch.setattr(Hardware, "threads", processes)
        cache.clear()
        result = harness.run(plugin, task, profiles["quick"], noise="flip:0.3", seeds=3, out=tmp_path)
        assert (len(list(signals.iterdir())), result.cached) == (processes, False)
        predictions.append((result.submission / "votes.parquet").read_bytes())
    assert predictions[0] == predictions[1]
