"""`index.html` in a real browser, in a frame of a phone's width."""

import html
import json
import re
import shutil
import subprocess

import pytest
from entries import submission

from harness.boards.leaderboard import rank
from harness.data.loading import load_task
from harness.results.kit import write_kit
from harness.results.submission import save

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "<script>document.title='ran'</script>"
DRIVER = """<iframe src="leaderboard/index.html" width="375" height="700" onload="drive(this.contentDocument)"></iframe>
<pre></pre><script>
function drive(page) {
  const shown = selector => [...page.querySelectorAll(selector)].filter(each => each.checkVisibility());
  const names = () => shown("td.name").map(cell => cell.textContent);
  const pick = (id, value) => { page.getElementById(id).value = value; page.getElementById(id).onchange(); };
  const sort = name => { shown("th button").find(each => each.textContent === name).click(); return names(); };
  const seen = {};
  pick("task", page.getElementById("task").options[1].value);
  seen.first = names();
  seen.plots = shown("svg").length;
  seen.fits = page.documentElement.scrollWidth <= page.documentElement.clientWidth;
  seen.up = sort("Compute");
  seen.down = sort("Compute");
  pick("board", page.getElementById("board").options[1].value);
  seen.noisy = names();
  seen.title = page.title;
  seen.requests = page.defaultView.performance.getEntriesByType("resource").length;
  document.querySelector("pre").textContent = JSON.stringify(seen);
}</script>"""
pytestmark = pytest.mark.skipif(not BROWSER, reason="chromium is not on PATH")


def seen(driver, folder):
    """What a driver page writes in its <pre>."""
    (folder / "driver.html").write_text(driver)
    offline = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom", *offline]
    command = [BROWSER, *options, f"--user-data-dir={folder / 'profile'}", (folder / "driver.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))


def test_the_page_picks_sorts_and_fits_a_phone_offline(tmp_path):
    demo = load_task("demo")
    other = load_task(write_kit(demo, tmp_path)[1])
    save(submission(demo, tmp_path, "elsewhere"), tmp_path)
    save(submission(other, tmp_path, "noisy", noise="flip:0.2"), tmp_path)
    for name, skill in {"9 s": 0.95, HOSTILE: 1.5, "17 min": 3}.items():
        save(submission(other, tmp_path, name, skill), tmp_path)
    rank(tmp_path)
    assert seen(DRIVER, tmp_path) == {
        "first": ["17 min", HOSTILE, "9 s"],
        "plots": 3,
        "fits": True,
        "up": ["9 s", HOSTILE, "17 min"],
        "down": ["17 min", HOSTILE, "9 s"],
        "noisy": ["noisy"],
        "title": "Harness leaderboard",
        "requests": 0,
    }
