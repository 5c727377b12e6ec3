"""Who is flagged, who has another perspective, and what the verdicts say, on simulated and on real crowds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from harness.auditing.annotators import CONTRARY, PERSPECTIVE, SPAM, TOO_FEW, panel_of
from harness.auditing.audited_set import load_whole
from harness.auditing.verdicts import DISAGREE, DOUBTED, WRONG, judge
from harness.data.noise import SPAMMER, add_noise

SIZE = 400
TRUTH = np.random.default_rng(0).integers(2, size=SIZE)


def careful(seed, labels=TRUTH, error=0.1):
    return labels ^ (np.random.default_rng(seed).random(SIZE) < error)


def crowd(**columns):
    return load_whole(pd.DataFrame(columns), {"columns": {"votes": list(columns)}})


def standings(whole):
    panel = panel_of(whole.split)
    return {name: standing for name, standing in zip(panel.names, panel.standing, strict=True) if standing}


def test_agreement_kappa_and_bias_of_two_people_are_the_usual_ones():
    a, b = careful(1), careful(2) & careful(3)
    panel = panel_of(crowd(a=a, b=b).split)
    assert panel.agreement == pytest.approx([(a == b).mean()] * 2)
    assert panel.kappa == pytest.approx([cohen_kappa_score(a, b)] * 2)
    assert panel.bias[:, 0, 1] == pytest.approx([a.mean() - b.mean(), b.mean() - a.mean()])


def test_only_those_near_chance_with_enough_votes_are_flagged():
    whole = crowd(
        **{f"good{n}": careful(n) for n in range(1, 7)},
        sloppy=careful(7, error=0.3),
        coin=careful(8, error=0.5),
        always=np.ones(SIZE, int),
        swapped=1 - careful(9),
        newcomer=np.where(np.arange(SIZE) < 12, careful(10, error=0.5), np.nan),
    )
    assert standings(whole) == {"coin": SPAM, "always": SPAM, "swapped": CONTRARY, "newcomer": TOO_FEW}


def test_a_consistent_minority_is_a_perspective_even_at_chance_with_the_rest():
    view = careful(20, error=0.5)
    whole = crowd(**{f"many{n}": careful(n) for n in range(1, 9)}, x=careful(11, view), y=careful(12, view))
    assert standings(whole) == {"x": PERSPECTIVE, "y": PERSPECTIVE}


def test_differences_in_care_alone_make_no_groups():
    whole = crowd(**{f"p{n}": careful(n, error=error) for n, error in enumerate([0.02] * 3 + [0.25] * 3, 1)})
    assert standings(whole) == {}


def test_a_majority_of_spammers_is_probably_wrong_and_a_split_among_the_trusted_is_disagreement():
    columns = {f"good{n}": careful(n, error=0.05) for n in range(1, 5)}
    columns |= {f"coin{n}": careful(n, error=0.5) for n in range(5, 10)}
    for at, votes in enumerate([[0, 0, 0, 0, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 1, 1, 0, 0], [1] * 9]):
        for column, vote in zip(columns.values(), votes, strict=True):
            column[at] = vote
    found = judge(crowd(**columns), "majority", None)
    assert found.verdict[:3].tolist() == [WRONG, DISAGREE, ""]
    assert (found.labels[0, 0], found.suggested[0, 0]) == (1, 0)
    assert judge(crowd(**columns), None, None).labels[0, 0] == 0


@pytest.mark.parametrize("aggregate", ["tmv", "dawid-skene", "mace", "crowdlab"])
def test_each_aggregate_beats_the_majority_among_spammers(aggregate):
    columns = {f"{kind}{n}": careful(n, error=0.5 if kind == "z" else 0.08) for n, kind in enumerate("zazazaz", 1)}
    frame = pd.DataFrame(columns).map(["no", "yes"].__getitem__).assign(text=[f"text {n}" for n in range(SIZE)])
    whole = load_whole(frame, {"columns": {"votes": list(columns)}})
    hints = 0.3 + 0.4 * np.eye(2)[careful(30, error=0.3), None]
    right = {
        name: (judge(whole, name, lambda _: hints).labels[:, 0] == TRUTH).mean() for name in ("majority", aggregate)
    }
    assert right[aggregate] > right["majority"] + 0.03


def single_labels(given, probabilities):
    whole = load_whole(pd.DataFrame({"text": [f"text {n}" for n in range(len(given))], "label": given}))
    return judge(whole, None, lambda _: np.stack([1 - probabilities, probabilities], -1)[:, None])


def test_one_sided_noise_is_measured_and_only_its_side_is_suspected():
    rng = np.random.default_rng(0)
    chance = 1 / (1 + np.exp(-4 * rng.normal(size=4000)))
    truth = rng.random(4000) < chance
    given = truth & (rng.random(4000) > 0.3)
    found = single_labels(given * 1, 0.7 * chance)
    assert found.noise[0] == pytest.approx(np.array([[1, 0], [0.3, 0.7]]), abs=0.05)
    assert not given[found.verdict == WRONG].any()
    assert (given != truth)[found.verdict == WRONG].mean() > 0.7  # against 0.15 of all labels


def test_a_label_against_the_model_on_an_ambiguous_text_is_only_doubted():
    chance = np.r_[0.4, np.linspace(0.01, 0.99, 399)]
    found = single_labels(np.r_[1, chance[1:] > 0.5], chance)
    assert found.verdict.tolist() == [DOUBTED] + [""] * 399
    assert (found.suspicion.argmax(), found.predicted[0, 0]) == (0, 0)


def test_a_model_that_knows_nothing_calls_no_label_wrong():
    rng = np.random.default_rng(0)
    found = single_labels((rng.random(2000) < 0.1) * 1, rng.beta(2, 18, 2000))
    assert not (found.verdict == WRONG).any()
    assert found.unlearnt.all()


@pytest.mark.parametrize(
    ("name", "groups"),
    [("hs-brexit", [["Ann1", "Ann2", "Ann3"], ["Ann4", "Ann5", "Ann6"]]), ("armis", [["Ann1"], ["Ann2"], ["Ann3"]])],
)
def test_nobody_on_a_panel_of_perspectives_is_flagged_or_silenced(real_data, name, groups):
    whole = load_whole(f"lewidi/{name}")
    found, votes = judge(whole, None, None), whole.split.votes
    assert not np.isin(found.panel.standing, [SPAM, CONTRARY, TOO_FEW]).any()
    members = [np.isin(votes.names, group) for group in groups]
    views = np.array([votes.tally(len(whole.split), 2, own[votes.annotator] * 1.0).argmax(-1)[:, 0] for own in members])
    apart, weights = np.ptp(views, axis=0) > 0, found.panel.graph.trust()
    for own, view in zip(members, views, strict=True):
        assert weights[own].sum() / weights.sum() > 0.8 / len(groups)
        assert (view == found.labels[:, 0])[apart].mean() > 0.25
    assert set(found.verdict[apart]) == {DISAGREE}
    if name == "hs-brexit":
        assert [len(set(found.panel.group[own])) for own in members] == [1, 1]
        assert (found.panel.standing == PERSPECTIVE).sum() == 3


def test_a_planted_spammer_ranks_last_on_md_agreement(real_data):
    whole = load_whole("lewidi/md-agreement")
    for seed in range(5):
        panel = panel_of(add_noise(whole.split, "spammer:0.05", whole.info.schema, np.random.default_rng(seed)))
        assert (panel.names[panel.trust.argmin()], panel.standing[-1]) == (SPAMMER, SPAM)


def test_the_default_consensus_reaches_92_percent_on_rte(samples):
    whole = load_whole(samples / "crowd/rte.standardized.tsv")
    assert (judge(whole, None, None).labels == whole.truth).mean() >= 0.92
