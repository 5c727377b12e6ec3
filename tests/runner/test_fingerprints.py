import importlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harness
from harness import cache
from harness.runner.fingerprints import ENGINE, PACKAGE

PLUGIN = """
import pathlib, sys
import numpy as np
import harness
HOME = pathlib.Path(__file__).parent
sys.path.insert(0, str(HOME.parent / "library"))
{top}

def early(lab):
    return {{"share": np.array({share})}}

class Mine(harness.System):
    name = "mine"

    def fit(self, data, lab):
        (HOME / "log").open("a").write("fitted")
        self.share = float(lab.stage(early)["share"])

    def predict(self, items):
        return np.tile([self.share, (1 - self.share) / 2, (1 - self.share) / 2], (len(items), 1))
"""
WAYS = {
    "a module in another folder": ("from far import SHARE", "SHARE"),
    "a module imported while fitting": ("", "__import__('f' + 'ar').SHARE"),
    "a file read at import": ("SHARE = float((HOME / ('share' + '.txt')).read_text())", "SHARE"),
    "a file read in a stage": ("", "np.loadtxt(HOME / ('share' + '.txt'))"),
    "a file read by a compiled library": (
        "import pyarrow.parquet as pq",
        "pq.read_table(HOME / 's.parquet')[0][0].as_py()",
    ),
}


def write(folder, way, share):
    for name in ("plugin", "library"):
        (folder / name).mkdir(exist_ok=True)
    (folder / "library/far.py").write_text(f"SHARE = {share}")
    (folder / "plugin/share.txt").write_text(str(share))
    pq.write_table(pa.table({"share": [share]}), folder / "plugin/s.parquet")
    (folder / "plugin/mine.py").write_text(PLUGIN.format(top=WAYS[way][0], share=WAYS[way][1]))
    importlib.invalidate_caches()
    return folder / "plugin/mine.py"


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_to_anything_that_a_plugin_read_is_never_served_the_old_score(tmp_path, way):
    def state():
        return harness.sweep(systems=plugin, tasks="demo", seeds=1, out=tmp_path, dry_run=True)[0].state

    plugin = write(tmp_path, way, 0.2)
    first, repeat = (harness.run(plugin, "demo", seeds=1, out=tmp_path) for _ in range(2))
    assert (first.cached, repeat.cached, state()) == (False, True, "done")
    assert len(first.manifest.sets["demo"].files) == 2  # itself and what it read, but not the log that it wrote
    write(tmp_path, way, 0.8)
    assert state() == "left"
    edited = harness.run(plugin, "demo", seeds=1, out=tmp_path)
    assert (edited.cached, state()) == (False, "done")
    assert edited.scores != first.scores
    cache.clear()
    assert state() == "done"
    assert harness.run(plugin, "demo", seeds=1, out=tmp_path).scores == edited.scores


def test_again_replaces_what_the_cache_held(tmp_path, monkeypatch, capsys):
    (plugin := tmp_path / "mine.py").write_text(PLUGIN.format(top="import os", share="float(os.environ['SHARE'])"))

    def loss(share, **options):
        monkeypatch.setenv("SHARE", share)
        return harness.run(plugin, "demo", seeds=1, split="dev", **options).scores["demo"]["soft_ce"]

    first = loss("0.2")
    assert "came from the cache" not in capsys.readouterr().err
    assert loss("0.8") == first
    assert "came from the cache. --again" in capsys.readouterr().err
    assert loss("0.8", again=True) == loss("0.8") != first


def test_only_a_change_of_meaning_changes_the_hash_of_our_code(tmp_path):
    def hashed(docstring, message, value):
        path = tmp_path / f"{docstring}{message}{value}.py"
        path.write_text(
            f'"""{docstring}"""\nif x:  # {message}\n    note("{message}")\n    raise E("{message}")\nx = {value}'
        )
        return cache.code_hash(path)

    assert hashed("a", "a", 1) == hashed("b", "b", 1) != hashed("a", "a", 2)


def test_no_reader_is_part_of_a_fits_key_and_every_file_named_exists():
    matches = [list(PACKAGE.glob(form)) for form in ENGINE]
    assert all(matches)
    assert not [path for paths in matches for path in paths if path.parent.name in ("table", "readers")]
