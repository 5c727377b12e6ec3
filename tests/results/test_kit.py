import json

import numpy as np
import pandas as pd
import pytest
from entries import tree

from harness.data.loading import load_task
from harness.errors import HarnessError
from harness.results.kit import kit, write_kit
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


def test_a_cut_from_a_sorted_file_gives_the_same_public_part_whatever_the_private_labels(tmp_path):
    """Neither a text's hash, nor a gap in the ids, nor the order of an item's annotators tells a label."""

    def made(name, labels):
        votes = [(text, who, label) for text, own in labels.items() for who, label in zip("pqr", own, strict=True)]
        frame = pd.DataFrame(votes, columns=["text", "annotator", "label"])
        hidden = frame["text"].isin(secret)
        frame = pd.concat([frame[~hidden], frame[hidden].sort_values("label")])
        frame["id"] = frame["text"].map({text: at for at, text in enumerate(sorted(labels, key=labels.get))})
        (tmp_path / name).mkdir()
        frame.to_csv(tmp_path / name / "mine.csv", index=False)
        (tmp_path / name / "t.toml").write_text(
            'format = 1\nname = "t"\nfiles.all = "mine.csv"\n'
            'phases = [{ name = "p", split = "dev", opens = 2025-01-01T00:00:00Z, closes = 2025-02-01T00:00:00Z },'
            '{ name = "q", opens = 2025-02-01T00:00:00Z }]'
        )
        return kit(tmp_path / name / "t.toml", tmp_path / name / "kit")

    labels, secret = {f"this is the text number {n}": ["aab", "bbc", "cca"][n % 3] for n in range(120)}, []
    (dataset,) = load_task(made("first", labels)[1]).sets
    secret = [*dataset.test_items.texts, *dataset.practice.items.texts]
    assert len(secret) == 36 and not {*secret} & {*dataset.train.items.texts, *dataset.dev.items.texts}
    one, other = (made(own, labels | dict.fromkeys(secret, own)) for own in ("aba", "cbb"))
    assert tree(one[0]) == tree(other[0]) and tree(one[1]) != tree(other[1])
    with pytest.raises(HarnessError, match="cut by class"):
        kit(load_task(tmp_path / "first/mine.csv"), tmp_path / "loaded")
