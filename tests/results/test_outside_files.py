import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from entries import guesses, submission
from hypothesis import given
from hypothesis import strategies as st

from harness.data.items import Items
from harness.data.labels import Prediction, Schema
from harness.data.loading import load_task
from harness.errors import HarnessError
from harness.results import archive, lewidi_files
from harness.results.outside_files import receive, score
from harness.results.predictions import check_prediction
from harness.results.submission import load, save
from harness.results.submit import as_outside, enter


@pytest.fixture(scope="module")
def demo():
    return load_task("demo")


@pytest.fixture
def table(demo):
    gold = demo.sets[0].test
    frame = pd.DataFrame(guesses(gold, 2, 0).probabilities[:, 0], columns=demo.sets[0].info.schema.classes)
    return frame.assign(id=gold.items.ids)


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return path


SAVED = {
    "shuffled.csv": lambda table, path: table.sample(frac=1, random_state=0).to_csv(path),
    "german.csv": lambda table, path: table.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    "wide.tsv": lambda table, path: table.rename(columns=str.upper).to_csv(path, sep="\t", encoding="utf-16"),
    "prefixed.jsonl": lambda table, path: (
        table.set_index("id").add_prefix("p_").reset_index().to_json(path, orient="records", lines=True)
    ),
    "book.xlsx": lambda table, path: table.assign(remarks="fine").to_excel(path, index=False),
    "columns.parquet": lambda table, path: table.to_parquet(path),
    "mac.zip": lambda table, path: zipped(path, {"run/p.csv": table.to_csv(), "__MACOSX/run/._p.csv": "x"}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_scores_the_same_however_it_was_saved(name, table, demo, tmp_path):
    SAVED[name](table, tmp_path / name)
    gold, probabilities = demo.sets[0].test, table.iloc[:, :3].to_numpy()
    scores = score(tmp_path / name, demo)["demo"]
    assert scores["accuracy"] == np.mean(probabilities.argmax(1) == gold.labels[:, 0])
    assert scores["soft_ce"] == pytest.approx(-(gold.soft[:, 0] * np.log(probabilities)).sum(1).mean(), abs=1e-6)


def at(column, value):
    return lambda table: table.assign(
        **{column: table.get(column, table["id"]).astype(object).mask(table.index == 6, value)}
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(6), "missing ids 'test-7'.*179 rows"),
        (at("id", "test-1"), "repeated ids 'test-1'"),
        (at("id", "other"), "unknown ids 'other'"),
        (at("neutral", "nan"), "NaN.*'test-7'"),
        (at("neutral", ""), "row 8, column 'neutral'"),
        (at("neutral", 0.999), "do not sum to 1.*'test-7'"),
        (at("neutral", -0.1), "outside 0 to 1.*'test-7'"),
        (lambda table: table.assign(label=["neutral"] * 6 + ["angry"] * 174), "row 8, column 'label': 'angry'"),
        (lambda table: table.assign(angry=0), "'angry' is no class"),
        (lambda table: table.drop(columns="neutral"), "no probabilities for neutral"),
        (lambda table: table.drop(columns="id"), "needs a header with `id`"),
        (lambda table: pd.concat([table.assign(seed=0), table.assign(seed=1)[1:]]), "seed 1: missing ids 'test-1'"),
    ],
)
def test_a_wrong_table_is_refused_with_its_rows(spoil, message, table, demo, tmp_path):
    spoil(table).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(HarnessError, match=f"p.csv.*{message}"):
        score(tmp_path / "p.csv", demo)


def test_stated_hard_labels_are_kept_beside_the_probabilities(table, demo, tmp_path):
    classes, gold = np.array(demo.sets[0].info.schema.classes), demo.sets[0].test
    table.assign(label=classes[gold.labels[:, 0]]).to_csv(tmp_path / "p.csv")
    scores = score(tmp_path / "p.csv", demo)["demo"]
    assert scores["accuracy"] == 1 and scores["manhattan"] > 0.3


@pytest.mark.parametrize("wrong", [[[[0.5, 0.5]]], np.ones((1, 2)) / 2, np.array([[["a", "b"]]])])
def test_a_system_that_returns_the_wrong_array_is_told_so(wrong):
    with pytest.raises(HarnessError, match=r"mine: the probabilities \(items x heads x classes\) must"):
        check_prediction(Prediction(wrong), Items.of(["x"]), Schema("single", ("a", "b")), "mine")


def test_another_version_of_the_task_is_refused(demo, tmp_path):
    path = save(submission(replace(demo, version=2, identity="0123456789"), tmp_path), tmp_path)
    with pytest.raises(HarnessError, match=r"made for demo version 2 .* but this is demo version 1"):
        score(path, "demo")


