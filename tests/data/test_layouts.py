"""The layouts of a table, and the rules for labels, votes and splits."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.loading import load_task
from harness.errors import HarnessError

CLASSES = ("bad", "fine", "good")
FILLER = [[f"filler {n}", CLASSES[n % 3]] for n in range(12)]


def load(path, **reading):
    return load_task(path, reading=reading).sets[0]


def by_text(data):
    """For each text: its split, its label, its shares and its votes."""
    classes, found = data.info.schema.classes, {}

    def spelt(label):
        return tuple(np.compress(label, classes)) if data.info.schema.kind == "multi" else classes[label[0]]

    for name in ("train", "dev", "test"):
        split = getattr(data, name)
        for at, text in enumerate(split.items.texts):
            votes = sorted(map(spelt, split.votes.label[split.votes.item == at]))
            found[text] = (name, spelt(split.labels[at]), split.soft[at].round(5).tolist(), votes)
    return found


panels = st.lists(st.sampled_from([*CLASSES, ""]), min_size=3, max_size=3).filter(any)


@given(st.lists(panels, min_size=4, max_size=12))
def test_every_layout_of_the_same_votes_loads_equal(save, drawn):
    items = {f"text {n}": panel for n, panel in enumerate([list(CLASSES), *drawn])}
    names = ["rater_1", "rater_2", "rater_3"]
    long = [[text, name, vote] for text, panel in items.items() for name, vote in zip(names, panel, strict=True)]
    by_vote = load(save([["text", "annotator", "label"], *long]))
    by_annotator = load(save([["text", *names], *([text, *panel] for text, panel in items.items())]))
    counts = [[text, *map(panel.count, CLASSES)] for text, panel in items.items()]
    by_class = load(save([["text", *(f"n_{name}" for name in CLASSES)], *counts]))
    lists = [{"text": text, "votes": list(filter(None, panel))} for text, panel in items.items()]
    by_item = load(save(json.dumps(lists), "my.json"))
    assert by_vote.digest == by_annotator.digest
    assert by_class.digest == by_item.digest
    assert by_text(by_vote) == by_text(by_class)
    assert {text: own[3] for text, own in by_text(by_vote).items()} == {
        text: sorted(filter(None, panel)) for text, panel in items.items()
    }


def test_single_labels_load_equal_in_all_four_layouts(save):
    tables = [
        [["text", "label"], *FILLER],
        [["text", "worker", "label"], *([text, "w", label] for text, label in FILLER)],
        [["text", "ann1", "ann2"], *([text, *[label, ""][:: (-1) ** n]] for n, (text, label) in enumerate(FILLER))],
        [["text", *CLASSES], *([text, *(int(label == name) for name in CLASSES)] for text, label in FILLER)],
    ]
    first, *others = (load(save(table), classes=CLASSES) for table in tables)
    assert all(by_text(other) == by_text(first) for other in others)
    assert first.info.metric == "f1_macro"


def test_shares_become_soft_labels(save):
    rows = [[f"text {n}", "0,25", "75%"] for n in range(6)]
    data = load(save([["text", "p_ham", "p_spam"], *rows], delimiter=";"))
    assert by_text(data)["text 0"][1:3] == ("spam", [[0.25, 0.75]])
    assert data.info.metric == "soft_ce"


def test_multi_label_layouts_load_equal(save):
    items = {f"text {n}": own for n, own in enumerate([["joy"], ["fear"], ["fear", "joy"], ["joy"], ["fear"]])}
    flags = [[text, int("fear" in own), int("joy" in own)] for text, own in items.items()]
    loaded = [
        load(save([["text", "label"], *([text, "; ".join(own)] for text, own in items.items())])),
        load(save([["text", "label"], *([text, str(own)] for text, own in items.items())])),
        load(save(json.dumps([{"text": text, "labels": own} for text, own in items.items()]), "my.json")),
        load(save([["text", "fear", "joy"], *flags]), kind="multi"),
    ]
    assert len({data.digest for data in loaded}) == 1
    assert by_text(loaded[0])["text 2"][1] == ("fear", "joy")


def test_a_comma_in_a_class_name_is_not_a_list(save):
    rows = [[text, "yes, surely" if label == "good" else "no"] for text, label in FILLER]
    assert load(save([["text", "label"], *rows])).info.schema.classes == ("no", "yes, surely")


def test_spellings_of_a_label_are_one_class_and_none_is_kept(save):
    labels = ["Positive", "Positive", "positive ", "POSITIVE", "1", "1", "1.0", "None", "None", "null"]
    texts = ["NA", "None", "null", *(f"text {n}" for n in range(7))]
    data = load(save([["text", "label"], *zip(texts, labels, strict=True)]))
    assert data.info.schema.classes == ("1", "None", "null", "Positive")
    assert set(by_text(data)) == set(texts)


def test_a_numeric_scale_is_ordered_by_value_and_keeps_unused_steps(save):
    path = save([["text", "rating"], *([f"text {n}", value] for n, value in enumerate([10, 8, 10, 7, 8, 7]))])
    assert load(path).info.schema.classes == ("7", "8", "10")
    assert load(path, kind="ordinal").info.schema.classes == ("7", "8", "9", "10")


def test_blank_anonymous_and_repeated_votes(save):
    rows = [["x", "a", "bad"], ["x", "a", "good"], ["x", "", "fine"], ["x", "", "fine"], ["x", "b", ""], ["y", "a", ""]]
    task = load_task(save([["text", "annotator", "label"], *rows, *([text, "a", label] for text, label in FILLER)]))
    found = by_text(task.sets[0])
    assert found["x"][3] == ["fine", "fine", "good"]
    assert "y" not in found
    assert "Dropped 1 items with no vote: my.csv, row 7." in task.notes


def test_ties_favour_no_class_and_ignore_the_order_of_rows(save):
    rows = [[f"text {n}", label] for n in range(200) for label in ("bad", "good")]
    forward, backward = (by_text(load(save([["text", "label"], *own]))) for own in (rows, rows[::-1]))
    assert forward == backward
    assert 70 < Counter(own[1] for own in forward.values())["bad"] < 130


def test_splits_never_separate_identical_texts_or_an_item_s_votes(save):
    rows = [[n, f"text {n // 3}", CLASSES[n % 3]] for n in range(90)]
    data = load(save([["id", "text", "label"], *rows]))
    assert all(set(Counter(split.items.texts).values()) == {3} for split in (data.train, data.dev, data.test))

    rows = [["x", "x", "good", "train"], ["x", "x", "bad", "test"], ["y", "x", "bad", "train"]]
    data = load(save([["id", "text", "label", "split"], *rows, *([t, t, label, "train"] for t, label in FILLER)]))
    assert by_text(data)["x"][::3] == ("test", ["bad", "good"])
    assert "x" not in data.train.items.texts + data.dev.items.texts


def test_a_class_may_be_missing_from_train(save):
    rows = [*([*row, "train"] for row in FILLER), ["x", "rare", "Validation"], ["y", "good", "test"]]
    data = load(save([["text", "label", "split"], *rows]))
    assert by_text(data)["x"][:2] == ("dev", "rare")
    assert data.train.soft.shape == (12, 1, 4)


def test_an_id_of_the_vote_does_not_split_an_item(save):
    rows = [[n, f"text {n // 2}", "ab"[n % 2], CLASSES[n % 3]] for n in range(20)]
    assert by_text(load(save([["id", "text", "worker", "label"], *rows])))["text 0"][3] == ["bad", "fine"]


def test_gold_judges_test_and_is_only_the_truth_behind_train(save):
    rows = [[f"text {n}", CLASSES[n % 2], CLASSES[1 - n % 2]] for n in range(20)]
    data = load(save([["text", "label", "gold"], *rows]))
    given = [int(text.split()[1]) % 2 for text in data.train.items.texts]
    assert data.train.labels[:, 0].tolist() == given == (1 - data.train_truth[:, 0]).tolist()
    assert data.test.labels[:, 0].tolist() == [1 - int(text.split()[1]) % 2 for text in data.test_items.texts]


def test_a_label_beside_the_votes_overrides_them(save):
    rows = [["x", "bad", "bad", "good"], ["y", "bad", "good", "good"], *([t, own, own, ""] for t, own in FILLER)]
    found = by_text(load(save([["text", "r1", "r2", "label"], *rows])))
    assert found["x"][1:3] == ("good", [[0, 0, 1]])
    assert found["y"][1:3] == ("good", [[0.5, 0, 0.5]])


def test_test_rows_without_labels_are_private(save):
    data = load(save([["text", "label", "split"], *([*row, "train"] for row in FILLER), ["x", "", "test"]]))
    assert data.test is None
    assert data.test_items.texts == ["x"]


def test_stated_columns_win_and_other_fields_never_reach_the_items(save):
    rows = [[f"p {n}", text, label, "hint", "leak"] for n, (text, label) in enumerate(FILLER)]
    path = save([["Before", "Said", "Verdict", "label", "notes"], *rows])
    data = load(path, columns={"text": "said", "second": "Before", "label": "Verdict"})
    assert data.info.schema.classes == CLASSES
    assert data.test_items.table.column_names == ["id", "text", "second"]
    assert data.test_items.second[0].split()[1] == data.test_items.texts[0].split()[1]


def test_a_label_used_once_is_pointed_out(save):
    assert any(
        "'goood'. Check my.csv, row 2" in note
        for note in load_task(save([["text", "label"], ["x", "goood"], *FILLER])).notes
    )


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["The food was cold and the staff did not care about it", "I would go there again with my family"], "en"),
        (["الطعام كان باردا والخدمة سيئة جدا", "سأعود مرة أخرى مع عائلتي"], "mul"),
        (["Abincin ya yi sanyi kuma ma'aikatan ba su damu ba", "To zan sake zuwa can tare da iyalina a gobe"], "mul"),
        (["Het eten was koud en het personeel is niet erg aardig", "Ik weet niet of ik hier nog eens kom eten"], "mul"),
        (
            [
                "The food was cold and they did not care about it at all",
                "Abincin ya yi sanyi kuma ba su damu ba ko kadan",
            ],
            "mul",
        ),
    ],
)
def test_only_plain_english_gets_english_encoders(save, texts, language):
    path = save([["text", "label"], *([f"{texts[n % 2]} {n}", CLASSES[n % 3]] for n in range(20))])
    task = load_task(path)
    assert task.sets[0].info.language == language
    assert "--language" in task.notes[-1]
    assert load(path, language="ha").info.language == "ha"


@pytest.mark.parametrize(
    ("rows", "reading", "message"),
    [
        ([["words", "label"], *FILLER], {}, "--column text=words"),
        ([["text", "label"], *FILLER], {"columns": {"label": "lable"}}, "Did you mean label"),
        ([["text", "label", "label"], ["x", "a", "b"]], {}, "could each be the label"),
        ([["text", "al", "bo"], ["x", 1, 1], ["y", 0, 1], ["z", 0, 0]], {}, "--column flags=al,bo"),
        ([["text", "label"], *FILLER], {"classes": ["bad", "good"]}, "row 3, column 'label': 'fine' is not one of"),
        ([["text", "label"], *FILLER], {"kind": "ordinal"}, "--classes LOW"),
        ([["text", "label"], ["x", "#REF!"]], {}, "row 2, column 'label'.*spreadsheet"),
        ([["text", "label"], ["x", "a"], ["y", "a"]], {}, "two or more different classes"),
        ([["text", "label"], ["x", "a"], ["y", "b"]], {}, "too few different texts"),
        ([["text", "label"], *([n, f"free {n}"] for n in range(40))], {}, "do not look like classes"),
        (
            [["id", "text", "label"], [1, "x", "a"], [1, "y", "b"]],
            {},
            "row 3, column 'id'.*another text in my.csv, row 2",
        ),
        ([["text", "label", "split"], ["x", "a", "holdout"]], {}, "row 2, column 'split'"),
        ([["text", "n_a", "n_b"], ["x", 1, 2], ["y", -1, 3]], {}, "row 3, column 'n_a'"),
        ([["id", "text", "label", "gold"], [1, "x", "a", "a"], [1, "x", "a", "b"]], {}, "row 3, column 'gold'"),
        ([["text", "label", "gold"], ["x", "0", "no"], ["y", "1", "yes"]], {}, "no gold label equals any vote"),
    ],
)
def test_an_ambiguous_or_wrong_table_gets_a_message(save, rows, reading, message):
    with pytest.raises(HarnessError, match=message):
        load(save(rows), **reading)
