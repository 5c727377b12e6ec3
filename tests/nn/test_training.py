import numpy as np
import pytest
import tiny
import torch

from harness import Items, Recipe, supervised
from harness.errors import Diverged
from harness.nn import training
from harness.nn.classifier import Network
from harness.nn.hardware import Hardware
from harness.plugin import tiny_tasks

RECIPE = Recipe(epochs=8, batch_size=16, learning_rate=0.01, weight_decay=0.1, warmup=0.25, dropout=0.0)


@pytest.fixture
def lab(profiles):
    return tiny.experiment("soft-labels", profiles["quick"]).lab(0)


def test_steps_equal_torchs_adamw_under_transformers_linear_schedule():
    from transformers import get_linear_schedule_with_warmup

    ours, theirs = torch.nn.Linear(3, 1, bias=False), torch.nn.Linear(3, 1, bias=False)
    theirs.load_state_dict(ours.state_dict())
    optimiser, adam = (
        training.Optimiser(ours, RECIPE, clip=False),
        torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.1),
    )
    schedule = get_linear_schedule_with_warmup(adam, 2, 9)
    adam.step()
    for step in range(8):
        schedule.step()  # its first rate is 0; ours wastes no step on that
        optimiser.step(ours(torch.arange(3.0)).square().sum(), step, 8)
        adam.zero_grad()
        theirs(torch.arange(3.0)).square().sum().backward()
        adam.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_updates_too_small_for_bf16_add_up_in_the_masters():
    layer = torch.nn.Linear(1, 1, bias=False).bfloat16()
    layer.weight.data.fill_(1)
    optimiser = training.Optimiser(layer, Recipe(1, 1, 1e-3, 0, 0, 0), clip=False)
    for step in range(100):
        optimiser.step(layer.weight.sum(), step, 100)
    assert layer.weight.item() == pytest.approx(1 - 1e-3 * 101 / 2, abs=4e-3)


def test_the_best_epoch_is_kept(lab):
    model, train, seen = lab.classifier(lab.encoders[0], RECIPE), lab.data.train, []

    def judge(epoch):
        seen.append(model.probabilities(train.items))
        return abs(epoch - 1)

    training.train(model, [train.items], supervised(model, train.soft), RECIPE, 0, judge=judge)
    assert len(seen) == RECIPE.epochs
    assert np.array_equal(model.probabilities(train.items), seen[1])
    assert not np.array_equal(seen[1], seen[-1])


def test_an_epoch_shows_each_row_of_each_part_once_with_its_own_features(lab):
    model, parts, rows = lab.classifier(lab.encoders[0], RECIPE), [lab.data.train.items, lab.data.dev.items], []
    model.body.requires_grad_(False)
    features = np.concatenate([model.apply_to(part, model.features) for part in parts])

    def loss(batch):
        rows.extend(batch.rows)
        torch.testing.assert_close(model.features(batch), batch.take(features))
        return model(batch).sum()

    training.train(model, parts, loss, RECIPE.shortened(0), 0)
    assert sorted(rows) == list(range(len(features)))


def test_batches_hold_texts_of_like_length_and_differ_from_epoch_to_epoch():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 100, 1000)
    first, second = (training.batches_of(lengths, 32, rng) for _ in range(2))
    assert sorted(np.concatenate(first)) == list(range(1000))
    assert sum(len(rows) * lengths[rows].max() for rows in first) < 1.25 * lengths.sum()  # random ones pad to twice
    assert not {tuple(rows) for rows in first} & {tuple(rows) for rows in second}


def test_the_hooks_run_around_each_epoch(lab):
    calls, train = [], lab.data.train
    hooks = {name: lambda epoch, name=name: calls.append((name, epoch)) for name in ("before_epoch", "after_epoch")}
    lab.fit(lab.encoders[0], train.items, train.soft, RECIPE.shortened(0.25), **hooks)
    assert calls == [("before_epoch", 0), ("after_epoch", 0), ("before_epoch", 1), ("after_epoch", 1)]


def test_dev_is_predicted_once_for_each_epoch_and_again_when_a_weight_changes(profiles, monkeypatch):
    passes, apply_to = [], Network.apply_to
    monkeypatch.setattr(Network, "apply_to", lambda *given, **more: passes.append(1) or apply_to(*given, **more))
    system, lab = tiny.fitted("soft-labels", profiles["paper"], epochs=2)
    system.predict(lab.data.dev.items)
    before = system.model.probabilities(lab.data.dev.items)
    assert len(passes) == 2
    for weight in system.model.head.output.parameters():
        weight.data = weight.data.flip(0)
    assert system.model.probabilities(lab.data.dev.items) == pytest.approx(before[..., ::-1], abs=1e-6)


def test_own_features_tell_apart_items_with_the_same_texts(lab):
    features = lab.features(lambda items: np.array([[float(each)] for each in items.ids]))
    for ids in (["1", "2"], ["3", "4"]):
        found = features.read(Items.of(["amber", "birch"], ids=ids), np.arange(2))
        assert found.values[:, 0].tolist() == [float(each) for each in ids]


def test_a_loss_that_is_not_finite_is_an_error(lab):
    model = lab.classifier(lab.encoders[0], RECIPE)
    with pytest.raises(Diverged, match="epoch 1"):
        lab.train(model, lab.data.train.items, lambda batch: model(batch).sum() / 0, RECIPE)


@pytest.mark.parametrize("precision", ["fp32", "bf16", tiny.INT8])
@pytest.mark.parametrize("profile", ["quick", "deep", "paper"])
def test_every_profile_learns_in_every_precision(profiles, monkeypatch, profile, precision):
    monkeypatch.setenv("HARNESS_PRECISION", precision)
    dataset = tiny_tasks.dataset("binary", 160)
    system, lab = tiny.fitted("soft-labels", profiles[profile], dataset, epochs=6)
    assert lab.equipment.hardware == Hardware("cpu", precision)
    assert (system.predict(dataset.test_items).hard_labels == dataset.test.labels).mean() > 0.8


@pytest.mark.parametrize("device", ["cuda", "mps"])
@pytest.mark.parametrize("system", ["slant", "dividemix", "mw-net", "co-meta"])
def test_an_accelerator_trains_too(profiles, system, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"there is no {device} device")
    run = tiny.experiment(system, profiles["paper"], tiny_tasks.dataset("binary", 160), device=device)
    assert run.fit(run.plan.defaults, 0, ["dev"]).facts["dev_score"] < np.log(2)
