"""`harness.correct`: the user's own file again, with the checked labels and nothing else changed."""

import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviews import decisions_file

import harness
from harness.auditing.audited_set import load_whole
from harness.data.content import spelt

BEFORE, AFTER = "label_before_audit", "label_after_audit"
CASES = Path(__file__).parents[1] / "data" / "cases"
IDS = [f"r{n}" for n in range(40)]
ITEMS = pd.DataFrame({"id": IDS, "text": [f'text, "{n}" é' for n in range(40)], "kept": np.arange(40) / 8})
LABELS = np.arange(40) % 3
SAVE = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "csv.gz": lambda table, path: table.to_csv(path, index=False),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "json": lambda table, path: table.to_json(path, orient="records", indent=1),
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}
CROWDS = {
    "a row for each vote": pd.concat([ITEMS.assign(annotator=who, label=LABELS) for who in "abc"], ignore_index=True),
    "a column for each annotator": ITEMS.assign(rater_1=LABELS, rater_2=LABELS, rater_3=1),
    "counts": ITEMS.assign(**{f"n_{label}": 1 + 3 * (label == LABELS) for label in range(3)}),
}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(path):
    kind = str(path).partition(".")[2]
    if kind in ("json", "jsonl"):
        return pd.read_json(path, lines=kind == "jsonl", dtype=False)
    if kind in ("parquet", "xlsx"):
        return pd.read_parquet(path) if kind == "parquet" else pd.read_excel(path)
    return pd.read_csv(path, sep="\t" if kind == "tsv" else ",")


def corrected(source, labels, reading=None, **options):
    return harness.correct(source, decisions_file(Path(), source, labels, reading), reading=reading, **options).copy


def labels_of(source, reading=None):
    """By split and id, as a system is given them."""
    (data,) = harness.load_task(source, reading=reading).sets
    splits = {"train": data.train, "dev": data.dev, "test": data.test}
    return {
        (name, id_): spelt(label, data.info.schema)
        for name, split in splits.items()
        for id_, label in zip(split.items.ids, split.labels, strict=True)
    }


def assert_same_splits_but(copy, source, changes, reading=None):
    before = labels_of(source, reading)
    assert labels_of(copy, reading) == {key: changes.get(key[1], label) for key, label in before.items()}


@pytest.mark.parametrize("kind", SAVE)
def test_an_items_own_label_is_replaced_and_keeps_its_type(kind):
    SAVE[kind](table := ITEMS.assign(label=LABELS, last="z"), source := Path(f"my.{kind}"))
    original, changes = source.read_bytes(), {"r0": "2", "r1": "1", **dict.fromkeys(IDS[5:20:3], "0")}
    copy = opened(name := corrected(source, changes))
    assert (name, source.read_bytes()) == (f"my-corrected.{kind}", original)
    expected = table.assign(label=[int(changes.get(id_, label)) for id_, label in zip(IDS, LABELS, strict=True)])
    pd.testing.assert_frame_equal(copy.drop(columns=BEFORE), expected)
    assert copy[BEFORE].dropna().astype(int).to_dict() == {IDS.index(id_): IDS.index(id_) % 3 for id_ in changes}
    assert_same_splits_but(name, source, changes)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("layout", CROWDS)
def test_a_crowds_votes_stay_and_the_checked_label_stands_beside_them(layout, kind):
    SAVE[kind](table := CROWDS[layout], source := Path(f"my.{kind}"))
    copy = opened(name := corrected(source, changes := {"r0": "2", "r4": "1"}))
    pd.testing.assert_frame_equal(copy.drop(columns=AFTER), table)
    assert copy[AFTER].astype(float).equals(table["id"].map(changes).astype(float))
    assert_same_splits_but(name, source, changes)


def test_a_label_beside_votes_is_replaced_even_where_it_was_blank():
    CROWDS["a column for each annotator"].assign(label=["", *LABELS[1:]]).to_csv("my.csv", index=False)
    copy = pd.read_csv(corrected("my.csv", {"r0": "2", "r1": "0"}), dtype=str)
    assert copy[["label", BEFORE]].values[:2].tolist() == [["2", "(blank)"], ["0", "1"]]


