import json

import numpy as np
import pandas as pd
import pytest
from entries import tree

from harness.data.loading import load_task
from harness.errors import HarnessError
from harness.results.kit import write_kit
from harness.results.outside_files import score


def kit_of(folder, test_labels):
    """A kit from a file whose test rows are sorted by label, so that their order and ids give the labels away."""
    splits = ["train"] * 40 + ["dev"] * 10 + ["test"] * len(test_labels)
    frame = pd.DataFrame({"split": splits, "label": ["=yes", "no"] * 25 + test_labels})
    frame["text"] = [f"this is the text number {row} of the file" for row in frame.index]
    frame = pd.concat([frame[:50], frame[50:].sort_values("label")], ignore_index=True).rename_axis("id")
    folder.mkdir()
    frame.to_csv(folder / "mine.csv")
    return frame, *write_kit(load_task(folder / "mine.csv"), folder / "kit")


def test_the_public_part_is_the_same_whatever_the_test_labels(tmp_path):
    labels = ["=yes"] * 12 + ["no"] * 18
    _, public, private = kit_of(tmp_path / "a", labels)
    _, other_public, other_private = kit_of(tmp_path / "b", list(np.random.default_rng(0).choice(labels, 30)))
    assert tree(public) == tree(other_public)
    assert tree(private) != tree(other_private)


def test_the_parts_are_one_task_that_only_the_private_one_can_score(tmp_path):
    frame, public, private = kit_of(tmp_path / "a", ["=yes"] * 12 + ["no"] * 18)
    assert load_task(public).identity == load_task(private).identity
    with pytest.raises(HarnessError, match="private"):
        score(public / "baseline.csv", public, "test")
    assert score(public / "baseline.csv", private)["mine"]["soft_ce"] == pytest.approx(np.log(2))
    original = pd.read_csv(private / "ids.csv", index_col="id")["original id"]
    for line in map(json.loads, (private / "mine-test.jsonl").read_text().splitlines()):
        assert [line["text"], line["votes"][0][1]] == frame.loc[original[line["id"]], ["text", "label"]].tolist()
    with pytest.raises(HarnessError, match="exists"):
        write_kit(load_task("demo"), public.parent)
