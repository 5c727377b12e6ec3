"""Each method's equations, against numbers worked out by hand or by a peer library."""

import math

import numpy as np
import pytest
import tiny
import torch

from harness import Items
from harness.plugin import tiny_tasks
from harness.systems import cl, co_meta, dividemix, mw_net, slant, umuteam
from harness.systems.umuteam.text import clean, linguistic_features

LOGITS = torch.tensor([[[0.2, 0.8]], [[0.5, 0.5]], [[0.9, 0.1]]]).log()
TARGETS = torch.tensor([[[0.0, 1.0]], [[0.75, 0.25]], [[1.0, 0.0]]])
SECOND = torch.tensor([[False], [True], [False]])
CLEAN_LOSS = -(math.log(0.8) + math.log(0.9)) / 2


def test_slant_flags_the_off_diagonal_of_the_confident_joint():
    # The thresholds are each class's mean self-confidence, .6 and .7. The second item is unsure of both.
    first = np.array([0.9, 0.45, 0.25, 0.8, 0.1, 0.1, 0.7])
    labels = np.array([0, 0, 0, 0, 1, 1, 1])[:, None]
    noisy = slant.identify_noisy(np.stack([first, 1 - first], -1)[:, None], labels)
    assert np.flatnonzero(noisy).tolist() == [2, 6]


def test_slant_blends_by_label_confidence_and_sums_its_two_losses():
    blended = slant.co_relabel(np.array([[[1.0, 0.0]]]), np.array([[[0.1, 0.9]]]), np.array([[0.2]]))
    assert blended.ravel() == pytest.approx([0.28, 0.72])
    assert slant.total_loss(LOGITS, TARGETS, SECOND, 1 / 3, 25).item() == pytest.approx(CLEAN_LOSS + 25 * 2 * 0.25**2)


def test_slants_second_early_stop_fixes_the_output_layer(profiles, monkeypatch):
    lab, snapshots = tiny.experiment("slant", profiles["quick"]).lab(0), []
    train = lab.train

    def watched(model, *arguments, **options):
        train(model, *arguments, **options)
        snapshots.append([model.head.hidden.weight.clone(), model.head.output.weight.clone()])

    monkeypatch.setattr(lab, "train", watched)
    slant.early_stop(lab.encoders[0], lab.data.train, 0.5, lab)
    assert [torch.equal(*pair) for pair in zip(*snapshots, strict=True)] == [False, True]


def test_each_of_slants_ablations_changes_the_result(profiles):
    dataset, results = tiny_tasks.dataset("single", 120, error=0.6), set()
    for ablation in ({}, *({name: False} for name in ("augmentation", "ensemble", "label_confidence", "mixup"))):
        system, _ = tiny.fitted("slant", profiles["quick"], dataset, **ablation)
        results.add(system.predict(dataset.test_items).probabilities.tobytes())
    assert len(results) == 5


def test_confident_learning_drops_and_weighs_as_cleanlabs_own_classifier():
    from cleanlab.classification import CleanLearning
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    labels = np.where(rng.random(300) < 0.3, (truth + 1) % 3, truth)
    probabilities = rng.dirichlet([1, 1, 1], 300) * 0.6 + np.eye(3)[truth] * 0.4
    peer = CleanLearning(LogisticRegression(), find_label_issues_kwargs={"n_jobs": 1})
    found = peer.fit(probabilities, labels, pred_probs=probabilities).label_issues_df
    issues, weights = cl.prune(labels, probabilities, "prune_by_noise_rate")
    assert issues.tolist() == found["is_label_issue"].tolist()
    assert weights * ~issues == pytest.approx(found["sample_weight"].to_numpy(), rel=1e-5)


def test_dividemix_refines_guesses_and_sums_its_three_losses():
    own, other = torch.tensor([[[0.4, 0.6]]] * 2), torch.tensor([[[0.2, 0.8]]] * 2)
    w = torch.tensor([[0.75], [0.25]])
    refined = dividemix.refine(torch.tensor([[[1.0, 0.0]]] * 2), w, w > 0.5, own, other)
    assert refined.ravel().tolist() == pytest.approx([0.85, 0.15, 0.3, 0.7])
    divergence = 0.9 * math.log(0.9 / (1.6 / 3)) + 0.1 * math.log(0.1 / (1.4 / 3))
    loss = dividemix.mixmatch_loss(LOGITS, TARGETS, ~SECOND, 25, torch.tensor([[0.9, 0.1]]))
    assert loss.item() == pytest.approx(CLEAN_LOSS + 25 * 0.25**2 + divergence)


