"""Definitions, the built-in tasks, export and the template."""

import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from harness.cli.show import render_task
from harness.crowd.describe_task import describe_task
from harness.data.catalog import builtin_paths, builtin_tasks
from harness.data.definition import read_definition
from harness.data.export import export_task
from harness.data.loading import load_task
from harness.data.new_task import write_template
from harness.data.readers import lewidi, sst
from harness.data.table.reading import Reading
from harness.errors import HarnessError

ROWS = [["Words", "al", "bo"], *([f"text {n}", n % 3, n % 2] for n in range(20))]
READING = Reading({"text": "Words", "votes": ["al", "bo"]}, "ordinal")


@pytest.mark.parametrize("name", builtin_tasks())
def test_a_built_in_task_states_its_facts_and_pins_its_source(name):
    definition = read_definition(builtin_paths()[name])
    assert (definition.name, definition.title) == (name, builtin_tasks()[name])
    assert all([definition.citation, definition.licence])
    for entry in definition.bibtex.split("\n\n"):
        assert re.fullmatch(r"@\w+\{[\w-]+,\n(  \w+ = \{[^=]+\},\n)+\}\n?", entry)
        assert entry.count("{") == entry.count("}")
    on_github = [file.url for spec in definition.sets.values() for file in spec.all_files if "github" in str(file.url)]
    assert all(re.search("/[0-9a-f]{40}/", url) for url in on_github)
    assert all(spec.classes and spec.language and spec.metric for spec in definition.sets.values())
    assert name == "demo" or all(spec.pin for spec in definition.sets.values())
    assert all(set(figures.sets) <= set(definition.sets) for figures in definition.published)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("lewidi", [(6592, 1104, 3057), (784, 168, 168), (657, 141, 145), (2398, 812, 840)]),
        ("lewidi2025", [(5628, 704, 704), (12017, 3005, 3756), (400, 50, 50), (388, 50, 50)]),
        ("sst2", [(6920, 872, 1821)]),
        ("sst5", [(8544, 1101, 2210)]),
        ("yelp5-small", [(5000, 1000, 1000)]),
        ("amazon5-small", [(5000, 1000, 1000)]),
        ("noisy-ag-news", [(9000, 1000, 7600)]),
        ("african-news", [(2045 - 307, 307, 582), (1340 - 201, 201, 379)]),
        ("goemotions", [(43410, 5426, 5427)]),
        ("goemotions-ekman", [(43410, 5426, 5427)]),
    ],
)
def test_real_sets_have_their_official_sizes_and_account_for_what_they_drop(real_data, name, sizes):
    task = load_task(name)
    dropped = sum(int(note.split("Dropped ")[1].split()[0]) for note in task.notes if "Dropped" in note)
    assert [(len(data.dev), len(data.test)) for data in task.sets] == [own[1:] for own in sizes]
    assert sum(len(data.train) for data in task.sets) + dropped == sum(own[0] for own in sizes)
    for data in task.sets:
        train, dev, test = (
            {
                re.sub(r"\s", "", "\0".join(pair)).lower()
                for pair in zip(items.texts, items.second or items.texts, strict=True)
            }
            for items in (data.train.items, data.dev.items, data.test_items)
        )
        assert not train & (dev | test)
        assert set(data.test_items.table.column_names) <= {"id", "text", "second", "annotators"}
        assert all(len(set(names)) == len(names) for names in data.test_items.annotators or [])


def test_real_noisy_labels_are_wrong_a_fifth_of_the_time(real_data):
    (data,) = load_task("noisy-ag-news").sets
    wrong = (data.train.labels != data.train_truth).sum() + (data.dev.labels != data.dev_truth).sum()
    assert wrong in (1973, 1974, 1975)  # 19.75%, less two items that are also in test


def test_african_news_is_noisy_in_train_and_dev_and_clean_in_test(real_data):
    hausa, yoruba = load_task("african-news").sets
    for data, share in ((hausa, 0.504), (yoruba, 0.333)):
        wrong = [data.train.labels != data.train_truth, data.dev.labels != data.dev_truth]
        assert np.concatenate(wrong).mean() == pytest.approx(share, abs=0.003)
        assert wrong[1].mean() == pytest.approx(share, abs=0.07)
    assert np.bincount(hausa.test.labels[:, 0]).tolist() == [90, 124, 127, 81, 160]


