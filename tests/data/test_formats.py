"""One table, saved in many ways."""

import csv
import io
import json
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.loading import load_task
from harness.data.table import data_files
from harness.errors import HarnessError

TEXTS = ['"Déjà vu", she said; twice', "two\nlines", "NA", "5 € a\tpiece", *(f"plain text {n}" for n in range(8))]
HEADER = ["id", "text", "annotator", "label"]
ROWS = [[n + 1, text, who, (n + (who == "b")) % 3] for n, text in enumerate(TEXTS) for who in "ab"]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


@pytest.fixture
def clean(save):
    task = load_task(save([HEADER, *ROWS]))
    (data,) = task.sets
    assert sorted(data.train.items.texts + data.dev.items.texts + data.test_items.texts) == sorted(TEXTS)
    return task.identity


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_delimiters_and_encodings(save, clean, delimiter, encoding):
    assert load_task(save([HEADER, *ROWS], encoding=encoding, delimiter=delimiter)).identity == clean


@pytest.mark.parametrize(
    "rows",
    [
        [["Batch 7"], ["Exported by", "me", "", ""], [], HEADER, *ROWS],
        [HEADER, [], *ROWS[:5], ["", "", "", ""], *ROWS[5:], [], []],
        [HEADER, *ROWS[:4], HEADER, *ROWS[4:]],
        [[" ID", "Text ", "ANNOTATOR", "Label"], *ROWS],
        [["", *HEADER, ""], *([n, *row, ""] for n, row in enumerate(ROWS))],
        [HEADER, *([f"{row[0]}.0", *row[1:]] for row in ROWS)],
        [HEADER, *([row[0], row[1] if row[2] == "a" else "", *row[2:]] for row in ROWS)],
        [HEADER, *ROWS, ["Total", "", "", 24]],
    ],
    ids=["titles", "empty rows", "joined", "header", "index", "float ids", "merged cells", "totals"],
)
def test_untidy_grids(save, clean, rows):
    assert load_task(save(rows)).identity == clean


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        "\n\n".join(map(json.dumps, RECORDS)),
        json.dumps({"version": 2, "rows": RECORDS}),
        json.dumps({key: [record[key] for record in RECORDS] for key in HEADER}),
        pd.DataFrame(RECORDS).to_json(),
    ],
    ids=["list", "lines", "wrapped", "columns", "pandas"],
)
def test_json(save, clean, text):
    assert load_task(save(text, "my.json")).identity == clean


def test_parquet_and_frames(tmp_path, clean):
    frame = pd.DataFrame([*RECORDS, RECORDS[0] | {"annotator": "c", "label": None}])  # the labels become floats
    frame.to_parquet(tmp_path / "my.parquet")
    assert load_task(tmp_path / "my.parquet").identity == clean
    task = load_task(frame.set_index("id"))
    again = load_task(**task.source)
    assert task.identity == again.identity == clean != load_task(frame[1:]).identity
    assert (again.board_name, again.sets[0].digest) == (task.board_name, task.sets[0].digest)


def test_a_workbook_s_sheet_is_found_or_asked_for(tmp_path, clean, monkeypatch):
    book, path = openpyxl.Workbook(), tmp_path / "my.xlsx"
    book.active.append(["Read me first"])
    for title in ("Votes", "Copy"):
        sheet = book.create_sheet(title)
        for row in [["A title"], [], HEADER, *ROWS]:
            sheet.append(row)
        book.save(path)
        assert load_task(path, reading={"sheet": "Copy" if title == "Copy" else None}).identity == clean
    with pytest.raises(HarnessError, match=r"Votes, Copy.*--sheet"):
        load_task(path)
    monkeypatch.setattr(data_files, "MOST_BYTES", path.stat().st_size)
    with pytest.raises(HarnessError, match="unpacked, holds over"):
        load_task(path)


def test_label_studio(save, clean):
    def annotation(who, label, **more):
        result = {"from_name": "verdict", "type": "choices", "value": {"choices": [str(label)]}}
        return {"completed_by": {"id": 1, "email": who}, "result": [result], **more}

    tasks = [
        {"id": n + 1, "data": {"text": text, "label": "imported"}, "annotations": []}
        for n, text in enumerate([*TEXTS, "not done"])
    ]
    for number, _, who, label in ROWS:
        tasks[number - 1]["annotations"].append(annotation(who, label))
    tasks[0]["annotations"].append(annotation("c", 0, was_cancelled=True))
    assert load_task(save(json.dumps(tasks), "export.json")).identity == clean


@pytest.mark.parametrize("year", [2023, 2025])
def test_lewidi_json(save, clean, year):
    items = {}
    for first, second in zip(ROWS[::2], ROWS[1::2], strict=True):
        votes = f"{first[3]},{second[3]}" if year == 2023 else {"a": str(first[3]), "b": str(second[3])}
        items[first[0]] = {"text": first[1], "annotation task": "", "annotators": "a,b", "annotations": votes}
    assert load_task(save(json.dumps(items), "set.json")).identity == clean


