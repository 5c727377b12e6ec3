"""Who is flagged, who has another perspective, and what the verdicts say, on simulated and on real crowds."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from harness.auditing.annotators import CONTRARY, PERSPECTIVE, SPAM, TOO_FEW, panel_of
from harness.auditing.audited_set import load_whole
from harness.auditing.verdicts import DISAGREE, WRONG, judge
from harness.data.noise import SPAMMER, add_noise

SIZE = 400
TRUTH = np.random.default_rng(0).integers(2, size=SIZE)


def careful(seed, labels=TRUTH, error=0.1):
    return labels ^ (np.random.default_rng(seed).random(SIZE) < error)


def crowd(**columns):
    return load_whole(pd.DataFrame(columns), {"columns": {"votes": list(columns)}})


def standings(whole):
    panel = panel_of(whole.split, whole.info.schema)
    return {name: standing for name, standing in zip(panel.names, panel.standing, strict=True) if standing}


def test_agreement_kappa_and_bias_of_two_people_are_the_usual_ones():
    a, b = careful(1), careful(2) & careful(3)
    panel = judge(crowd(a=a, b=b), None, None).panel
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
    panel = panel_of(whole.split, whole.info.schema)
    evidence = dict(zip(panel.names, panel.evidence, strict=True))
    assert evidence["always"] == "answered 1 on all 400"
    assert re.fullmatch(
        r"agreed with the others on (4[6-9]|5[0-4])% of 400 votes, where chance gives (49|50|51)%", evidence["coin"]
    )
    assert {name for name, why in evidence.items() if why} == {"always", "coin", "swapped"}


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
        noisy = add_noise(whole.split, "spammer:0.05", whole.info.schema, np.random.default_rng(seed))
        panel = panel_of(noisy, whole.info.schema)
        assert (panel.names[panel.trust.argmin()], panel.standing[-1]) == (SPAMMER, SPAM)


def test_the_default_consensus_reaches_92_percent_on_rte(samples):
    whole = load_whole(samples / "crowd/rte.standardized.tsv")
    assert (judge(whole, None, None).labels == whole.truth).mean() >= 0.92
