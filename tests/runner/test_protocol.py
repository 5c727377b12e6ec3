import gc
import json
from dataclasses import replace

import numpy as np
import pytest
import tiny

import harness
from harness import cache
from harness.nn.calibration import Calibration, tempered
from harness.plugin import tiny_tasks
from harness.plugin.history import History
from harness.plugin.registry import listed
from harness.results.submission import load
from harness.runner.profiles import RECIPE_LIMITS
from harness.scoring.dev_loss import best_temperature
from harness.scoring.metrics import measure


def lewidi_task(folder, scramble):
    """A small task in LeWiDi's layout. Scrambled, its test items differ in all but their texts and annotators."""
    folder.mkdir()
    dataset, rng = tiny_tasks.dataset("binary"), np.random.default_rng(1)
    for name, split in (("train", dataset.train), ("dev", dataset.dev), ("test", dataset.test)):
        records = {}
        for row, text in enumerate(split.items.texts):
            names, votes = split.items.annotators[row], split.votes.label[split.votes.item == row, 0]
            if scramble and name == "test":
                names = names + names[:1] * int(rng.integers(3))
                votes = rng.integers(2, size=len(names))
            records[str(row + 1)] = {
                "text": f"{text} {name}",
                "annotators": ",".join(names),
                "annotations": ",".join(map(str, votes)),
                "number of annotations": len(votes),
                "hard_label": str(round(votes.mean())),
                "soft_label": {"0": 1 - votes.mean(), "1": votes.mean()},
                "other_info": {"other annotations": votes.tolist()},
                "lang": "en",
                "split": name,
            }
        (folder / f"{name}.json").write_text(json.dumps(records))
    files = "".join(f'{name} = "{name}.json"\n' for name in ("train", "dev", "test"))
    head = 'format = 1\nname = "mini"\nreader = "lewidi"\nclasses = ["0", "1"]\nlanguage = "en"\n'
    (folder / "mini.toml").write_text(f"{head}[files]\n{files}")
    return folder / "mini.toml"


def probabilities(result):
    (splits,) = load(result.submission).predictions.values()
    return np.concatenate([each.probabilities for split in splits.values() for each in split.seeds.values()])


@pytest.mark.parametrize("system", ["slant", "tmv", "mw-net"])
def test_scrambling_test_labels_and_unlisted_fields_changes_no_prediction(profiles, tmp_path, system):
    results, seen = [], []
    for scramble in (False, True):
        cache.clear()
        task = harness.load_task(lewidi_task(tmp_path / str(scramble), scramble))
        seen.append(task.sets[0].test_items.table.to_pylist())
        results.append(harness.run(system, task, profile=profiles["quick"], out=tmp_path))
    assert results[0].scores != results[1].scores
    assert seen[0] == seen[1]
    assert np.array_equal(*map(probabilities, results))


def test_nothing_that_a_system_holds_leads_to_test_labels_or_the_truth(profiles):
    run = tiny.experiment("mw-net", profiles["quick"], noise="flip:0.3")
    lab, dataset = run.lab(0, history=History(len(run.lab(0).data.train), True)), run.dataset
    secrets = [dataset, dataset.test, dataset.test.labels, dataset.train_truth, dataset.train, run.data(0)[1]]
    reached, waiting = set(), [lab]
    while waiting:
        each = waiting.pop()
        if id(each) not in reached and not isinstance(each, type | type(gc) | type(lewidi_task)):
            reached.add(id(each))
            waiting += gc.get_referents(each)
    assert id(lab.data.dev) in reached
    assert not reached & set(map(id, secrets))


def test_only_a_system_that_declares_it_gets_the_trusted_set(profiles):
    assert len(tiny.experiment("mw-net", profiles["quick"]).lab(0).data.trusted) > 0
    with pytest.raises(AttributeError, match="declares"):
        _ = tiny.experiment("cl", profiles["quick"]).lab(0).data.trusted


@pytest.mark.parametrize("system", ["mw-net", "co-meta"])
def test_meta_learners_take_no_gradient_from_dev(profiles, system):
    dataset = tiny_tasks.dataset("single")
    wrong_dev = replace(dataset, dev=replace(dataset.dev, soft=dataset.dev.soft[::-1], labels=dataset.dev.labels[::-1]))
    fits = [tiny.fitted(system, profiles["quick"], each, epochs=1, calibrate=False)[0] for each in (dataset, wrong_dev)]
    assert np.array_equal(*(fit.predict(dataset.test_items).probabilities for fit in fits))


def test_a_system_cannot_write_into_the_labels(profiles):
    with pytest.raises(ValueError, match="read-only"):
        tiny.experiment("prior", profiles["quick"]).lab(0).data.dev.soft[0] = 0


