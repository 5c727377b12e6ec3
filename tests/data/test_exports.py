"""Tools' exports, marks for no label, and several files at once."""

import csv
import gzip
import io
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.auditing.audited_set import load_whole
from harness.auditing.sheets import spreadsheet
from harness.data.content import spelt
from harness.data.loading import load_task
from harness.data.new_task import write_template
from harness.data.table import cells, data_files
from harness.data.table.formats import open_tables
from harness.data.table.reading import Reading
from harness.errors import HarnessError
from harness.results.archive import in_memory
from harness.results.board_setting import setting_of, task_of

TEXTS = [f"text number {n}" for n in range(12)]
VOTES = [(n, text, who, ("no", "yes")[(n + (who == "b")) % 3 > 0]) for n, text in enumerate(TEXTS) for who in "ab"]
RIGHT = sorted(vote[1:] for vote in VOTES)
WITH_VOID = [*VOTES, *((n, text, "void", "junk") for n, text in enumerate(TEXTS[:5]))]


def votes_in(source, **reading):
    whole = load_whole(source, reading)
    votes, texts, names = whole.split.votes, whole.split.items.texts, [*whole.split.votes.names, ""]
    cast = zip(votes.item, votes.annotator, votes.label, strict=True)
    return sorted((texts[item], names[who], spelt(label, whole.info.schema)) for item, who, label in cast)


def by_item(record):
    return [record(n, text, [vote[2:] for vote in WITH_VOID if vote[0] == n]) for n, text in enumerate(TEXTS)]


def responses(own):
    return [
        {"value": label, "user_id": who, "status": "discarded" if who == "void" else "submitted"} for who, label in own
    ]


def flat(own):
    lists = {key: [each[key] for each in responses(own)] for key in ("value", "user_id", "status")}
    return {"q.responses": lists["value"], "q.responses.users": lists["user_id"], "q.responses.status": lists["status"]}


def annotation(who, label, kind="choices"):
    result = {"from_name": "q", "type": kind, "value": {kind: label}}
    return {"completed_by": {"email": who}, "was_cancelled": who == "void", "result": [result]}