def test_a_manifest_cannot_choose_a_file_as_its_task(demo, tmp_path):
    made = submission(demo, tmp_path)
    made.manifest.setting.source = "theirs.toml"
    with pytest.raises(HarnessError, match="not for a built-in task"):
        score(save(made, tmp_path))


def test_an_archive_that_unpacks_beyond_the_limit_is_refused_unread(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 10_000)
    with pytest.raises(HarnessError, match="holds more than"):
        score(zipped(tmp_path / "big.zip", {"p.csv": "0" * 100_000}), demo)


def test_a_cut_off_archive_is_refused(table, demo, tmp_path):
    path = zipped(tmp_path / "p.zip", {"p.csv": table.to_csv()})
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(HarnessError, match="cannot be read as a zip"):
        score(path, demo)


@given(st.text('01.,-e[] \t\n"naif', max_size=30) | st.just("0\t" + "[" * 5000))
def test_any_text_in_an_official_file_is_read_or_refused(text):
    file, items = archive.in_memory("f.tsv", text.encode()), Items.of(["x"], annotators=[["a"]])
    readers = [
        lambda kind=kind: lewidi_files.read_2025({kind: file}, items, Schema("single", ("0", "1")))
        for kind in ("soft", "pe")
    ]
    for read in (lambda: lewidi_files.read_2023(file), *readers):
        try:
            read()
        except HarnessError as error:
            assert "f.tsv" in str(error)


def entered(table, task, out, name="mine", team=None, **options):
    table.to_csv(out / "p.csv")
    received, _ = receive(out / "p.csv", task, None)
    entry = as_outside(
        received, task, out, name=name, team=team, description="", board={"profile": "quick"}, split=None
    )
    return enter(entry, task, out, **options)


def test_an_entry_is_replaced_only_when_asked(table, demo, tmp_path):
    other = table.assign(negative=1, neutral=0, positive=0)
    path = entered(table, demo, tmp_path)
    assert entered(table, demo, tmp_path) == path
    with pytest.raises(HarnessError, match="--replace"):
        entered(other, demo, tmp_path, "MINE")
    assert np.array_equal(load(path).predictions["demo"]["test"].seeds[0].probabilities[:, 0], table.iloc[:, :3])
    assert entered(other, demo, tmp_path, replace=True) == path
    assert not load(path).predictions["demo"]["test"].seeds[0].hard_labels.any()


def test_replacing_an_entry_counts_towards_the_teams_limit(table, demo, tmp_path):
    task = replace(demo, max_entries=2)
    with pytest.raises(HarnessError, match="--team"):
        entered(table, task, tmp_path)
    entered(table, task, tmp_path, team="Owls")
    entered(table.assign(label="neutral"), task, tmp_path, team="Owls", replace=True)
    with pytest.raises(HarnessError, match="all 2 entries"):
        entered(table, task, tmp_path, "third", team="owls")
    entered(table, task, tmp_path, team="Larks")


def test_labels_alone_are_enough_only_where_the_metric_needs_no_probabilities(table, demo, tmp_path):
    table.assign(label="Neutral.")[["id", "label"]].to_csv(tmp_path / "p.csv", index=False)
    assert score(tmp_path / "p.csv", demo)["demo"]["accuracy"] == np.mean(demo.sets[0].test.labels == 1)
    with pytest.raises(HarnessError, match="labels alone are not enough"):
        score(tmp_path / "p.csv", "demo", metric="soft_ce")


@given(
    st.sets(st.sampled_from(["is no number", "NaN", "do not sum", "unknown ids", "'angry' is no class"]), min_size=1)
)
def test_every_kind_of_fault_in_a_table_is_named_and_no_other(demo, tmp_path_factory, faults):
    rows = [[name, "0.2", "0.3", "0.5", "neutral"] for name in demo.sets[0].test_items.ids]
    spoilt = {"is no number": (1, "x"), "NaN": (2, "nan"), "do not sum": (3, "0.9"), "unknown ids": (0, "other")}
    spoilt["'angry' is no class"] = (4, "angry")
    for row, fault in enumerate(sorted(faults)):
        rows[row][spoilt[fault][0]] = spoilt[fault][1]
    path = tmp_path_factory.mktemp("table") / "p.csv"
    path.write_text("\n".join(["id,negative,neutral,positive,label", *map(",".join, rows)]))
    with pytest.raises(HarnessError) as error:
        score(path, demo)
    assert {fault for fault in spoilt if fault in str(error.value)} == faults