def test_a_hub_data_set_gives_its_class_names_and_splits(tmp_path):
    import datasets

    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["ham", "spam"]))
    for name, labels in {"train": [0, 1, 0, 1], "validation": [1], "test": [-1]}.items():
        columns = {"text": [f"{name} {n}" for n in range(len(labels))], "label": labels}
        datasets.Dataset.from_dict(columns, features).to_parquet(tmp_path / f"{name}.parquet")
    (data,) = load_task(f"hf:{tmp_path}").sets
    assert data.info.schema.classes == ("ham", "spam")
    assert (data.dev.items.texts, data.dev.labels.tolist(), data.test) == (["validation 0"], [[1]], None)


def test_the_hub_library_s_own_loaders_are_not_reachable():
    with pytest.raises(HarnessError, match="hf:owner/name"):
        load_task("hf:pandas")


def test_a_tsv_without_quoting_keeps_its_quotes_and_rows(save):
    texts = ['"opens a quote', "in between", 'closes it"', '"both" ends', "last"]
    for own in (texts, texts[:3] + texts[4:]):
        lines = ["text\tlabel", *(f"{text}\t{n % 2}" for n, text in enumerate(own))]
        (data,) = load_task(save("\n".join(lines), "my.tsv")).sets
        assert sorted(data.train.items.texts + data.dev.items.texts + data.test_items.texts) == sorted(own)


def test_another_code_page_is_asked_for_and_not_guessed(save):
    path = save(
        [["text", "label"], *([f"كان الطعام باردا والخدمة بطيئة {n}", n % 2] for n in range(9))], encoding="cp1256"
    )
    with pytest.raises(HarnessError, match="--encoding"):
        load_task(path)
    assert load_task(path, reading={"encoding": "cp1256"}).sets[0].train.items.texts[0].startswith("كان الطعام")


def test_half_an_emoji_is_replaced(save):
    records = [{"text": f"cut off {n} \ud83d", "label": n % 2} for n in range(6)]
    assert load_task(save(json.dumps(records), "my.json")).sets[0].train.items.texts[0].endswith("\ufffd")


def test_a_board_follows_the_content_and_not_the_name(save):
    first, same, other = (load_task(save([HEADER, *rows], "x y.csv")) for rows in (ROWS, ROWS, ROWS[:-1]))
    assert first.board_name == same.board_name == f"x-y-{first.identity}" != other.board_name


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("my.csv", "text,label\nfine,a\nwell, well,b\n", "my.csv, row 3, column 3"),
        ("my.csv", 'text,label\nfine,a\n"never closed,b\nmore,a\n', "my.csv, row 3: .*quotes"),
        ("my.csv", "text,label\nfine,a\ncut off", "my.csv, row 3, column 'label'"),
        ("my.csv", "", "no rows"),
        ("my.jsonl", '{"text": "a", "label": 1}\n{"text": }', "my.jsonl, line 2, column 10"),
        ("my.json", '["just text"]', "record 1: expected an object"),
        ("my.json", '[{"text": ["a"], "label": 1}]', "record 1, column 'text'"),
        ("my.json", "[" * 100_000, "more than 32 deep"),
        ("my.json", '[{"text": "a", "label": ' + "[" * 40 + "]" * 40 + "}]", "more than 32 deep"),
        ("my.json", '[{"data": {}, "annotations": [3]}]', "Label Studio"),
        ("my.xlsx", "text,label", "not a readable workbook"),
        ("my.parquet", "text,label", "not a readable Parquet"),
        ("my.pkl", "anything", "not in a format"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_gets_a_message_with_its_place(save, name, content, message):
    with pytest.raises(HarnessError, match=message):
        load_task(save(content, name))


def test_a_file_over_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(data_files, "MOST_BYTES", 100)
    with pytest.raises(HarnessError, match="the limit for a table"):
        load_task(save([HEADER, *ROWS]))


@given(st.lists(st.text(',;\t|"\n =\\é😀ab', max_size=12), min_size=4, max_size=8), st.sampled_from(",;\t"))
def test_any_text_survives_a_csv(save, drawn, delimiter):
    texts = [f"{n}{text}." for n, text in enumerate(drawn)]
    (data,) = load_task(save([["text", "label"], *zip(texts, "xy" * 4, strict=False)], delimiter=delimiter)).sets
    assert sorted(data.train.items.texts + data.dev.items.texts + data.test_items.texts) == texts


values = st.recursive(
    st.sampled_from([None, "", "a", "b", "a,b", "[]", "test", 0, 1, 2.5, True]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "choices"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("key", ["label", "votes", "annotator", "gold", "split", "id", "label_counts", "r1"])
@given(st.lists(values, min_size=6, max_size=6), st.sampled_from([None, "multi", "ordinal"]))
def test_odd_values_load_or_get_a_message(save, key, drawn, kind):
    base = {"r2": 1} if key in ("votes", "label_counts", "r1") else {"label": 1}
    records = [
        {"text": f"t{n}"} | {k: (v + n) % 2 for k, v in base.items()} | {key: own} for n, own in enumerate(drawn)
    ]
    stream = io.StringIO()
    csv.writer(stream).writerows([records[0], *(record.values() for record in records)])
    for path in (save(json.dumps(records), "my.json"), save(stream.getvalue())):
        with suppress(HarnessError):
            (data,) = load_task(path, reading={"kind": kind}).sets
            assert data.train.soft.sum(-1) == pytest.approx(1)
