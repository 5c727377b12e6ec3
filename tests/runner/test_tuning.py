import math

import optuna
import pytest

from harness import param
from harness.errors import Diverged
from harness.files import cache_folder
from harness.runner.tuning import RANDOM_START, tune

SPACE = {"x": param(0.9, 0.0, 1.0), "kind": param("a", choices=("a", "b"))}


def objective(values, report):
    score = (values["x"] - 0.3) ** 2
    report(1, score)
    return score, -score


def tried(name, function=objective, trials=12, seed=0):
    records = tune(name * 32, "study", SPACE, function, trials, seed)
    return [(record["number"], record["parameters"], record["state"], record["dev_loss"]) for record in records]


def test_trial_zero_is_the_defaults_poor_trials_are_pruned_and_tpe_homes_in():
    trials = tried("a", trials=30)
    assert trials[0] == (0, {"x": 0.9, "kind": "a"}, "complete", pytest.approx(0.36))
    assert {trial[2] for trial in trials} == {"complete", "pruned"}
    distances = [abs(trial[1]["x"] - 0.3) for trial in trials[RANDOM_START:]]
    assert sum(distances) / len(distances) < 0.2  # random draws would give 0.29


@pytest.mark.parametrize("stop", [0, 2, 7])
def test_an_interrupted_study_goes_on_to_the_same_trials(stop):
    calls = []

    def interrupted(values, report):
        calls.append(values)
        try:
            return objective(values, report)
        finally:
            if len(calls) == stop + 1:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tried("b", interrupted)
    with (cache_folder("studies") / ("b" * 32) / "journal.log").open("a") as journal:
        journal.write('{"op_code":4,"wor')
    calls.append(None)
    assert tried("b", interrupted) == tried("c")
    assert len(calls) == 2 + 12


def test_a_trial_that_diverges_fails_alone():
    def fragile(values, report):
        if values["kind"] == "b":
            raise Diverged("NaN")
        return values["x"], 0

    trials = tried("d", fragile)
    assert {(trial[1]["kind"], trial[2]) for trial in trials} == {("a", "complete"), ("b", "failed")}
    assert len(trials) == 12
    assert all(trial[3] is None or math.isfinite(trial[3]) for trial in trials)


def test_optunas_own_tools_can_open_a_study():
    tried("e", trials=3)
    backend = optuna.storages.journal.JournalFileBackend(str(cache_folder("studies") / ("e" * 32) / "journal.log"))
    assert len(optuna.load_study(study_name="study", storage=optuna.storages.JournalStorage(backend)).trials) == 3


def test_each_seed_has_a_study_of_its_own_and_systems_share_its_random_recipes():
    assert tried("f")[1] != tried("g", seed=1)[1]
    rate = {"learning_rate": param(0.1, 0.01, 1.0)}
    studies = [
        tune(name * 32, "study", space, lambda *_: (0, 0), RANDOM_START, 3)
        for name, space in (("h", rate), ("i", SPACE | rate))
    ]
    alone, beside = ([trial["parameters"]["learning_rate"] for trial in study] for study in studies)
    assert alone == beside
    assert len(set(alone)) == RANDOM_START
