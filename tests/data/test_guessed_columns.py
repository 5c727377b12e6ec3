import shutil
from pathlib import Path

import pytest

import harness


def test_an_entry_of_0_1_0_on_a_column_that_it_guessed_still_ranks(tmp_path):
    out = shutil.copytree(Path(__file__).with_name("release-0.1.0") / "guessed", tmp_path / "out")
    with pytest.raises(harness.HarnessError, match="label=toxic"):
        harness.load_task(out / "unnamed.csv")
    found = harness.rank(out)
    assert (len(found.boards), found.unverified, found.damaged) == (1, {}, [])
    (entry,) = out.glob("submissions/*/*/*")
    assert harness.score(entry, out / "unnamed.csv")["unnamed"]["accuracy"] == 0.5
    (out / "unnamed.csv").write_text((out / "unnamed.csv").read_text().replace("traffic,0", "traffic,1", 1))
    assert "label=toxic" in next(iter(harness.rank(out).unverified.values()))