def test_headlines_take_their_truth_from_a_file_with_the_same_rows(save):
    def table(rows):
        return save([["news_title", "label"], *rows], "news.tsv", delimiter="\t").as_posix()

    def task(truth):
        noisy, test = table([f'"{n}" said', "a"] for n in range(20)), table([["late", "b"]])
        files = f'files = {{ train = "{noisy}", truth = "{table(truth)}", test = "{test}" }}'
        return load_task(save(f'format = 1\nname = "x"\nreader = "headlines"\nclasses = ["a", "b"]\n{files}', "x.toml"))

    truth = [[f'"{n}" said', "ab"[n % 2]] for n in range(20)]
    (data,) = task(truth).sets
    for split, known in ((data.train, data.train_truth), (data.dev, data.dev_truth)):
        assert not split.labels.any()
        assert known[:, 0].tolist() == [int(text.split('"')[1]) % 2 for text in split.items.texts]
    with pytest.raises(HarnessError, match="same headlines in the same order"):
        task(truth[::-1])


def test_a_member_shares_its_suite_s_identity(real_data):
    suite, member = load_task("lewidi"), load_task("LeWiDi/HS_Brexit")
    assert (member.identity, member.members, member.board_name) == (suite.identity, suite.members, "lewidi")
    assert member.source == {"source": "lewidi/hs-brexit"}


def test_the_judged_turn_is_the_text_and_the_nearest_turn_leads_the_context():
    turns = json.dumps({"prev_agent": "first", "prev_user": "_", "agent": "third", "user": "judged"})
    assert lewidi.text_and_context(turns) == ("judged", "third\nfirst")
    assert lewidi.text_and_context({"post": "before", "reply": "judged"}) == ("judged", "before")


def test_a_tree_gives_its_sentence():
    assert sst.sentence(r"(3 (2 -LRB-) (4 (3 good\/fun) (2 -RRB-)))") == "( good/fun )"


def test_the_demo_s_files_are_what_its_generator_writes():
    folder = builtin_paths()["demo"].with_suffix("")
    for name, content in runpy.run_path(str(folder / "generate.py"))["generate"]().items():
        assert (folder / f"{name}.jsonl").read_text("utf-8") == content


def test_loading_and_scoring_import_no_heavy_library():
    code = "import sys, harness.scoring.metrics, harness.data.loading as l; l.load_task('demo'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "datasets", "sklearn", "torch"} & set(modules)


def test_a_limit_is_stratified_nested_and_has_its_own_board():
    whole, half, few = (load_task("demo", limit=limit) for limit in (None, 165, 30))
    counts = [np.bincount(task.sets[0].train.labels[:, 0]) for task in (whole, half)]
    assert counts[1] == pytest.approx(counts[0] / 2, abs=1)
    assert set(few.sets[0].train.items.ids) < set(half.sets[0].train.items.ids)
    assert few.sets[0].test_items.ids == whole.sets[0].test_items.ids
    assert len({task.identity for task in (whole, half, few)}) == 3
    assert few.board_name == "demo-limit-30"


def test_a_task_s_source_loads_it_again(save):
    task = load_task(save(ROWS), limit=8, metric="Wasserstein", reading=READING)
    again = load_task(**json.loads(json.dumps(task.source)))
    assert (again.identity, again.sets[0].info) == (task.identity, task.sets[0].info)


@pytest.mark.parametrize("name", ["demo", "lewidi/convabuse", "lewidi2025/varierrnli"])
def test_an_export_loads_back_equal(request, tmp_path, name):
    if name != "demo":
        request.getfixturevalue("real_data")
    task = load_task(name)
    private, public = (load_task(export_task(task, tmp_path / str(own), test_labels=own)) for own in (True, False))
    assert private.identity == public.identity == task.identity
    assert public.bibtex == task.bibtex != ""
    assert (private.sets[0].digest, private.sets[0].info) == (task.sets[0].digest, task.sets[0].info)
    assert public.sets[0].digest == replace(task.sets[0], test=None).digest
    lines = next((tmp_path / "False").glob("*-test.jsonl")).read_bytes().splitlines()
    assert {key for line in lines for key in json.loads(line)} <= {"id", "text", "second", "annotators"}


