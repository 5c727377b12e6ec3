"""`index.html` in a real browser."""

import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pandas as pd
import pytest
from board_entries import HOSTILE, LONG_TEAM, competition, enter, three, written
from entries import guesses

import harness
from harness.results.manifest import PROTOCOL
from harness.results.submission import save

# Text of a plot that overlaps other text or leaves its picture, and whatever sticks out of the screen.
MISFITS = """() => {
  const shown = selector => [...document.querySelectorAll(selector)].filter(each => each.checkVisibility());
  const box = each => each.getBoundingClientRect(), texts = shown("svg text"), width = innerWidth;
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  return [
    ...texts.filter(a => texts.some(b => a !== b && meet(box(a), box(b)))),
    ...texts.filter(each => box(each).right > box(each.closest("svg")).right + 1),
    ...shown("h1, h2, h3, p, select, nav a, .drawn td, .drawn td *, svg, dl").filter(each => box(each).right > width),
    ...(document.documentElement.scrollWidth > width ? [document.head] : []),
  ].map(each => each.outerHTML.slice(0, 200));
}"""


@pytest.fixture
def index(demo, tmp_path):
    """A leaderboard with runs at three rates of noise, and a team's own file of model-written predictions."""
    for noise in (None, "flip:0.2", "flip:0.4"):
        three(demo, tmp_path, noise=noise, protocol=PROTOCOL)
        enter(demo, tmp_path, "hopeless", -9, noise=noise, protocol=PROTOCOL)
    made = enter(demo, tmp_path, HOSTILE, 1.7, PROTOCOL, draw=7, entry={"description": HOSTILE, "overrides": {"q": 2}})
    made.manifest.sets["demo"].parameters = {"q": 2, "rate": 0.5}
    save(made, tmp_path)
    test, classes = demo.sets[0].test, demo.sets[0].info.schema.classes
    pd.DataFrame(guesses(test, 2, 5).probabilities[:, 0], test.items.ids, classes).to_csv(
        tmp_path / "ours.csv", index_label="id"
    )
    harness.submit(tmp_path / "ours.csv", "demo", "ours", team=LONG_TEAM, description="A rule.", out=tmp_path)
    harness.rank(tmp_path)
    return tmp_path / "leaderboard/index.html"


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true")


def names(page):
    return shown(page, ".main td.name a").all_inner_texts()


def follow(page, link):
    link.click()
    page.wait_for_function("!document.querySelector(`[data-key='${location.hash.slice(1)}']`).hidden")


def file_of(link):
    return Path(url2pathname(urlsplit(link.evaluate("each => each.href")).path)).read_bytes()


def every_view(page):
    for key in page.eval_on_selector_all("[data-key]", "all => all.map(each => each.dataset.key)"):
        page.evaluate("key => { location.hash = key; onhashchange(); }", key)
        yield key


def test_it_opens_with_what_this_is_and_the_overall_table_and_leads_to_a_board_an_entry_and_its_files(index, visit):
    page = visit(index)
    assert "benchmark for text classification" in shown(page, ".about").inner_text()
    assert shown(page, ".main th").all_inner_texts()[1].startswith("Injected noise") and names(page)[0] == "strong"
    assert shown(page, ".main tbody tr").first.bounding_box()["y"] < 844
    assert "With injected noise, strong beats soft-labels." in shown(page, ".lead").inner_text()

    follow(page, shown(page, ".overview a").first)
    assert shown(page, ".lead").inner_text().startswith("strong beats the plain baseline")
    assert file_of(shown(page, "a:text('CSV')")).startswith(b"set,rank")
    assert b'"tables"' in file_of(shown(page, "a:text('JSON')"))
    assert {"Tier", "Gain", "accuracy", "±", "q=2", "outside"} < {*shown(page, ".key dt").all_inner_texts()}
    follow(page, shown(page, ".main a:has-text('q=2')"))
    assert re.search(r"Method\s+=a\|b <script>.*q=2 rate=0.5", shown(page, ".card").inner_text(), re.DOTALL)
    assert file_of(shown(page, "a:text('demo.parquet')")).startswith(b"PAR1")
    follow(page, shown(page, "a:text('Back')"))
    follow(page, shown(page, ".main a:has-text('ours')"))
    assert re.search(rf"A rule.\s+Submitter\s+{LONG_TEAM}", shown(page, ".card").inner_text())
    assert LONG_TEAM.encode() in file_of(shown(page, "a:text('manifest.json')"))


