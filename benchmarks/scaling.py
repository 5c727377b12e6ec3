"""Reading, scoring, ranking and aggregating generated votes, at a usual size and at ten times that. Best of three."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import SCRATCH, empty_cache, show, timed
from trust import crowd, tmv

from harness import Prediction, load_task, score
from harness.boards.leaderboard import rank
from harness.results.board_setting import setting_of
from harness.results.manifest import Entry, Manifest, SetRecord
from harness.results.predictions import Predictions
from harness.results.submission import Submission, save

USUAL, ENTRIES = 6_000, 12


def work(items: int) -> dict[str, Callable[[], object]]:
    split, out, rng = crowd(items, annotators=200)[0], Path(SCRATCH.name, str(items)), np.random.default_rng(0)
    votes, file = split.votes, out / "votes.csv"
    out.mkdir()
    texts = [f"this is the text of item {item}, which some people have labelled" for item in votes.item]
    pd.DataFrame({"id": votes.item, "text": texts, "annotator": votes.annotator, "label": votes.label[:, 0]}).to_csv(
        file, index=False
    )
    task = load_task(file)
    test = task.sets[0].test_items
    for number in range(ENTRIES):
        seeds = {seed: Prediction(rng.dirichlet([1, 1, 1], (len(test), 1))) for seed in range(3)}
        entry = Entry(system=f"system-{number}", seeds=3)
        manifest = Manifest(setting=setting_of(task, out), entry=entry, sets={"votes": SetRecord()})
        path = save(Submission(manifest, {"votes": {"test": Predictions.of(test, seeds)}}), out)
    return {
        "Reading a CSV of votes": lambda: load_task(file),
        "Scoring a submission, with reading": lambda: score(path, file),
        f"Ranking {ENTRIES} entries, with reading": lambda: rank(out, write=False),
        "Aggregating by TMV": lambda: tmv(split),
    }


def main() -> None:
    empty_cache()
    small, large = (
        {name: min(timed(step)[0] for _ in range(3)) for name, step in work(items).items()}
        for items in (USUAL, 10 * USUAL)
    )
    rows = [
        {
            "Work": name,
            f"{USUAL:,} items": f"{usual:.3f} s",
            "Ten times": f"{large[name]:.3f} s ({large[name] / usual:.1f}x)",
        }
        for name, usual in small.items()
    ]
    show("Five votes an item", rows)


if __name__ == "__main__":
    main()