@pytest.mark.parametrize(
    ("write", "cell"),
    [
        (", ".join, "fear, joy"),
        ("|".join, "fear|joy"),
        (str, "['fear', 'joy']"),
        (json.dumps, '["fear", "joy"]'),
    ],
)
def test_several_labels_are_written_as_the_file_writes_them(write, cell):
    ITEMS.assign(labels=[write([["joy"], ["fear"], ["joy", "anger"]][n]) for n in LABELS]).to_csv("my.csv", index=False)
    name = corrected("my.csv", changes := {"r0": ["fear", "joy"], "r1": []})
    assert opened(name)["labels"][:3].tolist() == [cell, "[]", write(["joy", "anger"])]
    assert_same_splits_but(name, "my.csv", changes)


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_a_list_of_numbers_stays_one(kind):
    SAVE[kind](ITEMS.assign(labels=[[[], [3], [3, 27]][n] for n in LABELS]), source := Path(f"my.{kind}"))
    name = corrected(source, changes := {"r0": ["27"], "r1": []})
    assert [list(own) for own in opened(name)["labels"][:3]] == [[27], [], [3, 27]]
    assert_same_splits_but(name, source, changes)


@pytest.mark.parametrize(("off", "on"), [(0, 1), ("", "x"), (False, True)])
def test_flags_are_raised_and_lowered_in_the_files_spelling(off, on):
    table = ITEMS.assign(joy=np.where(LABELS == 0, on, off), fear=np.where(LABELS > 0, on, off))
    table.to_csv("my.csv", index=False)
    reading = {"columns": {"flags": ["joy", "fear"]}}
    name = corrected("my.csv", changes := {"r0": ["fear"], "r1": []}, reading)
    cells = pd.read_csv(name, dtype=str, keep_default_na=False)[["joy", "fear", BEFORE]].values[:2].tolist()
    assert cells == [[str(off), str(on), '["joy"]'], [str(off), str(off), '["fear"]']]
    assert_same_splits_but(name, "my.csv", changes, reading)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spreadsheets_csv_keeps_every_other_byte(encoding):
    lines = [
        "Export;;",
        "",
        "text;label;note",
        '"café\nnoir";"Good"; a',
        "tea;bad",
        ";;",
        "text;label;note",
        "x;good;;",
    ]
    Path("my.csv").write_bytes("\r\n".join([*lines, "milk;=odd;007"]).encode(encoding))
    lines = ["Export;;", "", f"text;label;note;{BEFORE}", '"café\nnoir";"bad"; a;Good', "tea;bad;;", ";;"]
    lines += [f"text;label;note;{BEFORE}", "x;good;;;", "milk;bad;007;'=odd"]
    assert Path(corrected("my.csv", {"1": "bad", "4": "bad"})).read_bytes() == "\r\n".join(lines).encode(encoding)


