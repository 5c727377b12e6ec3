import json
from pathlib import Path

import pytest
import tiny

import harness
from harness import HarnessError
from harness.results.submission import load, save

ROOT = Path(__file__).parents[2]


def test_an_entry_is_fitted_anew_and_agrees_unless_its_predictions_were_altered(profiles, tmp_path, monkeypatch):
    options = {"noise": "flip:0.2", "max_tokens": 16, "limit": 100, "parameters": {"epochs": 1}, "seeds": 2}
    path = harness.run("soft-labels", "demo", profiles["quick"], out=tmp_path, **options).submission
    with pytest.raises(HarnessError, match="Unknown profile"):
        harness.reproduce(path)
    with pytest.raises(HarnessError, match="but this would run deep"):
        harness.reproduce(path, profile=profiles["deep"])
    fits, fit = [], harness.NeuralSystem.fit
    monkeypatch.setattr(harness.NeuralSystem, "fit", lambda *given: fits.append(1) or fit(*given))
    found = harness.reproduce(path, profile=profiles["quick"])
    assert (found.agrees, found.changes, len(fits)) == (True, [], 2 * (2 + 1))
    altered = load(path)
    altered.predictions["demo"]["test"].seeds[1].probabilities[7] = [0.98, 0.01, 0.01]
    altered.manifest.sets["demo"].versions["torch"] = "1.0"
    found = harness.reproduce(save(altered, tmp_path), profile=profiles["quick"])
    assert (found.agrees, "torch was 1.0" in repr(found)) == (False, True)


def test_the_command_reproduces_a_built_in_entry_and_never_runs_a_file_that_a_manifest_names(tmp_path):
    path = harness.run("prior", "demo", out=tmp_path).submission
    done = tiny.command("reproduce", path)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "The predictions agree.")
    (tmp_path / "named.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    manifest = json.loads((path / "manifest.json").read_text())
    manifest["entry"]["system"] = str(tmp_path / "named.py")
    (path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(HarnessError, match="name it with --system"):
        harness.reproduce(path)
    assert not (tmp_path / "ran").exists()


def test_an_entry_of_an_earlier_protocol_names_the_release_that_can_repeat_it():
    (path,) = ROOT.glob("tests/data/release-0.1.0/guessed/submissions/*/*/*")
    with pytest.raises(HarnessError, match=r"with Harness 0\.1\.0"):
        harness.reproduce(path)