EXPORTS = {
    "Mechanical Turk": [
        {
            "HITId": n,
            "Title": "Rate it",
            "WorkerId": who,
            "AssignmentStatus": "Rejected" if who == "void" else "Submitted",
        }
        | {"Input.utt": text, "Answer.q": label}
        for n, text, who, label in WITH_VOID
    ],
    "Toloka": [
        {"INPUT:utt": text, "OUTPUT:q": label, "ASSIGNMENT:worker_id": who}
        | {"ASSIGNMENT:status": "SKIPPED" if who == "void" else "APPROVED"}
        for _, text, who, label in WITH_VOID
    ],
    "CrowdFlower or Appen": [
        {"_unit_id": n, "_id": at, "_tainted": who == "void", "_worker_id": who, "q": label, "category": "shop"}
        | {"q_gold": {0: "no", 1: "no\nyes"}.get(n, ""), "text": text}
        for at, (n, text, who, label) in enumerate(WITH_VOID)
    ],
    "Label Studio (JSON)": by_item(
        lambda n, text, own: {"id": n, "data": {"text": text}, "annotations": [annotation(a, [b]) for a, b in own]}
    ),
    "Prodigy": [
        {"text": text, "_input_hash": n, "accept": [label], "_session_id": who}
        | {"answer": "ignore" if who == "void" else "accept"}
        for n, text, who, label in WITH_VOID
    ],
    "Argilla (records)": by_item(
        lambda n, text, own: {"id": n, "fields": {"utt": text}, "responses": {"q": responses(own)}}
    ),
    "Argilla (flat records)": by_item(
        lambda n, text, own: {"id": n, "text": text, "status": "completed", "label.suggestion": "no"} | flat(own)
    ),
    "Argilla 1 (feedback)": by_item(lambda n, text, own: {"text": text, "q": responses(own), "external_id": n}),
    "Argilla 1": [
        {
            "text": text,
            "annotation": label,
            "annotation_agent": who,
            "status": "Discarded" if who == "void" else "Validated",
        }
        for _, text, who, label in WITH_VOID
    ],
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tool_s_export_gives_its_votes_without_void_work(save, tmp_path, tool):
    path = save(json.dumps(EXPORTS[tool]), "export.json")
    assert votes_in(path) == RIGHT
    task = load_task(path)
    assert f"from {tool}:" in task.notes[0]
    assert any(note.startswith("Left out work in 5 rows") for note in task.notes)
    write_template("again", tmp_path / "task.toml", path)
    assert load_task(tmp_path / "task.toml").sets[0].digest == task.sets[0].digest


@pytest.mark.parametrize("tool", ["Mechanical Turk", "Toloka", "CrowdFlower or Appen"])
def test_a_tool_s_names_match_in_any_case(tool):
    assert votes_in(pd.DataFrame(EXPORTS[tool]).rename(columns=str.lower)) == RIGHT


def test_labels_that_prodigy_accepted_one_at_a_time_are_one_vote():
    rows = [
        {"text": text, "_input_hash": n, "label": label, "answer": "accept" if (n + at) % 3 else "reject"}
        for n, text in enumerate(TEXTS)
        for at, label in enumerate("ABC")
    ]
    found = votes_in(pd.DataFrame(rows))
    assert (len(found), found[:2]) == (12, [(TEXTS[0], "", ["B", "C"]), (TEXTS[1], "", ["A", "B"])])


def test_test_questions_are_gold_unless_they_accept_several_answers():
    whole = load_whole(pd.DataFrame(EXPORTS["CrowdFlower or Appen"]))
    assert whole.truth[:3, 0].tolist() == [0, -1, -1]


def test_a_tool_s_items_stay_apart_though_they_share_a_text():
    frame = pd.DataFrame(EXPORTS["Toloka"]).assign(**{"INPUT:text": "one text"})
    assert len(load_whole(frame).split) == len(TEXTS)


def test_a_taxonomy_s_path_is_one_label_in_json_and_in_csv(save):
    paths = [[["Shop", "Price"]], [["Shop", "Price"], ["Post"]], [["Post"]]] * 4
    tasks = [
        {"id": n, "data": {"text": text}, "annotations": [annotation("a", own, "taxonomy")]}
        for n, (text, own) in enumerate(zip(TEXTS, paths, strict=True))
    ]
    rows = [
        [n, "a", 1.5, text, json.dumps([{"taxonomy": own}])]
        for n, (text, own) in enumerate(zip(TEXTS, paths, strict=True))
    ]
    found = votes_in(save(json.dumps(tasks), "export.json"), columns={"label": "q"})
    assert found == votes_in(save([["annotation_id", "annotator", "lead_time", "text", "topic"], *rows]))
    assert ("text number 1", "a", ["Post", "Shop > Price"]) in found


def test_a_row_of_data_is_never_the_header(save):
    rows = [[f"line {n}", "statement", ""] for n in range(25)]
    rows[20] = ["comment", "category", ""]
    with pytest.raises(HarnessError, match="--column label=act"):
        load_task(save([["text", "act", "notes"], *rows]))


def test_columns_about_annotators_are_not_annotators():
    frame = pd.DataFrame(VOTES, columns=["id", "text", "annotator_id", "label"])
    assert votes_in(frame.assign(annotator_race="x", annotator_income="y")) == RIGHT


def labelled(labels, **more):
    return pd.DataFrame({"text": [f"text {n}" for n in range(12)], "label": (labels * 12)[:12]} | more)


@pytest.mark.parametrize(
    ("labels", "reading", "classes"),
    [
        (["1", "NA", "2"], {}, ("1", "2")),
        (["TRUE", "-", "FALSE"], {}, ("FALSE", "TRUE")),
        (["-1", "0", "1"], {}, ("-1", "0", "1")),
        (["+", "-"], {}, ("+", "-")),
        (["none", "racism", "sexism"], {}, ("none", "racism", "sexism")),
        (["EU", "NA", "SA"], {"classes": ["EU", "NA", "SA"]}, ("EU", "NA", "SA")),
        (["no", "NA", "yes"], {"missing": ["NA"]}, ("no", "yes")),
        (["no", "#N/A", "yes", "99"], {"missing": ["#N/A", "99"]}, ("no", "yes")),
        (["0.5", "0.50", "1,5", "1.5"], {}, ("0.5", "1,5")),
    ],
)
def test_a_mark_for_no_label_is_no_class(labels, reading, classes):
    assert load_whole(labelled(labels), reading).info.schema.classes == classes


@pytest.mark.parametrize("labels", [["EU", "NA", "SA"], ["no", "-", "yes"], ["0", "-1", "1", "2"]])
def test_a_mark_that_could_be_a_class_is_asked_about(labels):
    with pytest.raises(HarnessError, match=f"row 2, column 'label'.*--missing={labels[1]}, .*--classes="):
        load_task(labelled(labels))


def test_a_gold_minus_one_is_a_class_that_counts_name():
    frame = labelled(["-1", "1"], **{"n_-1": 1, "n_1": 2}).rename(columns={"label": "gold"})
    assert load_whole(frame).truth[:, 0].tolist() == [0, 1] * 6


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (labelled([*"ababababa", "0", "1", "0"], split=["train"] * 9 + ["test"] * 3), "test has the classes 0, 1, and"),
        (labelled([f"code {n}" for n in range(12)]), "12 items have 12 different labels"),
        (
            pd.DataFrame([[n % 3, who, n % 2] for n in range(12) for who in "ab"], columns=["id", "worker", "label"]),
            "18 of 24 votes would be dropped.*--column id=NAME",
        ),
    ],
)
def test_what_can_only_be_a_misreading_is_refused(frame, message):
    with pytest.raises(HarnessError, match=message):
        load_whole(frame)