@given(
    st.lists(st.text("ab ,;\"\t\n\r'=é", max_size=6), min_size=4, max_size=4), st.sampled_from(",;\t"), st.booleans()
)
def test_any_cells_of_a_delimited_file_survive(tmp_path_factory, notes, mark, quote_all):
    folder = tmp_path_factory.mktemp("any")
    rows = [["note", "text", "label"], *([f"n{note}", f"t{n}{note}", "ab"[n % 2]] for n, note in enumerate(notes))]
    with (source := folder / "my.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=mark, quoting=int(quote_all)).writerows(rows)
    harness.correct(source, decisions_file(folder, source, {"1": "b"}), out=folder / "new.csv")
    rows[1][2] = "b"
    with (folder / "new.csv").open(newline="", encoding="utf-8") as file:
        found = list(csv.reader(file, delimiter=mark))
    assert found == [[*row, last] for row, last in zip(rows, [BEFORE, "a", "", "", ""], strict=True)]


@pytest.mark.parametrize(
    "shape",
    [
        lambda table: table.to_dict("list"),
        lambda table: json.loads(table.to_json()),
        lambda table: table.set_index("id").to_dict("index"),
        lambda table: {"version": 2, "data": table.to_dict("records")},
        lambda table: {"train": table.to_dict("records")},
    ],
)
def test_a_json_document_keeps_its_shape(shape):
    def without_mark(value):
        if isinstance(value, dict):
            return {key: without_mark(own) for key, own in value.items() if key != BEFORE}
        return [without_mark(own) for own in value] if isinstance(value, list) else value

    Path("my.json").write_text(json.dumps(shape(ITEMS.assign(label=LABELS))))
    copy = json.loads(Path(corrected("my.json", {"r0": "2"})).read_text())
    assert without_mark(copy) == shape(ITEMS.assign(label=[2, *LABELS[1:]]))


def workbook(label):
    book = openpyxl.Workbook()
    book.active.append(["=1+1"])
    sheet = book.create_sheet("data")
    for row in [["My labels"], ["text", "label"], *([f"text {n}", label(n)] for n in range(6))]:
        sheet.append(row)
    sheet["B3"].font = openpyxl.styles.Font(bold=True)
    return book, sheet


def test_a_workbook_keeps_its_other_parts_and_styles_and_gains_no_formula():
    book, sheet = workbook(lambda n: ["a", "=b<"][n % 2])
    for (label,) in sheet["B3:B8"]:
        label.data_type = "s"
    book.save("my.xlsx")
    name = corrected("my.xlsx", {"1": "=b<", "2": "a"})
    old, new = (zipfile.ZipFile(each) for each in ("my.xlsx", name))
    assert [part for part in old.namelist() if old.read(part) != new.read(part)] == ["xl/worksheets/sheet2.xml"]
    sheet = openpyxl.load_workbook(name)["data"]
    assert [(sheet[at].value, sheet[at].data_type) for at in ("B3", "C4")] == [("=b<", "s")] * 2
    assert (sheet["B3"].font.bold, sheet["C2"].value) == (True, BEFORE)


def test_a_label_that_a_formula_computes_is_left_and_the_checked_one_goes_beside_it():
    workbook(lambda n: f"=MOD({n},2)")[0].save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile("my.xlsx", "w") as new:
        for part in old.namelist():  # as Excel saves it: with each formula's value
            content = old.read(part).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            for n in range(6):
                content = content.replace(b"MOD(%d,2)</f><v/>" % n, b"MOD(%d,2)</f><v>%d</v>" % (n, n % 2))
            new.writestr(part, content)
    name = corrected("my.xlsx", {"1": "1"})
    assert [own.value for own in openpyxl.load_workbook(name)["data"][3]] == ["text 0", "=MOD(0,2)", "1"]
    assert openpyxl.load_workbook(name, data_only=True)["data"]["B4"].value == 1


def test_parquet_keeps_its_types_and_a_frame_its_index():
    scale = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    frame = ITEMS.assign(label=pd.Categorical.from_codes(LABELS, dtype=scale)).set_index("id")
    frame.to_parquet("my.parquet", compression="zstd")
    untouched, name = frame.copy(), corrected("my.parquet", {"r0": "high"})
    for copy in (pd.read_parquet(name), corrected(frame, {"r0": "high"})):
        assert (copy["label"].dtype, copy["label"]["r0"], list(copy.index)) == (scale, "high", IDS)
    assert pq.read_metadata(name).row_group(0).column(0).compression == "ZSTD"
    pd.testing.assert_frame_equal(frame, untouched)


@pytest.mark.parametrize("source", ["data", "data/train.csv,data/dev.jsonl", "data.zip", "data/task.toml"])
def test_split_files_are_each_copied_and_ids_may_restart(source):
    Path("data").mkdir()
    ITEMS.assign(label=LABELS).to_csv("data/train.csv", index=False)
    SAVE["jsonl"](ITEMS[:6].assign(text=[*"uvwxyz"], label=LABELS[:6]), "data/dev.jsonl")
    with zipfile.ZipFile("data.zip", "w") as packed:
        for name in ("train.csv", "dev.jsonl"):
            packed.write(f"data/{name}")
        packed.writestr("data/README.md", "ours")
    if source.endswith("toml"):
        Path(source).write_text('format = 1\nname = "data"\nfiles = {train = "train.csv", dev = "dev.jsonl"}')
    copy = corrected(source, {("dev", "r0"): "2", ("train", "r1"): "0"})
    before = labels_of(source)
    (moved,) = [key for key in before if key[1] == "r1" and key[0] != "dev"]
    assert labels_of(copy) == before | {("dev", "r0"): "2", moved: "0"}
    assert copy.startswith("data-corrected")
    assert not source.endswith("zip") or zipfile.ZipFile(copy).read("data/README.md") == b"ours"


@pytest.mark.parametrize(
    "name",
    [
        "mturk-rejected-work.csv",
        "toloka-columns.tsv",
        "prodigy-rejected-labels.jsonl",
        "label-studio-choices-cell.csv",
        "hash-joined-labels.csv",
        "vote-lists.jsonl",
        "dash-for-no-consensus.csv",
        "missing-vote-na.csv",
        "decimal-codes.csv",
        "ids-restart-no-text.csv",
        "minus-one-test-labels.csv",
    ],
)
def test_exports_and_odd_files_read_back_with_their_votes_and_the_decisions(name):
    whole = load_whole(CASES / name)
    first, *_, last = whole.keys
    label = spelt(whole.split.labels[1], whole.info.schema)
    again = load_whole(corrected(CASES / name, {first: label, last: label}))
    assert np.flatnonzero(again.is_checked).tolist() == [0, len(whole.keys) - 1]
    assert (again.checked[[0, -1]] == whole.split.labels[1]).all()
    assert np.array_equal(again.split.votes.label, whole.split.votes.label)


def test_label_studios_nested_records_gain_one_field():
    def task(n):
        result = [{"from_name": "q", "type": "choices", "value": {"choices": ["ab"[n % 2]]}}]
        return {"id": n, "data": {"text": f"t {n}"}, "annotations": [{"completed_by": 1, "result": result}]}

    Path("my.json.gz").write_bytes(gzip.compress(json.dumps([task(n) for n in range(4)]).encode()))
    copy = json.loads(gzip.decompress(Path(corrected("my.json.gz", {"0": "b"})).read_bytes()))
    assert copy == [task(0) | {AFTER: "b"}, *map(task, range(1, 4))]


def test_a_second_round_adds_to_a_copy_and_keeps_the_first_label():
    ITEMS.assign(label=LABELS).to_csv("my.csv", index=False)
    first = corrected("my.csv", {"r0": "1", "r1": "1"})
    second = corrected(first, {"r0": "2", "r2": "0"})
    assert second == "my-corrected-2.csv"
    assert opened(second)[["label", BEFORE]].values[:3].tolist() == [[2, 0], [1, 1], [0, 2]]


def test_what_cannot_be_copied_says_why_and_writes_nothing(tmp_path):
    ITEMS.assign(label=LABELS).to_csv("my.csv", index=False)
    decisions, none = (decisions_file(tmp_path, "my.csv", labels) for labels in ({"r0": "1"}, {}))
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for source, given_file, out, message in [
        ("my.csv", decisions, "my.csv", "my.csv exists"),
        ("my.csv", decisions, "new.xlsx", r"ends in \.csv"),
        ("my.csv", none, None, "change nothing"),
        ("demo", decisions, None, "not a table of your own"),
    ]:
        with pytest.raises(harness.HarnessError, match=message):
            harness.correct(source, given_file, out=out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_json_lines_that_were_not_checked_stay_as_they_were_written(end):
    lines = ['{"text":"a","label":1,"n":1.50}', "", '{ "text": "b", "label": 0 }', '{"text": "\\u00e9", "label": 0}']
    Path("my.jsonl").write_bytes(end.join(lines).encode())
    lines[3] = f'{{"text": "\\u00e9", "label": 1, "{BEFORE}": "0"}}'
    assert Path(corrected("my.jsonl", {"3": "1"})).read_bytes() == end.join(lines).encode()


@pytest.mark.parametrize("release", ["0.1.0", "before-decisions"])
def test_an_earlier_releases_edited_sheet_keeps_its_edits_and_its_splits_and_can_be_corrected(release):
    sheet = Path(__file__).parent / "sheets" / f"items-{release}.csv"  # i1 was changed to good, and i9 deleted
    whole = load_whole(sheet)
    assert (len(whole.split), np.compress(whole.is_checked, whole.split.items.ids).tolist()) == (14, ["i1"])
    assert harness.load_task(sheet).identity == "b7419d20a4"  # as the release before decisions gave it
    copy = corrected(sheet, {"i0": "ok"})
    assert_same_splits_but(copy, sheet, {"i0": "ok", "i1": "good"})
    assert opened(copy).set_index("id").loc["i0", ["text", "label"]].tolist() == ["'=dull thing number 0", "ok"]
