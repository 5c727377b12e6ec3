from dataclasses import replace

import numpy as np
import pytest

from harness.data.loading import load_task
from harness.data.protocol import prepare
from harness.errors import HarnessError


@pytest.fixture(scope="module")
def demo():
    return load_task("demo").sets[0]


def test_the_trusted_set_is_true_stratified_and_set_aside(demo):
    prepared = prepare(demo, "flip:0.4")
    trusted, truth = prepared.data.trusted, dict(zip(demo.train.items.ids, demo.train_truth[:, 0], strict=True))
    assert trusted.labels[:, 0].tolist() == [truth[item] for item in trusted.items.ids]
    assert sorted(trusted.items.ids + prepared.data.train.items.ids) == sorted(truth)
    assert prepared.truth[:, 0].tolist() == [truth[item] for item in prepared.data.train.items.ids]
    assert np.bincount(trusted.labels[:, 0]) == pytest.approx(np.bincount(demo.train_truth[:, 0]) / 5, abs=1)


def test_items_and_their_encodings_are_shared_by_all_seeds_and_settings(demo):
    runs = [prepare(demo, noise, "noisy", seed).data for noise in (None, "flip:0.3", "spammer:0.5") for seed in (0, 1)]
    assert len({(tuple(run.train.items.ids), tuple(run.trusted.items.ids)) for run in runs}) == 1
    assert all(split.items.root[0] is demo.train.items for run in runs for split in (run.train, run.trusted))


def test_the_draw_depends_on_the_seed_and_not_on_the_dev_rule(demo):
    clean = prepare(demo).data.train.labels
    first, same, other = (prepare(demo, "symmetric:0.5", *own) for own in [("noisy", 0), ("clean", 0), ("noisy", 1)])
    assert np.array_equal(first.data.train.labels, same.data.train.labels)
    assert not np.array_equal(first.data.train.labels, other.data.train.labels)
    assert first.changed == (first.data.train.labels != clean).mean()
    assert np.array_equal(prepare(demo).data.train.labels, clean)


def test_dev_is_noisy_unless_asked_clean(demo):
    noisy, clean = (prepare(demo, "asymmetric:1", rule).data for rule in ("noisy", "clean"))
    assert noisy.noisy_dev
    assert np.array_equal(noisy.dev.labels, (demo.dev.labels + 1) % 3)
    assert not clean.noisy_dev
    assert np.array_equal(clean.dev.labels, demo.dev_truth)
    assert not prepare(replace(demo, train_truth=None, dev_truth=None)).data.noisy_dev


def test_without_truth_the_most_agreed_on_items_stand_in_with_their_noisy_labels(demo):
    prepared = prepare(replace(demo, train_truth=None, dev_truth=None), "asymmetric:1")
    train, trusted = prepared.data.train, prepared.data.trusted
    at = trusted.items.root[1]
    assert np.array_equal(trusted.labels, train.labels[at])
    assert (train.soft[at].max(-1) == 1).mean() > 0.9 > 0.5 > (train.soft.max(-1) == 1).mean()
    assert np.array_equal(prepared.truth, demo.train.labels)


def test_with_single_votes_the_stand_in_avoids_wrong_labels(save):
    rows = [[f"{['apple', 'brick'][n % 2]} {n}", (n + (n % 7 == 0)) % 2] for n in range(400)]
    trusted = prepare(load_task(save([["text", "label"], *rows])).sets[0]).data.trusted
    assert set(trusted.labels[:, 0]) == {0, 1}
    assert trusted.labels[:, 0].tolist() == [int("brick" in text) for text in trusted.items.texts]


def test_class_noise_is_refused_on_multi_label_tasks(save):
    rows = [[f"text {n}", ["a", "b", "a,b"][n % 3]] for n in range(30)]
    (data,) = load_task(save([["text", "label"], *rows])).sets
    with pytest.raises(HarnessError, match="multi-label"):
        prepare(data, "symmetric:0.2")
    assert prepare(data, "votes:1,1").data.trusted.labels.any(0).all()