def as_csv(rows):
    csv.writer(stream := io.StringIO()).writerows(rows)
    return stream.getvalue()


def write(folder, files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w") as archive:
        for name in files:
            archive.write(folder / name, f"export/{name}")
    return folder


PAIRS = [[text, ("no", "yes")[n % 2]] for n, text in enumerate(TEXTS)]
BY_SPLIT = {
    "my_train.csv.gz": as_csv([["text", "label"], *PAIRS[:6]]),
    "dev/part.jsonl": "\n".join(json.dumps({"sentence": text, "class": label}) for text, label in PAIRS[6:9]),
    "test.csv": as_csv([["id", "text"], *enumerate(TEXTS[9:])]),
    "README.txt": "Read me",
}


@pytest.mark.parametrize("source", ["set", "set.zip", "set/my_train.csv.gz,set/dev/part.jsonl,set/test.csv"])
def test_files_for_each_split_may_differ_in_format_and_columns(tmp_path, monkeypatch, source):
    write(tmp_path / "set", BY_SPLIT)
    monkeypatch.chdir(tmp_path)
    (data,) = (task := load_task(source)).sets
    assert [data.train.items.texts, data.dev.items.texts, data.test_items.texts] == [TEXTS[:6], TEXTS[6:9], TEXTS[9:]]
    assert (data.dev.labels[:, 0].tolist(), data.test) == ([0, 1, 0], None)
    setting = setting_of(task, tmp_path)
    monkeypatch.chdir(tmp_path / "set")
    assert task_of(setting, tmp_path).identity == task.identity


@pytest.mark.parametrize("suffix", ["", ".zip"])
def test_files_that_label_the_same_items_are_one_for_each_annotator(tmp_path, suffix):
    def own(name):  # as doccano writes it, with an empty list where someone has not labelled a text
        records = [
            {"id": n, "text": text, "label": [label], "Comments": []} for n, text, who, label in VOTES if who == name
        ]
        return "\n".join(map(json.dumps, [*records, {"id": 99, "text": "not done", "label": [], "Comments": []}]))

    folder = write(tmp_path / "set", {"a.jsonl": own("a"), "b.jsonl": own("b")})
    assert votes_in(folder.with_suffix(suffix)) == RIGHT


def test_parts_of_one_table_are_not_annotators(tmp_path):
    parts = {f"part-{n}.csv": as_csv([["text", "label"], *PAIRS[n::2]]) for n in range(2)}
    assert votes_in(write(tmp_path / "set", parts)) == sorted((text, "", label) for text, label in PAIRS)


@pytest.mark.parametrize("toml", [False, True])
def test_a_corrected_audit_sheet_beside_the_original_dev_and_test_keeps_all_three(tmp_path, toml):
    rows = [
        [n, text, "no" if n else "yes", 0.1, json.dumps({"a": "no", "b": ("no", "yes")[n > 3]}), "no"]
        for n, text in enumerate(TEXTS[:6])
    ]
    sheet = pd.DataFrame(rows, columns=["id", "text", "label", "suspicion", "votes", "original"])
    files = {
        name: as_csv([["utt", "worker", "verdict"], *(vote[1:] for vote in VOTES if vote[0] in span)])
        for name, span in {"dev.csv": range(6, 9), "test.csv": range(9, 12)}.items()
    }
    files["items.csv"] = spreadsheet(sheet)
    if toml:
        files["task.toml"] = (
            'format = 1\nname = "x"\nfiles = { train = "items.csv", dev = "dev.csv", test = "test.csv" }'
        )
    (data,) = load_task(write(tmp_path / "set", files), reading={"columns": {"text": "utt", "label": "verdict"}}).sets
    assert [len(split.votes) for split in (data.train, data.dev, data.test)] == [12, 6, 6]
    assert (len(data.dev), data.train.soft[0].tolist(), data.train.soft[5].tolist()) == (3, [[0, 1]], [[0.5, 0.5]])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.md": ""}, "holds no .csv"),
        ({"a.csv": "", "a.json": ""}, "one table in two formats"),
        ({"train.csv": as_csv([["text", "label"], *PAIRS]), "dev.csv": "text,x\na,b"}, "dev.csv: no filled column"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(tmp_path, files, message):
    with pytest.raises(HarnessError, match=message):
        load_task(write(tmp_path / "set", files))


def test_limits_apply_to_what_is_unpacked(tmp_path, monkeypatch):
    folder = write(tmp_path / "set", {"a.csv.gz": as_csv([["text", "label"], *PAIRS * 100])})
    monkeypatch.setattr(cells, "MOST_ROWS", 1000)
    with pytest.raises(HarnessError, match="over 1,000 rows"):
        load_task(folder / "a.csv.gz")
    monkeypatch.setattr(data_files, "MOST_BYTES", 10_000)
    with pytest.raises(HarnessError, match="the limit for a table"):
        load_task(folder.with_suffix(".zip"))


@pytest.mark.parametrize("name", ["my.csv.gz", "my.zip"])
def test_a_damaged_archive_gets_a_message(save, name):
    with pytest.raises(HarnessError, match=f"Could not read {name}"):
        load_task(save(gzip.compress(b"text,label\n" * 99)[:-12], name))


words = st.text(",;\t|\"\n '=\\é€ab", max_size=8).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(words, words, words), min_size=1, max_size=40),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([None, 1, 7]),
)
def test_any_grid_gives_its_cells_back_whole_or_in_parts(rows, delimiter, encoding, quoting, size):
    csv.writer(stream := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(
        [["text", "a b", "label"], *rows]
    )
    tables = list(open_tables(in_memory("my.csv", stream.getvalue().encode(encoding)), Reading(), size))
    assert [row for table in tables for row in cells.Column.zipped(*table.columns.values()).at()] == rows
    assert [number for table in tables for number in table.numbers] == list(range(2, len(rows) + 2))


@given(st.binary(max_size=60), st.sampled_from([*data_files.SUFFIXES, ".csv.gz", ".zip"]))
def test_any_bytes_after_a_header_load_or_get_a_message(save, drawn, suffix):
    try:
        (data,) = load_task(save(as_csv([["text", "label"], *PAIRS]).encode() + drawn, f"my{suffix}")).sets
    except HarnessError as error:
        assert f"my{suffix}" in str(error)
    else:
        assert set(TEXTS) <= {*data.train.items.texts, *data.dev.items.texts, *data.test_items.texts}


def test_the_first_accent_may_come_late_in_a_windows_file(save, monkeypatch):
    monkeypatch.setattr(data_files, "SAMPLE", 64)
    path = save([["text", "label"], *PAIRS, ["Déjà vu, très cher", "no"]], encoding="cp1252")
    assert ("Déjà vu, très cher", "", "no") in votes_in(path)
