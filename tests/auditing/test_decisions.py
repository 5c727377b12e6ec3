"""Reading a report's decisions back."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviews import decisions_file

from harness import HarnessError, audit
from harness.auditing.audited_set import load_whole
from harness.auditing.decisions import with_decisions

TABLE = pd.DataFrame({"id": [*"pqrstu"], "text": [f"text {n}" for n in range(6)], "label": [*"abcabc"]})


def checked(decisions, table=TABLE):
    whole = with_decisions(load_whole(table), decisions)
    pairs = zip(whole.split.items.ids, whole.checked[:, 0], strict=True)
    return {id_: "abc"[label] for id_, label in pairs if label >= 0}


@given(st.lists(st.dictionaries(st.sampled_from("pqrstu"), st.sampled_from([*"abc", None])), min_size=1, max_size=3))
def test_rounds_add_up_by_when_they_were_decided_and_not_by_the_order_given(tmp_path_factory, rounds):
    folder = tmp_path_factory.mktemp("rounds")
    files = [decisions_file(folder, TABLE, labels) for labels in rounds]
    last = {id_: label for labels in rounds for id_, label in labels.items()}
    assert checked(files[::-1]) == {id_: label for id_, label in last.items() if label}


def test_decisions_fit_the_same_items_in_another_order_or_with_more_columns(tmp_path):
    assert checked(decisions_file(tmp_path, TABLE, {"p": "c"}), TABLE[::-1].assign(note="x")) == {"p": "c"}


@pytest.mark.parametrize(
    "other",
    [TABLE[:5], TABLE.assign(label=[*"bacabc"]), TABLE.replace("text 3", "text 9"), TABLE.assign(id=[*"qprstu"])],
)
def test_decisions_for_other_or_changed_data_are_refused(tmp_path, other):
    with pytest.raises(HarnessError, match="was made for other data: 'the frame' with 6 items"):
        checked(decisions_file(tmp_path, TABLE, {"p": "c"}), other)


def test_the_sample_that_was_checked_furthest_is_kept_in_its_order(tmp_path):
    begun = decisions_file(tmp_path, TABLE, {"s": "a"}, sample=[{"id": "s"}, {"id": "p"}])
    other = decisions_file(tmp_path, TABLE, {}, sample=[{"id": "u"}])
    assert with_decisions(load_whole(TABLE), [begun, other]).drawn.tolist() == [2, 0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format": 2}, "has format 2, and this Harness reads 1"),
        ({"decisions": [{"id": "p", "label": "z"}]}, "'p' has the label 'z'. It must be one of a, b, c"),
        ({"decisions": [{"id": "p", "label": ["a"]}]}, "It must be one of"),
        ({"decisions": [{"id": "x", "label": "a"}]}, "'x' is not in the data"),
        ({"decisions": [{"id": "p", "label": "a"}] * 2}, "'p' stands there twice"),
        ({"decisions": [{"id": "p"}]}, "decisions.0.label"),
        ({"decisions": [{"id": "p", "label": "a", "lable": "b"}]}, "lable"),
        ({"decisions": [{"id": "p", "label": "a", "at": "yesterday"}]}, "decisions.0.at"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(tmp_path, fields, message):
    if "decisions" in fields:
        fields = {"decisions": [{"at": "2020-01-01T00:00:00Z"} | own for own in fields["decisions"]]}
    with pytest.raises(HarnessError, match=message):
        checked(decisions_file(tmp_path, TABLE, {}, **fields))


def test_a_file_of_another_kind_is_refused(tmp_path):
    whole_file = decisions_file(tmp_path, TABLE, {"p": "c"}).read_text()
    for text, message in [(whole_file[:-9], "not valid JSON"), (json.dumps([1]), "not a decisions file")]:
        (tmp_path / "other.json").write_text(text)
        with pytest.raises(HarnessError, match=message):
            checked(tmp_path / "other.json")
    with pytest.raises(HarnessError, match="Could not read"):
        checked(tmp_path / "absent.json")


def test_a_sheet_carries_the_sample_and_the_checks_made_in_a_report_or_a_spreadsheet(tmp_path):
    votes = pd.concat(TABLE.drop(columns="text").assign(annotator=who) for who in ("ann", "bo"))
    decisions = decisions_file(tmp_path, votes, {"p": "a", "q": "c"}, sample=[{"id": "u"}, {"id": "p"}])
    sheet = audit(votes, decisions=decisions, out=tmp_path).folder / "items.csv"
    rows = pd.read_csv(sheet).set_index("id")
    rows.loc["r", "verdict"], rows.loc["s", "label"] = "confirmed", "b"
    rows.to_csv(sheet)
    assert checked([], sheet) == {"p": "a", "q": "c", "r": "c", "s": "b"}
    again = audit(sheet, out=tmp_path).items.set_index("id")
    assert again["verdict"][[*"pqrs"]].tolist() == ["confirmed", "corrected"] * 2
    assert again["sample"].dropna().to_dict() == {"u": 1, "p": 2}
