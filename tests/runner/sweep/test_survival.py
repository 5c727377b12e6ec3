"""Kills, and commands that run at once."""

import multiprocessing
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny

from harness.results.submission import load

PRELOADED = ["harness.runner.run", "harness.runner.tuning", "harness.boards.leaderboard", "harness.systems.slant"]
LIBRARIES = ["cleanlab.count", "transformers.models.bert.modeling_bert", "transformers.generation.utils", "pandas"]


def outcome(out):
    (path,) = (out / "submissions").glob("*/*/[a-z]*")
    trials = [(t.parameters, t.state, t.dev_score) for t in load(path).manifest.sets["votes"].trials]
    return (path / "votes.parquet").read_bytes(), trials, len(list((out / "leaderboard").glob("*/README.md")))


@pytest.mark.skipif(os.name != "posix", reason="needs kill -9")
def test_after_twenty_kills_the_same_command_ends_with_the_same_predictions(votes, profiles, tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*PRELOADED, *LIBRARIES, "tiny"])

    def start(name):
        """The fork server has done the imports, so that kills land in the work."""
        process = context.Process(
            target=tiny.run_slant, args=(tmp_path / f"{name}-cache", votes, profiles["quick"], tmp_path / name)
        )
        process.start()
        return process

    calm, began = start("calm"), time.monotonic()
    calm.join()
    seconds, rng, kills, rounds = time.monotonic() - began, random.Random(0), 0, 0
    while kills < 20:
        rounds, patience = rounds + 1, 0.0
        while True:
            process, patience = start(f"killed{rounds}"), patience + 0.04
            process.join(rng.uniform(0, patience) * seconds)
            if process.exitcode == 0:
                break
            assert process.exitcode is None
            os.kill(process.pid, signal.SIGKILL if kills % 4 < 3 else signal.SIGINT)
            process.join()
            kills += process.exitcode != 0
        assert outcome(tmp_path / f"killed{rounds}") == outcome(tmp_path / "calm")


def test_two_commands_at_once_on_one_cache_and_folder_both_succeed(votes, profiles, tmp_path):
    words = [
        "run",
        "--system",
        "soft-labels",
        "--task",
        votes,
        "--profile",
        profiles["quick"],
        "--out",
        tmp_path,
        "--json",
    ]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: tiny.command(*words), range(2))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert first.stdout == second.stdout
    assert len(outcome(tmp_path)[1]) == 2
