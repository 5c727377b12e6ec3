"""Submissions made without any system, for the tests of results and reports."""

import subprocess
import sys

import numpy as np

from harness.data.labels import Prediction
from harness.results.board_setting import setting_of
from harness.results.manifest import Entry, Manifest, SetRecord
from harness.results.predictions import Predictions
from harness.results.submission import Submission


def guesses(split, skill, seed):
    """Random probabilities that lean towards the gold by `skill`."""
    weights = np.exp(skill * split.soft + np.random.default_rng(seed).normal(size=split.soft.shape))
    return Prediction(weights / weights.sum(-1, keepdims=True))


def submission(task, out, name="mine", skill=2.0, seeds=3, draw=0, entry=None, **setting):
    predictions = {
        dataset.info.name: {
            split: Predictions.of(gold.items, {seed: guesses(gold, skill, [draw, seed]) for seed in range(seeds)})
            for split, gold in (("dev", dataset.dev), ("test", dataset.test))
        }
        for dataset in task.sets
    }
    manifest = Manifest(
        setting=setting_of(task, out, **setting),
        entry=Entry(**{"system": name, "seeds": seeds, "trials": 12} | (entry or {})),
        sets={name: SetRecord(seconds=10**skill) for name in predictions},
    )
    return Submission(manifest, predictions)


def tree(folder):
    """Every file's bytes, by its path within the folder."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def harness(*arguments, cwd=None):
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
