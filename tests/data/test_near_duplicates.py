"""Texts that differ only in case or spacing count as one, and entries of release 0.1.0 keep their splits.

That release wrote the submissions and the kit in `release-0.1.0`, from the generated `mine.csv` there.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.boards.leaderboard import rank
from harness.data.catalog import builtin_paths
from harness.data.content import plainly_labelled
from harness.data.items import Items
from harness.data.labels import Schema
from harness.data.loading import load_task, with_exact_texts
from harness.data.splitting import text_keys
from harness.data.weak_model import out_of_fold
from harness.errors import HarnessError
from harness.results.outside_files import score

FORMER = Path(__file__).with_name("release-0.1.0")


def plain(items):
    return {text.lower().replace(" ", "") for text in items.texts}


@given(st.lists(st.tuples(st.text("aAb \t\xa0", max_size=3), st.text("aA ", max_size=2)), min_size=1))
def test_pairs_share_a_key_exactly_if_they_differ_only_in_case_or_spacing(pairs):
    keys = text_keys(Items.of(*zip(*pairs, strict=True)))
    letters = [tuple("".join(filter(str.isalpha, text)).upper() for text in pair) for pair in pairs]
    assert len(set(keys)) == len(set(letters)) == len(set(zip(keys, letters, strict=True)))


def test_overlaps_are_dropped_whatever_their_case_or_spacing(save):
    splits = {
        "train": ["one", "two", "A  good film", "so bad , sadly", "STRASSE"],
        "dev": ["three", "a good FILM", "Straße"],
        "test": ["four", "A good\tfilm", "so bad, sadly"],
    }
    rows = [[name, text, "ab"[n % 2]] for name, texts in splits.items() for n, text in enumerate(texts)]
    task = load_task(save([["split", "text", "label"], *rows]))
    (data,) = task.sets
    assert (data.train.items.texts, data.dev.items.texts) == (["one", "two"], ["three", "Straße"])
    assert data.test_items.texts == splits["test"]
    assert "Dropped 3 train items whose text is also in dev or test." in task.notes


def test_a_cut_keeps_near_duplicates_together():
    task = load_task(FORMER / "mine.csv")
    for (data,), overlap in ((task.sets, False), (with_exact_texts(task).sets, True)):
        train, dev, test = map(plain, (data.train.items, data.dev.items, data.test_items))
        assert bool(train & (dev | test) or dev & test) == overlap


def test_the_weak_model_has_not_seen_a_text_in_another_case():
    texts = [spelling % n for n in range(30) for spelling in ("word%d", "WORD%d")]
    split = plainly_labelled(Items.of(texts), np.arange(60) // 2 % 2, Schema("single", ("a", "b")))
    sure = np.take_along_axis(out_of_fold(split)[:, 0], split.labels, 1)
    assert sure.max() < 0.6


def test_without_near_duplicates_nothing_changes(save):
    data = save([["text", "label"], *([f"text {n % 35}", "ab"[n % 5 > 1]] for n in range(40))])
    pin = f'files.all = {{ path = "{data.as_posix()}", sha256 = "{hashlib.sha256(data.read_bytes()).hexdigest()}" }}'
    for source in ("demo", data, save(f'format = 1\nname = "mine"\n{pin}', "mine.toml")):
        task = load_task(source, limit=20)
        former = with_exact_texts(task)
        assert (task.identity, task.sets[0].digest) == (former.identity, former.sets[0].digest)


@pytest.mark.parametrize("name", sorted(builtin_paths()))
def test_a_built_in_task_has_a_new_version_exactly_if_its_splits_changed(real_data, name):
    if name in ("yelp5", "amazon5", "goemotions-raters", "goemotions-raters-ekman"):
        pytest.skip("the full files are too large to keep at hand")
    task = load_task(name)
    former = with_exact_texts(task)
    changed = [own.digest for own in task.sets] != [own.digest for own in former.sets]
    assert (task.version > former.version, task.identity != former.identity) == (changed, changed)


@pytest.mark.parametrize(
    ("source", "entries"),
    [("mine.csv", "submissions/mine-*"), ("pinned.toml", "submissions/pinned-*"), ("kit/private", "kit/submissions/*")],
)
def test_an_entry_of_0_1_0_is_scored_and_ranked_on_the_items_that_it_was_made_for(tmp_path, source, entries):
    home = shutil.copytree(FORMER, tmp_path / "former")
    (entry,) = home.glob(f"{entries}/*/*")
    (scores,) = score(entry, home / source).values()
    assert scores["soft_ce"] == pytest.approx(0.6378, abs=1e-4)  # as 0.1.0 printed it
    out = entry.parents[3]
    for outcome in (rank(out), rank(out, str(home / source))):
        assert not (outcome.damaged or outcome.unverified)
        assert outcome.boards[entry.parent.relative_to(out / "submissions").as_posix()].tables[0].items == 6


def test_a_kit_of_0_1_0_keeps_its_train_items():
    kit = FORMER / "kit/private"
    assert len(load_task(kit).sets[0].train) == len((kit / "mine-train.jsonl").read_bytes().splitlines())


def test_an_entry_of_0_1_0_is_still_refused_once_its_file_has_changed(tmp_path):
    (tmp_path / "mine.csv").write_text((FORMER / "mine.csv").read_text().replace("23,good", "23,bad"))
    with pytest.raises(HarnessError, match="was made for mine version 1"):
        score(next(FORMER.glob("submissions/mine-*/*/*")), tmp_path / "mine.csv")
