"""Tiny tasks and experiments for the tests that train."""

import csv
import os
import signal
import subprocess
import sys

import pytest

import harness
from harness.nn.hardware import has_eight_bits
from harness.plugin import tiny_tasks
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions

EIGHT_BITS = pytest.mark.skipif(not has_eight_bits(), reason="this processor has no quick 8-bit products")
INT8 = pytest.param("int8", marks=EIGHT_BITS)


def experiment(system, profile, dataset=None, **options):
    plan = RunOptions(system, None, profile, **{"device": "cpu"} | options).plan()
    return Experiment(plan, dataset or tiny_tasks.dataset("single"))


def fitted(system, profile, dataset=None, **parameters):
    """A system after `fit` with seed 0, and its lab."""
    run = experiment(system, profile, dataset, parameters=parameters)
    lab, model = run.lab(0), run.plan.system(**run.plan.defaults)
    model.fit(lab.data, lab)
    return model, lab


def votes_file(path, size=60):
    """A CSV with one row for each vote."""
    train = tiny_tasks.dataset("single", size).train
    votes = zip(train.votes.item, train.votes.annotator, train.votes.label[:, 0], strict=True)
    rows = [(item, train.items.texts[item], train.votes.names[who], "abc"[label]) for item, who, label in votes]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text", "annotator", "label"), *rows])
    return path


def command(*words, cwd=None, **options):
    """Run the command line in a process of its own."""
    line = [sys.executable, "-m", "harness", *map(str, words)]
    return subprocess.run(line, cwd=cwd, capture_output=True, text=True, timeout=300, check=False, **options)


def run_slant(cache, task, profile, out):
    os.environ["HARNESS_CACHE"] = str(cache)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits one that ignores it
    sys.tracebacklimit = 0
    harness.run("slant", task, profile=profile, out=out, trials=7, seeds=2)
