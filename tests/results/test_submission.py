import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from entries import submission, tree
from hypothesis import given
from hypothesis import strategies as st

from harness.data.labels import Findings, Prediction
from harness.data.loading import load_task
from harness.errors import HarnessError
from harness.files import RECORD
from harness.results import manifest, parquet
from harness.results.predictions import Predictions
from harness.results.scores import score_submission
from harness.results.submission import found_ids, load, save


@pytest.fixture(scope="module")
def demo():
    return load_task("demo")


@pytest.fixture
def suite(demo):
    sets = tuple(replace(demo.sets[0], info=replace(demo.sets[0].info, name=name)) for name in "ab")
    return replace(demo, sets=sets, members=("a", "b"))


def stored(probabilities, exact=False):
    predictions = Predictions([str(row) for row in range(len(probabilities))], {0: Prediction(probabilities)})
    content = parquet.write_predictions({"test": predictions}, exact)
    return parquet.read_predictions(content, "x")["test"].seeds[0], content


@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(2, 6), st.sampled_from([0.01, 1, 8]))
def test_small_and_large_probabilities_keep_their_relative_precision(seed, heads, classes, scale):
    weights = np.exp(scale * np.random.default_rng(seed).normal(size=(200, heads, classes)))
    probabilities = weights / weights.sum(-1, keepdims=True)
    read, _ = stored(probabilities)
    multi_label = heads > 1 and classes == 2
    np.testing.assert_allclose(read.probabilities, probabilities, rtol=4e-3 if multi_label else 5e-4, atol=1e-13)
    assert np.array_equal(read.hard_labels, probabilities.argmax(-1))
    assert np.array_equal(stored(probabilities, exact=True)[0].probabilities, probabilities)


def test_ten_million_probabilities_would_fit_in_25_mb():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(5), (20_000, 1))
    assert len(stored(probabilities)[1]) / probabilities.size < 2.5


def test_a_label_of_a_multi_label_task_takes_under_two_bytes():
    yes = np.random.default_rng(0).beta(0.3, 6, (2000, 28))
    yes[0, :2] = 0, 1
    read, content = stored(np.stack([1 - yes, yes], -1))
    assert len(content) / yes.size < 2
    np.testing.assert_allclose(read.probabilities[..., 1], yes, rtol=4e-3, atol=1e-100)


def test_the_same_content_gives_the_same_bytes_and_no_machine_path(demo, tmp_path):
    first, second = (save(submission(demo, tmp_path / name), tmp_path / name) for name in "ab")
    assert tree(first) == tree(second) == tree(save(load(first), tmp_path / "c"))
    assert json.loads((first / "manifest.json").read_text())["setting"]["source"] == "demo"


def test_each_trial_takes_one_line_of_the_manifest_and_reads_back_whole(demo, tmp_path):
    entry = submission(demo, tmp_path)
    parameters = {"prompt": "two\n      lines\n    }", "sizes": [1, 2]}
    trials = [manifest.TrialRecord(number=number, parameters=parameters, state="complete") for number in range(3)]
    sets = {"demo": entry.manifest.sets["demo"].model_copy(update={"trials": trials})}
    path = save(replace(entry, manifest=entry.manifest.model_copy(update={"sets": sets})), tmp_path)
    lines = [line for line in (path / "manifest.json").read_text().splitlines() if '"prompt"' in line]
    assert [json.loads(line.rstrip(","))["number"] for line in lines] == [0, 1, 2]
    assert load(path).manifest.sets["demo"].trials == trials


def test_another_budget_or_parameter_never_replaces_the_regular_entry(demo, tmp_path):
    variants = [{}, {"trials": 0, "regular_budget": False}, {"overrides": {"a": 1}}, {"overrides": {"a": -1}}]
    variants += [{"outside": True}, {"team": "t"}]
    assert len({save(submission(demo, tmp_path, entry=each), tmp_path) for each in variants}) == len(variants)


def test_members_saved_at_once_join_in_one_entry_and_keep_each_other(suite, tmp_path):
    members = [submission(replace(suite, sets=(dataset,)), tmp_path) for dataset in suite.sets]
    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(lambda each: save(each, tmp_path), members * 4))
    assert tree(path) == tree(save(submission(suite, tmp_path), tmp_path / "whole"))
    before = tree(path)
    save(submission(replace(suite, sets=suite.sets[:1]), tmp_path, skill=0), tmp_path)
    assert tree(path)["b.parquet"] == before["b.parquet"] and tree(path)["a.parquet"] != before["a.parquet"]


def test_rows_are_matched_by_id_with_their_annotators_labels(demo, tmp_path):
    gold, made = demo.sets[0].test, submission(demo, tmp_path)
    turned = gold.take(np.arange(len(gold))[::-1])
    votes = turned.votes
    said = {
        (item, votes.names[who]): label
        for item, who, label in zip(votes.item, votes.annotator, votes.label, strict=True)
    }
    theirs = np.array([said[item, name] for item, names in enumerate(turned.items.annotators) for name in names])
    made.predictions["demo"]["test"] = Predictions.of(turned.items, {0: Prediction(turned.soft, turned.labels, theirs)})
    scores = score_submission(load(save(made, tmp_path)), demo)["demo"]
    assert (scores["accuracy"], scores["annotator_error"], scores["manhattan"]) == (1, 0, 0)


