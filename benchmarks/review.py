"""Time the review of 100,000 items in chromium, and the corrected copy.

python benchmarks/review.py [ITEMS]
"""

import shutil
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import SCRATCH, show
from playwright.sync_api import Page, sync_playwright

import harness

REPEATS = 5
SEARCH = """words => {
  const field = document.querySelector("[name=search]");
  field.value = words;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}"""


def votes(items: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Texts of 30 made-up words with three votes each, and a model's probabilities for them."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in rng.choice([*"abcdefghiklmnoprstu"], (5000, 6))])
    truth, texts = rng.integers(0, 4, items), [" ".join(own) for own in rng.choice(words, (items, 30))]
    table = pd.DataFrame({"id": range(items), "text": texts}).loc[np.arange(items).repeat(3)]
    table["annotator"] = [f"rater {who}" for who in (rng.integers(0, 200, (items, 1)) + np.arange(3)).ravel()]
    table["label"] = np.where(rng.random(len(table)) < 0.25, rng.integers(0, 4, len(table)), truth.repeat(3))
    return table, 0.5 * np.eye(4)[truth] + 0.5 * rng.dirichlet(np.ones(4), items)


def main(items: str = "100000") -> None:
    folder, (table, probabilities) = Path(SCRATCH.name), votes(int(items))
    table.to_csv(source := folder / "votes.csv", index=False)
    report = harness.audit(source, probabilities=probabilities, out=folder).folder / "report.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page: Page = browser.new_page(offline=True)
        steps = {
            "open the page": lambda: (page.goto("about:blank"), page.goto(f"{report.as_uri()}#all")),
            "search for two words": lambda: page.evaluate(SEARCH, " ".join(table["text"].iloc[0].split()[:2])),
            "list every item again": lambda: page.evaluate(SEARCH, ""),
            "decide one item": lambda: page.keyboard.press("c"),
            "confirm every item, and undo that": lambda: page.evaluate(
                "for (const id of ['#select', '#bulk [value=c]', '#undo']) document.querySelector(id).click()"
            ),
        }
        session, rows = browser.new_browser_cdp_session(), []

        def cpu() -> float:
            return sum(own["cpuTime"] for own in session.send("SystemInfo.getProcessInfo")["processInfo"])

        for name, step in steps.items():
            times = []
            for _ in range(REPEATS):
                start = time.perf_counter(), cpu()
                step()
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")  # until it is drawn
                times.append((time.perf_counter() - start[0], cpu() - start[1]))
            wall, used = (f"{statistics.median(own):.2f}" for own in zip(*times, strict=True))
            rows.append({"Step": name, "Seconds": wall, "CPU seconds": used})
        page.check("#select")
        page.click("#bulk [value=c]")
        page.reload()
        with page.expect_download() as event:
            page.click("#download")
        event.value.save_as(decisions := folder / "decisions.json")
    start = time.perf_counter(), time.process_time()
    done = harness.correct(source, decisions, out=folder / "corrected.csv")
    wall, used = f"{time.perf_counter() - start[0]:.2f}", f"{time.process_time() - start[1]:.2f}"
    rows.append(
        {"Step": f"copy with {done.changed + done.confirmed:,} decisions", "Seconds": wall, "CPU seconds": used}
    )
    show(f"{int(items):,} items in a report of {report.stat().st_size / 1e6:.0f} MB", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