def test_boards_are_picked_and_sorted_and_an_unknown_link_says_so(index, visit):
    page = visit(index, "#demo/<b>gone")
    assert "no such page" in shown(page, "h1").inner_text() and "gone" in shown(page, "code").inner_text()
    assert not shown(page, "table").count()
    page.get_by_label("Task").select_option("demo")
    shown(page, "label select").select_option(label="quick, protocol 2, flip:0.4")
    page.wait_for_selector("dt:text('flip:0.4') >> visible=true")
    assert names(page) == ["strong", "twin", "soft-labels", "hopeless"]
    for expected in (["hopeless", "twin", "soft-labels", "strong"], ["strong", "twin", "soft-labels", "hopeless"]):
        shown(page, "th button:text('Compute')").click()
        assert names(page) == expected


def test_series_can_be_picked_and_keep_their_colour_and_the_axis_follows(index, visit):
    def colour(name):
        return shown(page, f"g[data-series={name}] rect").first.evaluate("each => getComputedStyle(each).fill")

    def lowest_tick():
        return float(shown(page, "svg text[text-anchor=end]").first.text_content())

    page = visit(index, "#demo/by+noise", width=1280)
    assert not shown(page, "g[data-series=hopeless]").count() and lowest_tick() > 0.5
    colours = {name: colour(name) for name in ("strong", "twin", "soft-labels")}
    shown(page, "label:has-text('hopeless')").click()
    shown(page, "label:has-text('strong')").click()
    assert shown(page, "g[data-series=hopeless]").count() and lowest_tick() < 0.2
    assert not shown(page, "g[data-series=strong]").count() and colour("twin") == colours["twin"]
    page = visit(index, "#demo/quick_protocol-2", width=1280)
    assert {name: colour(name) for name in colours} == colours and len({*colours.values()}) == 3
    bar = shown(page, ".main tr:has(a:text('twin')) .bar")
    assert bar.evaluate("each => getComputedStyle(each).color") == colours["twin"]


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_every_view_fits_with_long_names_in_either_scheme(width, scheme, index, visit):
    page = visit(index, width=width, color_scheme=scheme)
    for key in every_view(page):
        for button in shown(page, ".picker button:text('All')").all():
            button.click()
        assert page.evaluate(MISFITS) == [], key
    ground, ink = page.evaluate("['backgroundColor', 'color'].map(name => getComputedStyle(document.body)[name])")
    dark, light = (ground, ink) if scheme == "dark" else (ink, ground)
    assert max(map(int, re.findall(r"\d+", dark))) < 50 and min(map(int, re.findall(r"\d+", light))) > 220
    assert page.title() == "Harness leaderboard" and page.locator("script").count() == 1


def test_a_competition_opens_on_its_last_phase_and_fits_a_phone(demo, tmp_path, visit):
    page = visit(written(competition(demo, tmp_path, teams=40), tmp_path))
    assert page.title() == shown(page, "h1").inner_text() == "Sarcasm in reviews, 2030"
    assert shown(page, "nav [aria-current]").inner_text() == "final"
    assert len(names(page)) == 39 and LONG_TEAM in names(page) and "Latecomers" not in names(page)
    assert re.search("Latecomers.*after the close", shown(page, ".exhibit").inner_text(), re.DOTALL)
    follow(page, shown(page, "nav a:text('practice')"))
    assert "Latecomers" in names(page)
    assert [key for key in every_view(page) if page.evaluate(MISFITS)] == []


def test_real_outside_entries_are_ranked_beside_the_published_figures(samples, tmp_path, visit):
    folder = samples / "lewidi-submissions"
    harness.submit(folder / "2023-ilab-test", "lewidi", "ilab", team="iLab", out=tmp_path)
    harness.submit(folder / "2023-majority-baseline-dev", "lewidi", "majority", out=tmp_path)
    harness.submit(folder / "2025-participant-test", "lewidi2025", "participant", out=tmp_path)
    expected = harness.score(folder / "2023-ilab-test", "lewidi")["armis"]["soft_ce"]
    page = visit(tmp_path / "leaderboard/index.html", "#lewidi")
    follow(page, shown(page, "nav a:text('armis')"))
    assert names(page) == ["iLab: ilab"] and f"{expected:.4f}" in shown(page, ".main tbody").inner_text()
    assert "UMUTeam" in shown(page, "aside").inner_text()
    assert [key for key in every_view(page) if page.evaluate(MISFITS)] == []
