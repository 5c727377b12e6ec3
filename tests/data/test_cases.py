"""Small files in the layouts of real exports and research data, each with its right reading."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from harness.auditing.audited_set import load_whole
from harness.crowd.agreement import krippendorff_alpha
from harness.data.content import UNKNOWN
from harness.data.loading import load_task
from harness.errors import HarnessError

CASES = Path(__file__).parent / "cases"
TOPICS, NLI = ("delivery", "price", "quality"), ("contradiction", "entailment", "neutral")


def facts(name, **columns):
    whole = load_whole(CASES / name, {"columns": columns})
    split, schema = whole.split, whole.info.schema
    return {
        "items": len(split),
        "votes": len(split.votes),
        "annotators": len(split.votes.names),
        "alpha": krippendorff_alpha(split.votes, schema),
        "kind": schema.kind,
        "classes": schema.classes,
        "gold": int((whole.truth[:, 0] != UNKNOWN).sum()),
    }


@pytest.mark.parametrize(
    ("name", "columns", "right"),
    [
        ("mturk-rejected-work.csv", {}, {"items": 14, "annotators": 3, "votes": 42, "alpha": 1}),
        ("toloka-columns.tsv", {}, {"items": 14, "annotators": 3, "votes": 42, "gold": 3}),
        ("prodigy-rejected-labels.jsonl", {}, {"items": 24, "votes": 24, "classes": ("NEGATIVE", "POSITIVE")}),
        ("label-studio-choices-cell.csv", {}, {"kind": "multi", "classes": TOPICS}),
        ("hash-joined-labels.csv", {}, {"kind": "multi", "classes": TOPICS}),
        ("vote-lists.jsonl", {}, {"items": 30, "votes": 150, "kind": "single", "classes": NLI}),
        ("vote-lists.jsonl", {"votes": "annotator_labels"}, {"items": 30, "votes": 150, "kind": "single"}),
        ("nested-votes.jsonl", {"votes": "metadata.judgements"}, {"items": 30, "votes": 150, "kind": "single"}),
        ("counts-beside-class.csv", {}, {"items": 30, "votes": 30, "classes": ("0", "1", "2")}),
        ("dash-for-no-consensus.csv", {}, {"votes": 150, "annotators": 5, "classes": NLI}),
        ("dash-for-no-consensus.csv", {"label": ""}, {"votes": 150, "annotators": 5, "classes": NLI}),
        ("missing-vote-na.csv", {}, {"votes": 60, "alpha": 1, "classes": ("1", "2")}),
        ("decimal-codes.csv", {}, {"classes": ("1.1", "1.10", "1.2")}),
        ("ids-restart-no-text.csv", {}, {"items": 120, "votes": 360}),
    ],
)
def test_a_case_reads_rightly(name, columns, right):
    found = facts(name, **columns)
    assert {key: found[key] for key in right} == right


@pytest.mark.parametrize(
    ("name", "columns", "right"),
    [
        ("mturk-hitid-ignored.csv", {"text": "Input.quality", "second": "Input.word"}, {"items": 18, "votes": 54}),
        ("crowdflower-unknown-answer.csv", {"label": "is_happy"}, {"items": 15, "votes": 45}),
        ("free-text-taken-for-label.csv", {"label": "helpful_or_not"}, {"classes": ("Helpful", "Not helpful")}),
        ("year-column.csv", {"label": "toxic"}, {"items": 60, "votes": 60}),
        ("header-like-row.csv", {"label": "act"}, {"items": 60}),
    ],
)
def test_an_unclear_case_is_asked_about_with_an_option_that_works(name, columns, right):
    with pytest.raises(HarnessError) as raised:
        load_task(CASES / name)
    offered = shlex.split(re.search("for example with (.*)", str(raised.value))[1])[1::2]
    assert dict(option.split("=") for option in offered) == columns
    assert all(f"\n  {column}: '" in str(raised.value) for column in columns.values())
    found = facts(name, **columns)
    assert {key: found[key] for key in right} == right


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("mturk-rejected-work.csv", "14 rows, where AssignmentStatus is rejected: mturk-rejected-work.csv, row 5, 9"),
        ("prodigy-rejected-labels.jsonl", "16 rows, where answer is reject: prodigy-rejected-labels.jsonl, line 4, 5"),
        ("counts-beside-class.csv", "not used: Unnamed: 1, count, angry, sad, calm."),
        ("missing-vote-na.csv", "Took 'NA' for no label 30 times"),
    ],
)
def test_what_is_left_out_is_named(name, note):
    assert any(note in line for line in load_task(CASES / name).notes)


def test_a_dash_for_no_consensus_leaves_the_soft_labels_to_the_votes():
    split = load_whole(CASES / "dash-for-no-consensus.csv").split
    np.testing.assert_allclose(split.soft, split.votes.tally(30, 3) / 5)


def test_minus_one_throughout_test_makes_its_labels_private():
    (data,) = load_task(CASES / "minus-one-test-labels.csv").sets
    assert (data.info.schema.classes, data.test, len(data.test_items)) == (("0", "1"), None, 10)


def test_prodigy_with_one_label_throughout_has_the_classes_accept_and_reject(save):
    lines = (CASES / "prodigy-rejected-labels.jsonl").read_text().replace("NEGATIVE", "POSITIVE")
    split = (whole := load_whole(save(lines.replace('"reject"', '"ignore"', 1), "one.jsonl"))).split
    assert whole.info.schema.classes == ("accept", "reject")
    assert np.bincount(split.labels[:, 0]).tolist() == [24, 15]
