"""How often the interval of a pooled gain holds the true one, on simulated boards.

python benchmarks/pooling.py [REPEATS]
"""

import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "boards"))
from test_pooled import covered

# The boards of each source, the true share, the correlation between a source's boards, and the seeds' spread.
CASES = [
    ([1], 0, 0, 1),
    ([1], -2, 0, 1),
    ([1, 1, 1, 1], 0.1, 0, 1),
    ([1, 1, 1, 1], 0.1, 0, 5),
    ([4, 1], 0.1, 1, 1),
    ([4, 1], 0.1, 0.5, 1),
    ([4, 1], 0.1, 0, 1),
    ([4, 1], 0.1, 0.5, 5),
]


def main(repeats: int = 1000) -> None:
    rng, rows = np.random.default_rng(1), []
    for layout, share, alike, own in CASES:
        ways = [(seeds, True) for seeds in (2, 3, 5)] + [(5, False)] * (max(layout) > 1)
        hits = [[covered(rng, layout, n, share, alike, own, same)[0] for _ in range(repeats)] for n, same in ways]
        rows.append([" + ".join(map(str, layout)), f"{share:.0%}", alike, own, *(f"{np.mean(h):.1%}" for h in hits)])
    headers = ["Boards", "True gain", "Correlation", "Seed spread", "2 seeds", "3", "5", "5, as if on new items"]
    print(tabulate(rows, headers, "pipe"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