def test_a_template_reads_its_file_as_the_options_did(save, tmp_path):
    data, path = save(ROWS), tmp_path / "mine.toml"
    write_template("mine", path, data, READING)
    assert load_task(path).identity == load_task(data, reading=READING).identity
    with pytest.raises(HarnessError, match="exists already"):
        write_template("mine", path)
    write_template("blank", tmp_path / "blank.toml")
    with pytest.raises(HarnessError, match=r"blank\.csv is missing"):
        load_task(tmp_path / "blank.toml")


def test_a_template_without_data_leaves_open_what_the_data_decides(save):
    rows = [[f"this is the text that you have {n}", *"ab", "ab"[n % 2]] for n in range(20)]
    data = save([["text", "r1", "r2", "r3"], *rows], "mine.csv")
    reading = Reading({"votes": ("r1", "r2", "r3")})
    write_template("mine", data.with_suffix(".toml"), reading=reading)
    info = load_task(data.with_suffix(".toml")).sets[0].info
    assert info == load_task(data, reading=reading).sets[0].info
    assert (info.language, info.metric) == ("en", "soft_ce")


@pytest.mark.parametrize("base", ["demo", "lewidi/hs-brexit"])
def test_a_task_extends_a_built_in_one_or_a_member_of_a_suite(request, save, base):
    if base != "demo":
        request.getfixturevalue("real_data")
    task = load_task(save(f'format = 1\nextends = "{base}"\nname = "mine"\nmetric = "brier"', "mine.toml"))
    (data,), (theirs,) = task.sets, load_task(base).sets
    assert (data.digest, data.info) == (theirs.digest, replace(theirs.info, name="mine", metric="brier"))
    assert (task.version, task.published) == (1, ())


def test_a_summary_gives_sizes_balance_and_agreement(save):
    rows = [[f"text {n}", "a", "ab"[n % 4 == 0], "a", "train"] for n in range(8)]
    path = save([["text", "r1", "r2", "r3", "split"], *rows, ["x", *"bbb", "dev"], ["y", "", "", "", "test"]])
    description = json.loads(json.dumps(describe_task(path)))
    splits = description["sets"]["my"]["splits"]
    assert (splits["train"]["votes_per_item"], splits["train"]["balance"]) == (3, {"a": 1, "b": 0})
    assert splits["train"]["agreement"] == pytest.approx((6 * 1 + 2 / 3) / 8)
    assert splits["test"] == {"items": 1}
    assert "100.0%" in render_task(description)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("lewdi", {}, "Did you mean lewidi"),
        ("lewidi/brexit", {}, "Did you mean hs-brexit"),
        ("armis", {}, "Ask for lewidi/armis"),
        ("missing.csv", {}, "does not exist"),
        ("demo", {"metric": "wasserstein"}, "needs ordinal labels"),
        ("demo", {"limit": 0}, "--limit"),
        ("demo", {"reading": READING}, "takes no reading options"),
    ],
)
def test_a_wrong_request_gets_a_message(source, options, message):
    with pytest.raises(HarnessError, match=message):
        load_task(source, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('format = 2\nname = "x"', "upgrade"),
        ("format = 1\nname = x", "line 2"),
        ('format = 1\nname = "../x"', "`name`: use up to"),
        ('format = 1\nname = "x"\nlangauge = "en"', "Did you mean language"),
        ('format = 1\nname = "x"\nkind = "many"', "`kind`.*ordinal"),
        ('format = 1\nname = "x"', "names no data"),
        ('format = 1\nextends = "lewidi/brexit"', "Did you mean hs-brexit"),
        ('format = 1\nname = "x"\nreader = "lewidi"\nfiles.train = "x.toml"', "not in the `lewidi` layout"),
    ],
)
def test_a_wrong_definition_gets_a_message(save, text, message):
    with pytest.raises(HarnessError, match=message):
        load_task(save(text, "x.toml"))
