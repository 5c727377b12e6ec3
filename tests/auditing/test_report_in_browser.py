"""`report.html` in a real browser: the review, and its way back into Harness."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reviews import decisions_file
from shell import bash

import harness

HOSTILE = "</script><img src=x onerror=alert(1)><!--"
CLASSES = np.array(["bad", "fine", "good"])


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report(visit):
    """Audits a table and opens its report."""

    def opened(table, view="all", width=1200, **options):
        done = harness.audit(table, **options)
        return visit(done.folder / "report.html", f"#{view}", width)

    return opened


def crowd(items=300, classes=CLASSES):
    """Votes without texts. Three people are right 85% of the time, and gus always gives the first class."""
    rng, truth = np.random.default_rng(0), np.arange(items) % len(classes)
    votes = {who: (truth + (rng.random(items) < 0.15)) % len(classes) for who in ("ann", "bo", "cy")}
    return pd.concat(
        pd.DataFrame({"id": [f"i{n:03}" for n in range(items)], "annotator": who, "label": classes[own]})
        for who, own in (votes | {"gus": 0 * truth}).items()
    )


def ids(page, selector=".card"):
    return [text[1:] for text in page.locator(f"{selector} .id").all_text_contents()]


def tally(page):
    return tuple(int(count) for count in re.findall(r"\d+", page.text_content("#tally")))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def download(page):
    with page.expect_download() as event:
        page.click("#download")
    event.value.save_as(path := Path(event.value.suggested_filename))
    page.click("#saved .close")
    return path


def decided(page):
    return {own["id"]: own["label"] for own in json.loads(download(page).read_text("utf-8"))["decisions"]}


def test_keys_decide_undo_and_clear_and_a_later_download_takes_a_decision_back(report):
    page = report(crowd())
    first, second, third, *_ = ids(page)
    given = page.locator(".card .class.on bdi").all_text_contents()
    press(page, "c", "3", "1", "u")
    assert ids(page, ".current") == [third]
    assert decided(page) == {first: given[0], second: "good"}
    press(page, "k", "x")
    assert page.text_content("#unsaved") == "Not downloaded yet"
    assert decided(page) == {first: given[0], second: None}
    assert page.text_content("#unsaved") == ""


def test_classes_that_are_digits_are_their_own_keys(report):
    page = report(crowd(classes=np.arange(3)), reading={"kind": "ordinal"})
    first, second, *_ = ids(page)
    press(page, "0", "2")
    assert decided(page) == {first: "0", second: "2"}


def test_search_and_filters_reach_every_item_and_one_annotators_votes(report):
    table = crowd()
    page = report(table, "suspects")
    votes = table.pivot(index="id", columns="annotator", values="label")
    page.fill("[name=search]", unanimous := votes.index[votes.nunique(axis=1) == 1][-1])
    assert (ids(page), tally(page)) == ([], (0, 0))
    page.click("#elsewhere")
    assert ids(page) == [unanimous]
    page.click("#tabs [value=annotators]")
    page.click(".ranking bdi:text('bo')")
    page.select_option("[name=show]", "dissent")
    labels = pd.read_csv("audit/items.csv").set_index("id")["label"]
    assert set(ids(page)) == set(votes.index[votes["bo"] != labels[votes.index]])
    assert set(page.locator(".voter.chosen").all_text_contents()) == {"bo"}


def test_a_bulk_action_covers_every_page_but_not_the_sample_and_is_one_step_to_undo(report):
    page = report(crowd())
    items = pd.read_csv("audit/items.csv")
    page.select_option("[name=label]", label="bad")
    page.check("#select")
    page.click("#bulk [value=l]")
    page.keyboard.type("goo\n")
    chosen = items["id"][(items["label"] == "bad") & items["sample"].isna()]
    assert len(chosen) > 50
    assert decided(page) == dict.fromkeys(chosen, "good")
    page.click("#undo")
    assert tally(page) == (0, 0)


def test_several_labels_are_toggled_and_found_by_name(report):
    names = [f"tag {n}" for n in range(12)]
    page = report(crowd(classes=np.array([json.dumps([name]) for name in names])), reading={"kind": "multi"})
    page.fill("[name=search]", "i011")
    page.click(".card .class.on")
    for name in ("tag 3", "tag 1"):
        press(page, "l")
        page.keyboard.type(f"{name}\n")
    assert decided(page) == {"i011": ["tag 1", "tag 3"]}


def test_work_outlives_a_reload_and_a_new_audit_and_stays_with_its_own_data(report):
    page = report(crowd())
    first = ids(page)[0]
    press(page, "2")
    page.reload()
    assert sum(tally(page)) == 1
    harness.audit(crowd().replace("bad", "fine").replace("good", "bad"))  # the same path, ids and size
    page.reload()
    assert tally(page) == (0, 0)
    harness.audit(crowd()[::-1], aggregate="majority")  # the same data in another order
    page.reload()
    assert decided(page) == {first: "fine"}


def test_of_two_reviewers_the_later_decision_counts_whoever_downloads_last(report):
    page = report(crowd())
    first = ids(page)[0]
    press(page, "2")
    later = [{"id": first, "label": "good", "at": "2999-01-01T00:00:00Z"}]
    harness.audit(crowd(), decisions=[download(page), decisions_file(Path(), crowd(), {}, decisions=later)])
    page.reload()
    assert decided(page) == {first: "good"}


def test_a_browser_that_keeps_nothing_says_so(report):
    page = report(crowd())
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "c")
    assert page.is_visible("#not-kept")
    assert len(decided(page)) == 1


def test_users_text_stays_text_and_every_view_fits_a_phone(report):
    table = crowd(30, np.array([f"{HOSTILE}{n}" for n in range(3)]))
    table = table.assign(text="مرحبا " + table["id"] + HOSTILE + "w" * 200, annotator=HOSTILE + table["annotator"])
    page = report(
        table.assign(id=table["id"] + HOSTILE),
        width=390,
        reading={"kind": "single"},
        probabilities=np.full((30, 3), 1 / 3),
    )
    page.fill("[name=search]", "ONERROR=alert(1)")
    assert set(page.locator("mark").all_text_contents()) == {"onerror=alert(1)"}
    assert page.locator(".text").first.evaluate("text => getComputedStyle(text).direction") == "rtl"
    page.click("#unfold")
    for tab in page.locator("#tabs button").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert sorted(page.locator(".key li").all_text_contents()) == sorted(set(table["annotator"]))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_the_graph_has_whole_names_and_its_caption_counts_what_is_drawn(report):
    rng = np.random.default_rng(0)
    votes = [(n, f"WWWWWWWWWWWW{who:04}", n % 2 ^ (rng.random() < 0.1)) for n in range(30) for who in range(45)]
    page = report(pd.DataFrame(votes, columns=["id", "annotator", "label"]), "annotators")
    caption, frame = page.text_content("#graph p"), page.locator("svg").bounding_box()
    assert f"the {page.locator('svg circle').count()} of 45 annotators" in caption
    assert f"the {page.locator('svg path').count()} of their {40 * 39 // 2} lines" in caption
    for name in page.locator("svg g text").all():
        box = name.bounding_box()
        assert len(name.text_content()) == 16
        for start, size in (("x", "width"), ("y", "height")):
            assert frame[start] <= box[start] <= frame[start] + frame[size] - box[size]


def test_a_crowds_page_shows_a_spammers_evidence_and_the_items_that_need_a_vote(report):
    page = report(crowd(), "annotators")
    assert page.text_content(".ranking .flagged") == "likely spam: answered bad on all 300"
    page.click("#tabs [value=votes]")
    need = pd.read_csv("audit/items.csv").set_index("id")["vote_need"]
    assert need[ids(page)].tolist() == need.nlargest(len(ids(page))).tolist() != []


def test_a_review_goes_from_the_report_to_a_second_audit_and_the_corrected_file(visit, tmp_path):
    truth = pd.Series(CLASSES[np.arange(400) % 3], [f"r{n}" for n in range(400)])
    is_wrong, doubted = np.arange(400) % 5 == 0, np.arange(400) % 50 == 1  # the model errs on the doubted ones
    table = pd.DataFrame({"id": truth.index, "note": "kept, as it is", "text": "review " + truth.index})
    table["label"] = CLASSES[(np.arange(400) + is_wrong) % 3]
    table.rename(columns={"text": "what's said"}).to_csv("my file.csv", index=False)
    reading = {"columns": {"text": "what's said"}}
    np.save("model.npy", 0.85 * np.eye(3)[(np.arange(400) + doubted) % 3] + 0.05)
    original = Path("my file.csv").read_bytes()

    def run(command):
        done = bash(command, tmp_path)
        assert done.returncode == 0, done.stderr

    def check(page, count):
        """Gives the next items their true labels."""
        for _ in range(count):
            (id_,) = ids(page, ".current")
            press(page, str(list(CLASSES).index(truth[id_]) + 1))
            yield id_

    harness.audit("my file.csv", probabilities="model.npy", reading=reading)
    page = visit(tmp_path / "audit/report.html", width=1200)
    assert "not known yet" in page.text_content(".judgement")
    page.click("button:text('Check the sample')")
    assert page.locator(".card .accept, .card .verdict").count() == 0
    sample = [*check(page, 60)]
    page.reload()
    sample += check(page, 40)
    assert page.is_visible("#sample-done")
    download(page)
    run(page.locator("#saved pre").first.text_content())

    wrong = json.loads(Path("audit/summary.json").read_text())["wrong"]
    assert (wrong["basis"], wrong["checked"]) == ("sample", 100)
    assert wrong["low"] <= is_wrong.sum() <= wrong["high"]
    page = visit(tmp_path / "audit/report.html", width=1200)  # a browser that has none of the earlier work
    assert "95% interval" in page.text_content(".judgement")
    suspects = [*check(page, int(page.text_content("#tabs [value=suspects] span")))]
    assert set(suspects) == set(truth.index[is_wrong | doubted]) - set(sample)
    download(page)
    run(page.locator("#saved pre").last.text_content())

    copy = pd.read_csv("my file-corrected.csv").rename(columns={"what's said": "text"})
    assert copy.drop(columns="label_before_audit").equals(table.assign(label=truth.to_numpy()))
    assert set(copy["id"][copy["label_before_audit"].notna()]) == {*sample, *suspects}
    assert Path("my file.csv").read_bytes() == original
    third = harness.audit("my file-corrected.csv", probabilities="model.npy", reading=reading).summary
    assert (third["corrected"], third["probably_wrong"], third["model_disagrees"]) == (is_wrong.sum(), 0, 0)


def test_gold_needs_no_check_and_is_accepted_in_bulk(report):
    table = crowd(30).assign(gold=lambda table: np.where(table["id"] < "i010", "good", table["label"].iloc[0]))
    page = report(table, "")
    assert page.locator("#tabs [value=sample]").count() == 0
    page.check("#select")
    press(page, "a")
    items = pd.read_csv("audit/items.csv").set_index("id").query("label != gold")
    assert decided(page) == items["gold"].to_dict() != {}


def test_shares_are_shown_where_a_file_has_no_votes(report):
    table = pd.DataFrame({"text": [f"text {n}" for n in range(8)], "share_a": 0.25, "share_b": 0.75})
    page = report(table, probabilities=np.full((8, 2), 0.5))
    assert page.locator(".card .votes").first.locator("span").all_text_contents() == ["b 75%", "a 25%"]