class Counted(harness.System):
    name = "counted"
    level = harness.param(1)
    fits = 0

    def fit(self, data, lab):
        Counted.fits += 1

    def predict(self, items):
        return np.full((len(items), 3), 1 / 3)


def test_each_part_of_a_fits_key_gives_a_miss(profiles, monkeypatch, tmp_path):
    def is_computed(dataset=None, seed=0, profile="quick", version=1, **options):
        before, run = Counted.fits, tiny.experiment(Counted, profiles[profile], dataset, **options)
        run.version = version
        run.fit(run.plan.defaults, seed, ["dev", "test"])
        return Counted.fits > before

    monkeypatch.setattr("harness.runner.plan.system_code", lambda _: "one")
    data = tiny_tasks.dataset("single")
    assert is_computed()
    assert not is_computed(data)
    other_texts = data.train.items.with_texts(data.train.items.texts[::-1])
    assert is_computed(replace(data, train=data.train.with_items(other_texts)))
    assert is_computed(replace(data, train=replace(data.train, labels=data.train.labels[::-1])))
    assert is_computed(replace(data, dev=replace(data.dev, soft=data.dev.soft[::-1])))
    assert is_computed(replace(data, test_items=data.test_items.with_texts(data.test_items.texts[::-1])))
    assert is_computed(version=2)
    assert is_computed(replace(data, info=replace(data.info, metric="accuracy")))
    assert is_computed(noise="flip:0.2")
    assert is_computed(noise="flip:0.2", dev="clean")
    assert is_computed(seed=1)
    assert is_computed(parameters={"level": 2})
    assert is_computed(profile="deep")
    for weights in (0, 1):
        assert is_computed(encoders=[tiny_tasks.write_model(tmp_path / "own", seed=weights)])
    monkeypatch.setenv("HARNESS_PRECISION", "bf16")
    assert is_computed()
    for name in ("plan.system_code", "experiment.engine_code", "experiment.versions"):
        monkeypatch.setattr(f"harness.runner.{name}", lambda *_: "two")
        assert is_computed()
    assert not is_computed()


def early(lab, scale):
    early.calls += 1
    return {"draw": lab.rng.random(2) * scale}


def test_a_stage_is_shared_until_its_arguments_change_and_a_hit_leaves_later_draws_alone(profiles):
    early.calls, run = 0, tiny.experiment("prior", profiles["quick"])
    draws = [(lab.stage(early, 1)["draw"].tolist(), lab.rng.random()) for lab in (run.lab(0), run.lab(0))]
    assert (early.calls, draws[0]) == (1, draws[1])
    run.lab(0).stage(early, 2)
    assert early.calls == 2
    with pytest.raises(TypeError, match="module-level"):
        run.lab(0).stage(lambda lab: {"hidden": run})


def test_calibration_recovers_a_known_temperature():
    gold = np.random.default_rng(0).dirichlet([1, 1, 1], (200, 2))
    overconfident = gold**3 / (gold**3).sum(-1, keepdims=True)
    assert best_temperature(overconfident, gold) == pytest.approx(3, abs=1e-3)
    assert tempered(overconfident, 3) == pytest.approx(gold)


def test_calibration_is_skipped_when_turned_off_and_on_noisy_dev(profiles):
    def temperature(calibrate=True, **options):
        data = tiny.experiment("prior", profiles["quick"], **options).lab(0).data
        return Calibration.fit(tempered(data.dev.soft + 0.1, 3), data, calibrate).temperature

    assert temperature(False) == temperature(noise="flip:0.3") == 1
    assert temperature() < 1
    assert temperature(noise="flip:0.3", dev="clean") < 1


@pytest.mark.parametrize("metric", ["manhattan", "wasserstein", "brier", "soft_ce"])
def test_the_temperature_serves_the_main_metric(profiles, metric):
    data = tiny.experiment("prior", profiles["quick"], tiny_tasks.dataset("ordinal", 200, 0.4)).lab(0).data
    data = replace(data, info=replace(data.info, metric=metric))
    on_dev = tempered(data.dev.soft + np.random.default_rng(0).random(data.dev.soft.shape), 1)

    def loss(calibration):
        return measure(metric, calibration.apply(on_dev), data.dev, data.schema)

    assert loss(Calibration.fit(on_dev, data)) <= min(loss(Calibration(t)) for t in np.geomspace(0.05, 50, 200)) + 1e-4


def test_every_built_in_system_tunes_the_same_recipe(profiles):
    spaces = [tiny.experiment(each.name, profiles["quick"]).plan for each in listed()]
    recipes = {frozenset(plan.space.keys() & RECIPE_LIMITS) for plan in spaces if "epochs" in plan.parameters}
    assert len(recipes) == 1
    assert "lambda_u" in tiny.experiment("slant", profiles["quick"]).plan.space
