"""`harness compare --before`: did the corrections help?"""

import json

import entries
import numpy as np
import pandas as pd
import pytest
from reviews import decisions_file

import harness
from harness.results.submission import save


@pytest.fixture
def files(tmp_path):
    """A file with no split column, and its copy in which every fourth label is corrected."""
    table = pd.DataFrame({"id": range(400), "text": [f"text {n}" for n in range(400)], "label": np.arange(400) % 3})
    table.to_csv(source := tmp_path / "my.csv", index=False)
    decisions = decisions_file(tmp_path, source, {str(n): str((n + 1) % 3) for n in range(0, 400, 4)})
    return harness.correct(source, decisions, out=tmp_path / "new.csv").copy, source


def enter(source, folder, skill, **setting):
    task = harness.load_task(source)
    save(entries.submission(task, folder, "mine", skill, **setting), folder)
    return task.sets[0]


def test_both_are_scored_on_the_corrected_labels_of_the_same_test_items(files, tmp_path):
    test = enter(files[0], tmp_path, 30).test
    enter(files[1], tmp_path, 30)  # each predicts its own file's labels without fault
    arguments = ["--task", "new.csv", "--before", "my.csv", "--json"]
    (found,) = json.loads(entries.harness("compare", "mine", *arguments, cwd=tmp_path).stdout)["sets"].values()
    changed = sum(int(id_) % 4 == 0 for id_ in test.items.ids)
    assert (found["relabelled"], found["a"], found["better"]) == (changed, 1, "a")
    assert found["b"] == pytest.approx(1 - changed / len(test), abs=0.03)
    told = harness.compare("mine", "mine", files[0], before=files[1], out=tmp_path)
    assert f"{changed} test labels were corrected too" in str(told)


def test_a_file_corrected_by_other_means_has_another_test_set_and_is_refused(files, tmp_path):
    pd.read_csv(files[0]).drop(columns="label_before_audit").to_csv(other := tmp_path / "other.csv", index=False)
    for source in (other, files[1]):
        enter(source, tmp_path, 2)
    with pytest.raises(harness.HarnessError, match="other and my have different test items"):
        harness.compare("mine", "mine", other, before=files[1], out=tmp_path)


def test_entries_that_were_run_differently_are_refused(files, tmp_path):
    enter(files[0], tmp_path, 2, profile="deep")
    enter(files[1], tmp_path, 2)
    with pytest.raises(harness.HarnessError, match="run differently"):
        harness.compare("mine", "mine", files[0], before=files[1], out=tmp_path)
