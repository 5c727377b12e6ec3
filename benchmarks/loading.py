"""Time and peak memory of loading a generated set with the layout and size of `amazon5`.

    python benchmarks/loading.py [--train 3000000] [--test 650000]

It needs about 4 GB of free disk, and a Unix system to measure memory. Each step runs in a new process.
"""

import argparse
import hashlib
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

WORDS_A_REVIEW = 80  # about 440 bytes
STEPS = ("first load", "later load", "load and noise", "limit 10000", "3 votes an item")


def generate(folder: Path, sizes: dict[str, int]) -> None:
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghij"), rng.integers(2, 8))) for _ in range(5000)]
    bodies = [" ".join(words[at] for at in rng.integers(len(words), size=WORDS_A_REVIEW)) for _ in range(10_000)]
    with tarfile.open(folder / "reviews.tgz", "w:gz", compresslevel=0) as archive:
        for name, size in sizes.items():
            path = folder / f"{name}.csv"
            with path.open("w") as stream:
                stream.writelines(f'"{n % 5 + 1}","{name} {n}","{bodies[n % len(bodies)]}"\n' for n in range(size))
            archive.add(path, f"amazon_review_full_csv/{path.name}")
            path.unlink()
    with (folder / "reviews.tgz").open("rb") as stream:
        md5 = hashlib.file_digest(stream, "md5").hexdigest()
    file = f'{{ path = "reviews.tgz", md5 = "{md5}" }}'
    (folder / "task.toml").write_text(f'format = 1\nextends = "amazon5"\nfiles.all = {file}\n')


def measure(step: str, folder: Path) -> None:
    start = time.perf_counter()
    from harness.crowd.agreement import krippendorff_alpha
    from harness.data.labels import Votes
    from harness.data.loading import load_task
    from harness.data.protocol import prepare

    (data,) = load_task(folder, limit=10_000 if step == "limit 10000" else None).sets
    if step == "load and noise":
        assert prepare(data, "symmetric:0.4").data.trusted.items.texts
    if step == "3 votes an item":  # from 100,000 annotators: a dense table would hold 300 billion cells
        rng, count = np.random.default_rng(0), 3 * len(data.train)
        annotator, label = (
            rng.integers(100_000, size=count, dtype=np.int32),
            rng.integers(5, size=(count, 1), dtype=np.int16),
        )
        votes = Votes(np.arange(count, dtype=np.int32) // 3, annotator, label)
        votes.tally(len(data.train), 5)
        krippendorff_alpha(votes, data.info.schema)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    wall, cpu = time.perf_counter() - start, time.process_time()
    print(f"{step:16} {len(data.train):>10,} train items {wall:6.1f} s wall {cpu:6.1f} s CPU {peak / 1e9:5.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=int, default=3_000_000)
    parser.add_argument("--test", type=int, default=650_000)
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        measure(options.step[0], Path(options.step[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder), {"train": options.train, "test": options.test})
        for step in STEPS:
            command = [sys.executable, __file__, "--step", step, folder]
            subprocess.run(command, env=os.environ | {"HARNESS_CACHE": folder}, check=True)


if __name__ == "__main__":
    main()
