import os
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
