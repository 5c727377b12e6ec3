"""Time and peak memory of reading a generated table of votes, beside a bare `pandas.read_csv` process.

    python benchmarks/reading.py [--rows 1000000] [--votes-an-item 5] [--format csv] [--repeats 3]

Each command is a new process, timed from start to exit. It needs a Unix system to measure memory.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import show

FIELDS = ("id", "text", "annotator", "label")


def votes(rows: int, each: int) -> Iterator[tuple[int, str, str, str]]:
    """About 65 bytes a row, from 2,000 annotators who give the true one of three classes seven times in ten."""
    rng, classes = random.Random(0), ["negative", "neutral", "positive"]
    words = ["".join(rng.choices("abcdefghij", k=rng.randint(2, 8))) for _ in range(5000)]
    for item in range(rows // each):
        text, truth = " ".join(rng.choices(words, k=7)), rng.choice(classes)
        for annotator in rng.sample(range(2000), each):
            yield item, text, f"w{annotator:05}", truth if rng.random() < 0.55 else rng.choice(classes)


def generate(path: Path, rows: int, each: int) -> None:
    with path.open("w", newline="") as stream:
        if path.suffix == ".csv":
            csv.writer(stream).writerow(FIELDS)
            csv.writer(stream).writerows(votes(rows, each))
        else:
            lines = (json.dumps(dict(zip(FIELDS, vote, strict=True))) for vote in votes(rows, each))
            is_list = path.suffix == ".json"
            stream.writelines(
                f"{',' if at else '['}{line}" if is_list else f"{line}\n" for at, line in enumerate(lines)
            )
            stream.write("]" if is_list else "")


def measure(*arguments: str) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(arguments)} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--votes-an-item", type=int, default=5)
    parser.add_argument("--format", choices=("csv", "jsonl", "json"), default="csv")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"votes.{options.format}")
        generate(path, options.rows, options.votes_an_item)
        peer = {"csv": "read_csv(path)", "jsonl": "read_json(path, lines=True)", "json": "read_json(path)"}
        commands = {
            f"pandas.{peer[options.format]}": (
                "-c",
                f"import pandas; path = {str(path)!r}; pandas.{peer[options.format]}",
            ),
            "harness show": ("-m", "harness", "show", str(path)),
            "harness.load_task(path)": ("-c", f"import harness; harness.load_task({str(path)!r})"),
        }
        rounds = [[measure(*command) for command in commands.values()] for _ in range(options.repeats)]
        best = [min(each) for each in zip(*rounds, strict=True)]
        rows = [
            {
                "Process": name,
                "CPU s": f"{cpu:.2f}",
                "Times": f"{cpu / best[0][0]:.1f}",
                "Wall s": f"{wall:.2f}",
                "Peak MB": f"{peak:.0f}",
            }
            for name, (cpu, wall, peak) in zip(commands, best, strict=True)
        ]
        show(f"{options.rows:,} votes, {path.stat().st_size / 1e6:.0f} MB; the best of {options.repeats}", rows)


if __name__ == "__main__":
    main()
