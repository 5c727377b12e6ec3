import json

import numpy as np
import pytest
import tiny
from sklearn.metrics import matthews_corrcoef

import harness
from harness import HarnessError
from harness.data.noise import parse_noise
from harness.data.protocol import prepare
from harness.plugin import tiny_tasks
from harness.scoring import metrics
from harness.scoring.own_metric import metric_name


def lower(function, is_better=True):
    function.lower_is_better = is_better
    return function


def test_the_noise_template_is_redrawn_for_each_seed_on_a_board_named_by_its_source(tmp_path):
    path = harness.new("noise", "haste", out=tmp_path)
    first = harness.run("prior", "demo", noise=f"{path}:0.3", out=tmp_path)
    changed = [seed.noise_changed for seed in first.manifest.sets["demo"].seeds]
    assert (len(set(changed)) > 1, np.mean(changed)) == (True, pytest.approx(0.3, abs=0.05))
    assert "haste-" in first.submission.parent.name
    path.write_text(path.read_text().replace("lengths + 1", "lengths + 9"))
    assert harness.run("prior", "demo", noise=f"{path}:0.3", out=tmp_path).submission.parent != first.submission.parent


@pytest.mark.parametrize("kind", ["single", "multi"])
def test_a_function_moves_labels_and_votes_together(kind):
    def to_first(split, rate, rng):
        return np.where(rng.random(split.labels.shape) < rate, 0, split.labels)

    train = prepare(tiny_tasks.dataset(kind), parse_noise((to_first, 1.0))).data.train
    assert not train.labels.any()
    assert train.soft == pytest.approx(train.votes.tally(len(train), train.soft.shape[-1]) / 3)


def test_a_functions_name_follows_the_values_that_it_uses():
    def made(step):
        return lambda split, rate, rng: (split.labels + step) % 3

    assert parse_noise((made(1), 0.2)) == parse_noise((made(1), 0.2)) != parse_noise((made(2), 0.2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "missing.py:0.3"}, "harness new noise"),
        ({"noise": "mine.py"}, "Give your own noise a rate"),
        ({"noise": (lambda split, rate, rng: split.labels + 3, 0.3)}, "class numbers below 3"),
        ({"noise": (lambda split, rate, rng: 1 / 0, 0.3)}, r"ZeroDivisionError.*test_own_parts\.py, line"),
        ({"metric": lambda probabilities, gold: 1}, "lower_is_better"),
        ({"metric": lower(lambda probabilities, gold: np.nan)}, "one finite number"),
        ({"metric": lower(lambda probabilities, gold: probabilities)}, "one for each of 90 items"),
    ],
)
def test_a_fault_in_ones_own_part_is_named(options, message):
    with pytest.raises(HarnessError, match=message):
        harness.run("prior", "demo", split="dev", **options)


def test_an_own_metric_tunes_and_ranks_and_a_rebuild_runs_it_only_when_it_is_named(profiles, tmp_path):
    path, ran = harness.new("metric", "hellinger", out=tmp_path), tmp_path / "ran"
    path.write_text(f"{path.read_text()}\nopen({str(ran)!r}, 'w').close()\n")
    result = harness.run("soft-labels", "demo", profiles["quick"], metric=path, out=tmp_path)
    name, record = result.ranking.tables[0].metric, result.manifest.sets["demo"]
    assert (name[:-7], next(iter(result.scores["demo"]))) == ("hellinger", name)
    assert all(trial.dev_loss == trial.dev_score for trial in record.trials)
    ran.unlink()
    unnamed = tiny.command("leaderboard", "--check", cwd=tmp_path)
    assert (unnamed.returncode, "Name its file with --metric" in unnamed.stderr) == (3, True)
    manifest = json.loads(before := (result.submission / "manifest.json").read_text())
    manifest["setting"]["metric"] = "hellinger.py"
    (result.submission / "manifest.json").write_text(json.dumps(manifest))
    assert (tiny.command("leaderboard", "--check", cwd=tmp_path).returncode, ran.exists()) == (1, False)
    (result.submission / "manifest.json").write_text(before)
    assert tiny.command("leaderboard", "--check", "--metric", path, cwd=tmp_path).returncode == 0


def test_a_metric_that_is_one_number_gets_the_standard_error_of_its_bootstrap():
    dataset, rng = tiny_tasks.dataset("binary", 600), np.random.default_rng(0)
    gold = dataset.test
    prediction = harness.Prediction(np.where(rng.random((len(gold), 1, 1)) < 0.25, 1 - gold.hard, gold.hard))
    said, given = prediction.hard_labels[:, 0], gold.labels[:, 0]
    name = metric_name(lower(lambda p, gold: np.corrcoef(gold.labels[:, 0], p.argmax(-1)[:, 0])[0, 1], False))
    values = metrics.per_item(name, prediction, gold, dataset.info.schema)
    resampled = [np.corrcoef(given[at], said[at])[0, 1] for at in rng.integers(len(gold), size=(2000, len(gold)))]
    assert values.mean() == pytest.approx(matthews_corrcoef(given, said))
    assert values.std(ddof=1) / len(gold) ** 0.5 == pytest.approx(np.std(resampled), rel=0.2)
