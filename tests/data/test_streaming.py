import tracemalloc

import pandas as pd
import pytest

from harness.data.table.reading import Reading
from harness.data.table.streaming import read_items
from harness.errors import HarnessError

TEXTS = ["plain", "", 'a "quoted", two-line\ntext', "café ☕", "NA"]
WRITERS = {
    "new.csv": lambda frame, path: frame.to_csv(path, index=False),
    "semicolons.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", encoding="utf-8-sig"),
    "wide.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "new.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "new.parquet": lambda frame, path: frame.to_parquet(path),
    "new.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def rows(path, **options):
    chunks = read_items(path, **{"second": False} | options)
    return [row for items in chunks for row in zip(items.ids, items.texts, strict=True)]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("ids", [None, list("vwxyz")])
def test_every_format_gives_every_row_in_order(tmp_path, name, ids):
    WRITERS[name](pd.DataFrame(({"id": ids} if ids else {}) | {"text": TEXTS}), tmp_path / name)
    assert rows(tmp_path / name, size=2) == list(zip(ids or "12345", TEXTS, strict=True))


def test_a_plain_file_has_a_text_on_each_line(tmp_path):
    (tmp_path / "new.txt").write_bytes('Hi, everybody\r\n\r\n "cafe\u0301 \r\n'.encode())
    assert rows(tmp_path / "new.txt") == [("1", "Hi, everybody"), ("2", ""), ("3", '"café')]


def test_a_single_column_needs_no_quotes_around_commas(tmp_path):
    (tmp_path / "new.csv").write_text("text\nwell, well\nno; yes\n")
    assert rows(tmp_path / "new.csv") == [("1", "well, well"), ("2", "no; yes")]


def test_a_single_column_may_have_a_title_above_it(tmp_path):
    (tmp_path / "new.csv").write_text("Export of May, all shops\n\nText\nGood, cheap\ncomment\n")
    (items,) = read_items(tmp_path / "new.csv", second=False, reading=None)
    assert items.texts == ["Good, cheap", "comment"]


def test_columns_are_found_as_in_a_task_and_labels_are_ignored(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("Export\n\nPremise;words;label;labels\np;h;a;b\n")
    (items,) = read_items(path, second=True, reading=Reading({"text": "words"}))
    assert (items.texts, items.second) == (["h"], ["p"])
    with pytest.raises(HarnessError, match="--column text="):
        rows(path)
    with pytest.raises(HarnessError, match="--column second="):
        rows(path, second=True, reading=Reading({"text": "words", "second": ""}))


@pytest.mark.parametrize(
    ("name", "head", "line", "fault", "message"),
    [
        ("new.csv", b"id,text\n", b"1,%s\n", b"2,a,b\n", "row 3002, column 3"),
        ("new.csv", b"id,text\n", b"1,%s\n", b"2,caf\xe9\n", "--encoding"),
        ("new.jsonl", b"", b'{"text": "%s"}\n', b'{"text": \n', "line 3001"),
    ],
)
def test_a_fault_far_into_a_file_is_named(tmp_path, name, head, line, fault, message):
    (tmp_path / name).write_bytes(head + 3000 * (line % ("é" * 200).encode()) + fault)
    with pytest.raises(HarnessError, match=message):
        rows(tmp_path / name)


@pytest.mark.parametrize(("name", "line"), [("a.csv", "%s\n"), ("a.txt", "%s\n"), ("a.jsonl", '{"text": "%s"}\n')])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, name, line):
    monkeypatch.setattr("harness.data.table.streaming.TABLE_ROWS", 50)
    monkeypatch.setattr("harness.data.table.data_files.SAMPLE", 20_000)
    (tmp_path / name).write_text("text\n" * name.endswith("csv") + 2000 * (line % ("word " * 600)))
    next(read_items(tmp_path / name, second=False, size=1))  # imports
    tracemalloc.start()
    count = sum(map(len, read_items(tmp_path / name, second=False, size=50)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 2000
    assert peak < (tmp_path / name).stat().st_size / 3
