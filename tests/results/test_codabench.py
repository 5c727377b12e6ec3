"""The bundle, against the rules of Codabench's unpacker, and its program, run as the worker runs it."""

import io
import json
import re
import shlex
import subprocess
import sys
import tomllib
import zipfile
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest
import yaml
from entries import submission

from harness import export, kit, load_task, score
from harness.results.codabench.bundle import IMAGE, SCORER
from harness.results.submission import save

BUNDLE = "kit/private/codabench.zip"


def worker(table, phase=0, reference=None):
    """Returns the process and the scores. The program sees the standard library and NumPy, and nothing else."""
    app, bundle = Path(mkdtemp(dir=".")).resolve(), zipfile.ZipFile(BUNDLE)
    task = yaml.safe_load(bundle.read("competition.yaml"))["tasks"][phase]
    zipfile.ZipFile(io.BytesIO(bundle.read(task["scoring_program"]))).extractall(app / "program")
    zipfile.ZipFile(reference or io.BytesIO(bundle.read(task["reference_data"]))).extractall(app / "input/ref")
    for folder in ("input/res/run", "output", "site"):
        (app / folder).mkdir(parents=True)
    (app / "input/res/metadata").write_text("exitCode: null")
    (app / "input/res/run/p.csv").write_bytes(Path(table).read_bytes())
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (app / "site" / part.name).symlink_to(part)
    _, *words = shlex.split(yaml.safe_load((app / "program/metadata.yaml").read_text())["command"])
    command = [sys.executable, "-S", *(word.replace("/app", str(app)) for word in words)]
    done = subprocess.run(
        command, cwd=app / "program", env={"PYTHONPATH": str(app / "site")}, capture_output=True, text=True, check=False
    )
    scores = app / "output/scores.json"
    return done, json.loads(scores.read_text()) if scores.exists() else None


def competition():
    return yaml.safe_load(zipfile.ZipFile(BUNDLE).read("competition.yaml"))


def test_the_bundle_keeps_the_unpackers_rules(contest):
    bundle, found = zipfile.ZipFile(BUNDLE), competition()
    named = [found["image"], found["terms"], *(page["file"] for page in found["pages"])]
    named += [task[key] for task in found["tasks"] for key in ("scoring_program", "reference_data")]
    assert all(bundle.read(name) for name in [*named, *(phase["public_data"] for phase in found["phases"])])
    times = [datetime.fromisoformat(phase[key]) for phase in found["phases"] for key in ("start", "end")]
    assert times == sorted(set(times)) and times[-1] == datetime(2025, 2, 15, 11, 59, 59)
    assert [(phase["max_submissions"], phase["tasks"]) for phase in found["phases"]] == [(100_000, [0]), (2, [1])]
    (board,) = found["leaderboards"]
    assert board["submission_rule"] == "Force_Best" and board["columns"][0]["sorting"] == "desc"
    for phase in found["phases"]:
        assert b"votes" not in zipfile.ZipFile(io.BytesIO(bundle.read(phase["public_data"]))).read("contest-test.jsonl")


def test_the_program_scores_a_file_names_its_faults_and_cannot_tell_a_hidden_score(contest):
    done, scores = worker(contest("p.csv", 72, "practice"))
    assert scores["accuracy"] == 0.8 and list(scores) == [
        each["key"] for each in competition()["leaderboards"][0]["columns"]
    ]
    assert set(worker(contest("f.csv", 135), 1)[1].values()) == {0}
    assert worker("f.csv", 1, "kit/private/codabench-final-labels.zip")[1]["accuracy"] == 0.75
    Path("f.csv").write_text("id,label\ntest-1,happy\n")
    done, scores = worker("f.csv", 1)
    assert (done.returncode, scores) == (1, None) and "'happy'" in done.stderr and "missing ids" in done.stderr


@pytest.mark.parametrize("kind", ["suite", "multi", "annotator_error"])
def test_the_program_gives_the_scores_of_harness_for_an_exported_run(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, options = "demo", {"metric": "annotator_error"}
    if kind == "suite":
        source, options = "two.toml", {"metric": "soft_ce"}
        Path(source).write_text('format = 1\nextends = "demo"\nname = "two"\n[sets.a]\n[sets.b]\n')
    elif kind == "multi":
        source = pd.DataFrame({"text": [f"the text {n}" for n in range(90)], "label": ["a", "a,-b", "-b,c"] * 30})
        options = {"reading": {"kind": "multi"}}
    task = load_task(kit(source, "kit", codabench=True, **options)[1])
    made = save(submission(task, Path(), seeds=1), Path())
    export(made, task, "p.csv")
    (done, scores), expected = worker("p.csv"), score(made, task)
    if kind == "suite":
        a, b = (own["soft_ce"] for own in expected.values())
        assert scores == pytest.approx({"set_0": a, "set_1": b, "mean": (a + b) / 2}), done.stderr
    else:
        (own,) = expected.values()
        assert next(iter(scores)) == next(iter(own)) and scores == pytest.approx({key: own[key] for key in scores})


def test_the_linter_holds_each_file_of_the_scoring_program_to_the_python_of_its_image():
    root = Path(__file__).parents[2]
    targets = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["ruff"]["per-file-target-version"]
    held = {}
    for pattern, target in targets.items():
        before, names, after = re.split("[{}]", pattern)
        held |= {before + name + after: target for name in names.split(",")}
    assert held == {f"harness/{name}": IMAGE.partition(":")[2] for name in SCORER.split()}
