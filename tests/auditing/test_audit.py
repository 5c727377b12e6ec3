"""`harness.audit` from a table to its files, and from those back to a task."""

import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import harness
from harness.auditing.audited_set import load_whole
from harness.plugin import tiny_tasks

ODD_TEXTS = ["=1+1", "'=quoted", "-5 stars", '@home, "now"\nplease', "مرحبا", ""]


@pytest.fixture
def audit(profiles, tmp_path):
    return lambda source, **options: harness.audit(source, profile=profiles["quick"], out=tmp_path, **options)


def plain(size=300):
    dataset = tiny_tasks.dataset("single", size)
    return pd.DataFrame({"text": dataset.train.items.texts, "label": np.array([*"abc"])[dataset.train_truth[:, 0]]})


def votes(kind="single", classes=("-1", "=b", "c, d")):
    train = tiny_tasks.dataset(kind, 40).train
    cast, names = train.votes, np.array(classes)
    texts = np.array([*ODD_TEXTS, *train.items.texts[len(ODD_TEXTS) :]], object)
    labels = [json.dumps(names[row > 0].tolist()) for row in cast.label] if kind == "multi" else names[cast.label[:, 0]]
    who = np.array(["=ann", "bo", "cy", ""])[cast.annotator]
    return pd.DataFrame({"id": cast.item, "text": texts[cast.item], "annotator": who, "label": labels})


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def by_id(whole):
    split, found = whole.split, {}
    for at, id_ in enumerate(split.items.ids):
        own = split.votes.item == at
        names = [split.votes.names[who] if who >= 0 else "" for who in split.votes.annotator[own]]
        cast = sorted(zip(names, split.votes.label[own].tolist(), strict=True))
        found[id_] = (split.items.texts[at], cast, split.soft[at].astype(float).round(3).tolist())
    return whole.info.schema, found


def test_planted_errors_come_first_with_their_true_label_and_nothing_is_dropped(audit):
    table = plain()
    truth = table["label"].copy()
    table.loc[:14, "label"] = truth[:15].map({"a": "b", "b": "c", "c": "a"})
    table = pd.concat([table, pd.DataFrame({"text": table["text"][[0, 20]], "label": truth[[0, 20]]})])
    done = audit(table.assign(split=["train"] * 200 + ["dev"] * 100 + ["test"] * 2))
    items = done.items
    assert sorted(items.index) == list(range(302))
    assert items["suspicion"].is_monotonic_decreasing
    top = items.head(20).query("index < 15 and verdict == 'probably wrong'")
    assert len(top) >= 12
    assert (top["suggested"] == truth[top.index]).mean() > 0.9
    assert sorted(items.query("conflict != ''").index) == [0, 300]
    assert done.annotators is None
    assert not (done.folder / "annotators.csv").exists()


def test_a_profile_that_trains_layers_is_followed(profiles, tmp_path):
    quick, deep = (harness.audit(plain(20), profile=profiles[name], out=tmp_path) for name in ("quick", "deep"))
    assert deep.summary["encoder"] == quick.summary["encoder"]
    assert not np.allclose(deep.items["suspicion"], quick.items["suspicion"])


def shares():
    first = np.linspace(0.05, 0.95, 12).round(2)
    return pd.DataFrame({"text": plain(12)["text"], "share_a": first, "share_b": 1 - first})


@pytest.mark.parametrize("table", [votes, lambda: votes("multi", ("x", "-y", "z")), shares, lambda: plain(20)])
def test_items_csv_reads_back_with_the_same_texts_votes_and_soft_labels(audit, table):
    done = audit(table())
    assert by_id(load_whole(done.folder / "items.csv")) == by_id(load_whole(table()))
    assert len(harness.load_task(done.folder / "items.csv").sets[0].train) > 5


def test_a_spreadsheet_finds_no_formula_and_the_right_encoding(audit):
    done = audit(votes())
    for name in ("items.csv", "annotators.csv"):
        assert (done.folder / name).read_bytes().startswith(b"\xef\xbb\xbf")
        cells = [cell for row in rows(done.folder / name) for cell in (*row, *row.values())]
        assert np.isfinite(pd.to_numeric([cell for cell in cells if cell.startswith((*"=+-@",))], "coerce")).all()
    assert {"'=1+1", "مرحبا"} <= {row["text"] for row in rows(done.folder / "items.csv")}


def test_an_edited_label_overrides_the_votes_and_no_audit_overwrites_it(audit, tmp_path):
    source = tmp_path / "my.csv"
    votes(classes=[*"abc"]).to_csv(source, index=False)
    path = audit(source).folder / "items.csv"
    assert audit(source, aggregate="majority").folder == path.parent
    assert audit(path).folder.name == "audit-2"
    table = pd.DataFrame(rows(path))
    id_, new = table["id"].iloc[-1], next(name for name in "abc" if name != table["label"].iloc[-1])
    table.loc[table.index[-1], "label"] = new
    table.to_csv(path, index=False, sep=";")
    before = path.read_bytes(), source.read_bytes()
    assert audit(source).folder.name == "audit-2"
    again = audit(audit(path).folder / "items.csv", aggregate="dawid-skene")
    assert (path.read_bytes(), source.read_bytes(), again.folder.name) == (*before, "audit-3")
    assert again.items.query("verdict == 'corrected'")[["id", "label", "suspicion"]].values.tolist() == [[id_, new, 0]]
    dataset = harness.load_task(path).sets[0]
    splits = (dataset.train, dataset.dev, dataset.test)
    (soft,) = [split.soft[split.items.ids.index(id_), 0] for split in splits if id_ in split.items.ids]
    assert soft["abc".index(new)] == 1

    table.loc[0, "label"] = "typo"
    table.to_csv(path, index=False)
    with pytest.raises(harness.HarnessError, match="row 2, column 'label': 'typo' is not one of the classes"):
        harness.load_task(path)


def test_votes_without_text_get_the_annotator_half_without_torch(tmp_path):
    table = votes().drop(columns="text").rename(columns={"id": "task", "annotator": "worker"})
    table.to_csv(tmp_path / "votes.csv", index=False)
    script = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules, file=sys.stderr));"
    line = [sys.executable, "-c", f"{script} from harness.cli import main; main()", "audit", "votes.csv", "--json"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr.endswith("False\n")
    assert (json.loads(done.stdout)["items"], json.loads(done.stdout)["encoder"]) == (40, None)
    assert len(rows(tmp_path / "audit/annotators.csv")) == 3
    assert by_id(load_whole(tmp_path / "audit/items.csv")) == by_id(load_whole(table))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (lambda: plain(20).rename(columns={"text": "sms"}), {}, "--column text=sms"),
        (lambda: plain(20).drop(columns="text"), {}, "nothing can be checked"),
        (lambda: plain(20), {"aggregate": "mace"}, "several named annotators"),
        (lambda: plain(20), {"aggregate": "macé?x"}, "mace"),
        (lambda: votes().drop(columns="text"), {"aggregate": "crowdlab"}, "needs texts"),
        (lambda: pd.DataFrame({"text": ["x", "y"], "label": ["a", "b"]}), {}, "too few different texts"),
        (lambda: "lewidi", {}, "lewidi/armis"),
    ],
)
def test_what_cannot_be_audited_says_why_and_writes_nothing(audit, tmp_path, table, options, message):
    with pytest.raises(harness.HarnessError, match=message):
        audit(table(), **options)
    assert not list(tmp_path.iterdir())
