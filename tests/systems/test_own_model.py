"""A system that runs a pretrained model of its own is marked, whether or not its author says so."""

from pathlib import Path

import pytest
import tiny

import harness
from harness.plugin import tiny_tasks

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGIN = """
import numpy as np, torch, transformers, harness

MODEL = transformers.AutoModel.from_pretrained({folder!r})

def embed(lab):
    return dict(state=MODEL(torch.tensor([[5, 6]])).last_hidden_state.detach().numpy())

class Mine(harness.NeuralSystem):
    name = "mine"

    def train(self, data, lab):
        {work}
        return lab.fit(lab.encoders[0], data.train.items, data.train.soft, self.recipe)
"""


@pytest.fixture
def run(profiles, tmp_path):
    folder, task = tiny_tasks.write_model(tmp_path / "own"), tiny.votes_file(tmp_path / "votes.csv", 30)

    def run(work, profile="quick", **parameters):
        (path := tmp_path / "mine.py").write_text(PLUGIN.format(folder=str(folder), work=work))
        options = {"trials": 0, "split": "dev", "parameters": {"epochs": 1} | parameters}
        return harness.run(path, task, profile=profiles[profile], **options)

    return run


def test_an_undeclared_model_is_marked_also_from_the_cache(run):
    results = [run("lab.stage(embed)"), run("lab.stage(embed)"), run("lab.stage(embed)", dropout=0.25)]
    assert [result.cached for result in results] == [False, True, False]
    assert [result.manifest.entry.uses for result in results] == [["own model"]] * 3


@pytest.mark.parametrize("profile", ["quick", "paper"])
def test_the_profiles_models_leave_no_mark(run, profile):
    work = "lab.adapted(lab.encoders[0], 1), lab.substituted(data.dev.items), lab.continued(data.dev.items)"
    assert run(work, profile).manifest.entry.uses == []


def test_a_model_from_the_lab_is_marked_and_recorded_and_must_be_pinned(run):
    manifest = run("lab.pretrained(MODEL.name_or_path)").manifest
    assert manifest.entry.uses == ["own model"]
    assert [len(each.revision) for each in manifest.sets["votes"].encoders if each.name == "own"] == [32]
    with pytest.raises(harness.HarnessError, match="ID@COMMIT"):
        run("lab.pretrained('owner/model@main')")


def test_the_trainer_example_conforms_offline_and_is_marked_without_its_line(profiles, tmp_path):
    pytest.importorskip("accelerate")
    states = {verdict.check: verdict.state for verdict in harness.check(EXAMPLES / "fine_tuning.py")}
    assert states.pop("multi task") == "declined"
    assert set(states.values()) == {"passed"}
    folder, source = tiny_tasks.write_model(tmp_path / "own"), (EXAMPLES / "fine_tuning.py").read_text("utf-8")
    by_itself = f"harness.Pretrained(lab.encoders[0].checkpoint.find({str(folder)!r}), None)"
    source = source.replace('uses = ("own model",)', "").replace("lab.pretrained(MODEL)", by_itself)
    (path := tmp_path / "silent.py").write_text(source, "utf-8")
    result = harness.run(path, tiny.votes_file(tmp_path / "v.csv"), profile=profiles["quick"], trials=0, out=tmp_path)
    assert result.manifest.entry.uses == ["own model"]
    assert "a model of its own" in result.board.read_text("utf-8")
