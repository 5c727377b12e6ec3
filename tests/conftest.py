import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ["HARNESS_DATA"]).resolve() if os.environ.get("HARNESS_DATA") else None
os.environ.update(HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", HARNESS_PRECISION="fp32")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """Each test has an empty cache, and sees real data only by asking for `real_data`."""
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("HARNESS_CACHE", str(cache))
    monkeypatch.delenv("HARNESS_DATA", raising=False)
    return cache


@pytest.fixture
def real_data(own_cache, monkeypatch):
    if REAL_DATA is None:
        pytest.skip("HARNESS_DATA is unset")
    monkeypatch.setenv("HARNESS_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture
def samples(real_data):
    """Other people's submissions and votes, kept beside the real data."""
    if not (real_data.parent / "samples").is_dir():
        pytest.skip("there is no samples folder beside HARNESS_DATA")
    return real_data.parent / "samples"


@pytest.fixture(scope="session")
def profiles(tmp_path_factory):
    """The three profiles on tiny random models."""
    from harness.plugin.tiny_tasks import write_profiles

    return write_profiles(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def browser():
    """The system's chromium. Playwright keeps an event loop running while it is open, so it closes with each module."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file offline, by default at a phone's width. The test fails if a page errs or asks for the network."""
    faults = []

    def opened(path, fragment="", width=390, **options):
        page = browser.new_page(viewport={"width": width, "height": 844}, offline=True, **options)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url))
        page.goto(path.resolve().as_uri() + fragment)
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert not faults