def test_dividemixs_penalty_subtracts_the_entropy():
    entropy = -(0.2 * math.log(0.2) + 0.8 * math.log(0.8))
    assert dividemix.warm_up_loss(LOGITS[:1], TARGETS[:1], True).item() == pytest.approx(-math.log(0.8) - entropy)


def test_dividemixs_mixture_gives_the_low_losses_to_the_clean_part():
    rng = np.random.default_rng(0)
    clean = dividemix.lower_component(np.append(rng.normal(3, 0.3, 30), rng.normal(0.4, 0.1, 70)))
    assert clean.round().tolist() == [0] * 30 + [1] * 70


def test_mw_nets_loss_is_the_mean_under_normalised_weights():
    system = mw_net.MWNet()
    system.weigher = lambda losses: (losses < 0.5).float() * 0.3
    assert system.weighted(LOGITS, TARGETS).item() == pytest.approx(CLEAN_LOSS)


def test_mw_net_flags_a_low_weight_only_where_the_loss_is_high():
    losses, falling = np.array([[0.1], [0.2], [1.0], [3.0]]), np.array([[1.4], [1.2], [1.1], [0.3]])
    assert mw_net.findings(losses, falling).flagged.ravel().tolist() == [False, False, False, True]
    rising = mw_net.findings(losses, falling[::-1])
    assert not rising.flagged.any()
    assert rising.counts["high_loss_weight"] == pytest.approx(2.6 / 1.4)


def test_co_metas_corrector_starts_as_the_softened_given_label():
    corrected = co_meta.Corrector(4, (1, 3), math.log(8))(torch.randn(2, 4), torch.tensor([[2], [0]]))
    assert corrected.ravel().tolist() == pytest.approx([0.1, 0.1, 0.8, 0.8, 0.1, 0.1])


def test_umuteams_combinations():
    members = np.array([[0.95, 0.05], [0.4, 0.6], [0.3, 0.7]])[:, None, None]
    assert umuteam.mean(members).ravel() == pytest.approx([0.55, 0.45])
    assert umuteam.highest(members).ravel() == pytest.approx([0.95 / 1.65, 0.7 / 1.65])
    assert umuteam.mode(members).ravel() == pytest.approx([1.275 / 3.5, 2.225 / 3.5])


def test_umuteam_strips_links_hashtags_and_mentions_and_counts_them_as_features():
    text = "@ann WOW, sooo good!! 😀 #vote https://a.example/x?y <user>"
    assert clean(text) == "WOW, sooo good!! 😀"
    assert clean("write  to a@b.example about C#") == "write  to a@b.example about C#"
    counts = np.expm1(linguistic_features(Items.of([text, ""]))[:, 2:9])
    assert counts.round().tolist() == [[1, 2, 1, 1, 1, 2, 1], [0] * 7]


@pytest.mark.parametrize("combination", umuteam.COMBINATIONS)
def test_umuteam_combines_in_the_way_asked_with_its_linguistic_member(profiles, combination):
    dataset = tiny_tasks.dataset("binary", 160)
    system, _ = tiny.fitted("umuteam", profiles["quick"], dataset, combination=combination, linguistic=True)
    assert system.findings.counts == {f"combined_by_{combination}": 1}
    assert (system.predict(dataset.test_items).hard_labels == dataset.test.labels).mean() > 0.8


def test_umuteam_learns_from_the_other_sets_when_merged(profiles):
    dataset, other = tiny_tasks.dataset("binary", 4), tiny_tasks.dataset("binary", 200)
    run = tiny.experiment("umuteam", profiles["quick"], dataset, parameters={"merged": True})
    run.others = [other]
    lab, system = run.lab(0), run.plan.system(**run.plan.defaults)
    system.fit(lab.data, lab)
    assert run.plan.uses == ("suite",)
    assert (system.predict(other.test_items).hard_labels == other.test.labels).mean() > 0.8
