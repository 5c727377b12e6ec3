"""LeWiDi's files. The expected values were computed apart from this code, by the organisers' formulas."""

from dataclasses import replace

import numpy as np
import pytest
from entries import submission

from harness.boards.leaderboard import rank
from harness.data.items import Items
from harness.data.labels import Schema
from harness.data.loading import load_task
from harness.errors import HarnessError
from harness.results.archive import in_memory
from harness.results.exporting import export
from harness.results.lewidi_files import read_2023, read_2025
from harness.results.outside_files import receive, score
from harness.results.scores import score_submission
from harness.results.submission import load, save
from harness.results.submit import as_outside, enter


def test_real_files_enter_rank_and_export_with_their_known_scores(samples, tmp_path):
    tasks, exported = {"2023": load_task("lewidi"), "2025": load_task("lewidi2025")}, {}
    for folder in sorted((samples / "lewidi-submissions").iterdir()):
        received, task = receive(folder, tasks[folder.name[:4]], None)
        entry = as_outside(
            received,
            task,
            tmp_path,
            name=folder.name,
            team=None,
            description="",
            board={"profile": "quick"},
            split=None,
        )
        export(enter(entry, task, tmp_path), task, tmp_path / "res.zip", split=None, seed=None, replace=True)
        exported[folder.name] = score(tmp_path / "res.zip", task)
        assert exported[folder.name] == score(folder, task)
    boards = rank(tmp_path).boards
    assert set(boards) == {
        "lewidi/quick_version-2",
        "lewidi/quick_version-2_dev-split",
        "lewidi2025/quick_version-2",
        "lewidi2025/quick_version-2_dev-split",
    }

    def column(board, metric=None):
        return [row.metrics[metric or t.metric] for t in boards[board].tables for row in t.rows if not row.shipped]

    assert column("lewidi/quick_version-2") == pytest.approx([0.6074, 0.9985, 1.8885, 0.4967], abs=5e-5)
    assert column("lewidi/quick_version-2", "f1_micro") == pytest.approx([0.7439, 0.8750, 0.5793, 0.7690], abs=5e-5)
    assert column("lewidi/quick_version-2", "f1_weighted") == pytest.approx([0.7428, 0.8423, 0.5537, 0.7684], abs=5e-5)
    assert column("lewidi2025/quick_version-2", "annotator_error") == pytest.approx([0.2130, 0.3108, 0.1991], abs=5e-5)
    assert column("lewidi2025/quick_version-2")[0] == pytest.approx(0.8033, abs=0.002)
    assert column("lewidi2025/quick_version-2")[1:] == pytest.approx([0.4387, 1.6052], abs=5e-5)
    assert (
        boards["lewidi2025/quick_version-2"].overall is None and boards["lewidi2025/quick_version-2_dev-split"].overall
    )
    baseline = samples / "lewidi-submissions/2023-majority-baseline-dev/res.zip"
    assert score(baseline, tasks["2023"]) == exported["2023-majority-baseline-dev"]
    with pytest.raises(HarnessError, match="has 141 rows, but test has 145"):
        score(baseline, "lewidi/armis", "test")


def test_an_exported_zip_scores_as_the_chosen_seed(tmp_path):
    demo = load_task("demo")
    info = replace(demo.sets[0].info, name="csc", schema=Schema("ordinal", ("1", "2", "3")))
    task = replace(demo, sets=(replace(demo.sets[0], info=info),), members=("csc",))
    made = load(save(submission(task, tmp_path), tmp_path))
    export(save(made, tmp_path), task, tmp_path / "res.zip", split=None, seed=1, replace=False)
    with pytest.raises(HarnessError, match="--replace"):
        export(save(made, tmp_path), task, tmp_path / "res.zip", split=None, seed=2, replace=False)
    del made.predictions["csc"]["test"].seeds[0], made.predictions["csc"]["test"].seeds[2]
    assert score(tmp_path / "res.zip", task) == score_submission(made, task)


def test_2023_rows_keep_their_own_hard_label_and_a_header_is_named():
    read = read_2023(in_memory("f", "1\t0.6\t0.4\r\n\r\n0\t0,25\t0,75\r\n".encode("utf-8-sig")))
    assert read.labels.tolist() == [[1], [0]] and read.probabilities.tolist() == [[[0.6, 0.4]], [[0.25, 0.75]]]
    with pytest.raises(HarnessError, match=r"f, row 1 .* no header"):
        read_2023(in_memory("f", b"hard\tp0\tp1\n0\t1\t0\n"))


def test_2025_labels_for_the_whole_panel_are_matched_by_annotator():
    items = Items.of(["x", "y"], annotators=[["a", "c"], ["a", "b", "c"]])
    file = in_memory("f", b"1\t[[1, 1, 1], [0, 0, 0]]\n0\t[[0, 0, 1], [1, 1, 0]]\n")
    read = read_2025({"pe": file}, items, Schema("multi", ("p", "q"))).seeds[0]
    assert read.annotator_labels.tolist() == [[0, 1], [1, 0], [1, 0], [1, 0], [1, 0]]
    np.testing.assert_allclose(read.probabilities[..., 1], [[0.5, 0.5], [1, 0]])
