"""Time `harness leaderboard` on one board of 300 submissions, and the update after one more.

python benchmarks/leaderboard.py [TASK] [SUBMISSIONS]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.boards.leaderboard import update_board
from harness.data.loading import load_task
from harness.results.submission import save

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from entries import submission


@contextmanager
def timed(what: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    print(f"{what}: {time.perf_counter() - wall:.2f} s wall, {sum(os.times()[:4]) - cpu:.2f} s CPU")


def main(name: str = "demo", count: str = "300") -> None:
    task = load_task(name)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        for number in range(int(count)):
            save(submission(task, out, f"system-{number}", skill=1 + number / int(count), draw=number), out)
        numbers = int(count) * 3 * sum(each.dev.soft.size + each.test.soft.size for each in task.sets if each.test)
        size = sum(path.stat().st_size for path in out.rglob("*.parquet"))
        print(f"{count} submissions of 3 seeds on {name}: {numbers:,} probabilities in {size / 1e6:.1f} MB")
        with timed("harness leaderboard"):
            command = [sys.executable, "-m", "harness", "leaderboard", "--out", folder]
            subprocess.run(command, check=True, capture_output=True)
        for what, noise in (("the same board", None), ("another board", "votes:0.5,0.5")):
            new = submission(task, out, "newcomer", noise=noise)
            save(new, out)
            with timed(f"update after a run on {what}"):
                update_board(out, task, new.manifest.setting)
        with timed("update when nothing changed"):
            update_board(out, task, new.manifest.setting)


if __name__ == "__main__":
    main(*sys.argv[1:])