def test_findings_are_stored_by_item_id(demo, tmp_path):
    train, made = demo.sets[0].train, submission(demo, tmp_path)
    relabelled = train.labels.copy()
    relabelled[5] = (relabelled[5] + 1) % 3
    made.findings["demo"] = {2: found_ids(Findings(np.arange(len(train))[:, None] < 2, relabelled), train)}
    expected = {"flagged": train.items.ids[:2], "relabelled": [train.items.ids[5]]}
    assert load(save(made, tmp_path)).findings == {"demo": {2: expected}}


@given(st.data())
def test_a_damaged_file_is_refused_or_reads_the_same(data):
    whole, content = stored(np.random.default_rng(0).dirichlet(np.ones(3), (150, 1)))
    damaged = bytearray(content)
    damaged[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        read = parquet.read_predictions(bytes(damaged), "x.parquet")
    except HarnessError as error:
        assert "x.parquet" in str(error)
    else:
        assert np.array_equal(read["test"].seeds[0].probabilities, whole.probabilities)


def test_a_small_file_that_repeats_a_long_text_is_refused_before_it_unpacks(tmp_path):
    ids = pa.DictionaryArray.from_arrays(np.zeros(200_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"id": ids}), tmp_path / "p", store_schema=False)
    with pytest.raises(HarnessError, match="unpacks to more than"):
        parquet.read_predictions((tmp_path / "p").read_bytes(), "p")


def test_a_later_format_is_neither_read_nor_overwritten(demo, tmp_path):
    path = save(submission(demo, tmp_path), tmp_path)
    (path / "manifest.json").write_text(json.dumps({"format": manifest.FORMAT + 1}))
    for attempt in (lambda: load(path), lambda: save(submission(demo, tmp_path), tmp_path)):
        with pytest.raises(HarnessError, match="Upgrade Harness"):
            attempt()


def test_a_file_of_format_1_still_opens():
    read = load(Path(__file__).parent / "format-1")
    prediction = read.predictions["gaps"]["test"].seeds[0]
    assert read.manifest.entry.system == "kept" and read.predictions["gaps"]["test"].ids[:2] == ["0", "1"]
    np.testing.assert_allclose(prediction.probabilities[:, 0, 1], np.arange(300) / 300, rtol=5e-4)
    assert read.predictions["exact"]["test"].seeds[0].probabilities.tolist() == [[[0.3, 0.7]]]
    odds = parquet.read_predictions((Path(__file__).parent / "format-1-log-odds.parquet").read_bytes(), "")["test"]
    np.testing.assert_allclose(odds.seeds[0].probabilities[..., 1].ravel(), np.arange(300) / 300, rtol=4e-3, atol=1e-99)


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_gives_a_safe_folder_of_its_own(first, second):
    assert set(manifest.slug(first)) <= set("abcdefghijklmnopqrstuvwxyz0123456789.-")
    assert manifest.slug(first)[0].isalnum()
    assert (manifest.slug(first) == manifest.slug(second)) == (first.casefold() == second.casefold())


def test_a_rerun_keeps_notes_and_an_edited_manifest(demo, tmp_path):
    path = save(submission(demo, tmp_path), tmp_path)
    (path / "plots").mkdir()
    notes = {"NOTES.md": b"mine", "errors.csv": b"a,b", "plots/loss.txt": b"1"}
    for name, content in notes.items():
        (path / name).write_bytes(content)
    before = (path / "demo.parquet").read_bytes()
    save(submission(demo, tmp_path, skill=0), tmp_path)
    assert (path / "demo.parquet").read_bytes() != before and not list(path.glob("*.kept"))
    edited = (path / "manifest.json").read_bytes().replace(b'"description": "', b'"description": "Mine. ')
    (path / "manifest.json").write_bytes(edited)
    save(submission(demo, tmp_path), tmp_path)
    assert {name: (path / name).read_bytes() for name in notes} == notes
    assert (path / "manifest.json.kept").read_bytes() == edited
    assert (path / "demo.parquet").read_bytes() == before and load(path).predictions


@pytest.mark.parametrize("description", ["", "Mine. "])
def test_a_rerun_over_an_entry_without_hashes_keeps_only_an_edit(demo, tmp_path, description):
    path = save(submission(demo, tmp_path), tmp_path)
    (path / RECORD).unlink()
    text = (path / "manifest.json").read_text().replace('"description": "', f'"description": "{description}')
    (path / "manifest.json").write_text(text)
    save(submission(demo, tmp_path, skill=0), tmp_path)
    assert [file.read_text() for file in path.glob("*.kept")] == ([text] if description else [])
    assert (path / "demo.parquet").read_bytes() == tree(save(submission(demo, tmp_path, skill=0), tmp_path / "b"))[
        "demo.parquet"
    ]
