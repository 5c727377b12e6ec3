"""How often marks and tiers separate equal systems, and how often they find a real gap, on simulated boards.

python benchmarks/tiers.py [BOARDS]
"""

import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

from harness.scoring.paired import ALPHA, differences

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "scoring"))
from test_paired import board, is_false, tiers_of

OWN_SPREADS = (0, 3, 10, 30)
SHARED_SPREAD = 10
# Equal systems on boards of three sizes, and two groups of equal ones.
TRUTHS = ([0] * 2, [0] * 10, [0] * 24, [8] * 5 + [0] * 5)


def false_findings(rng: np.random.Generator, boards: int, seeds: int, own: float, shared: float) -> list[float]:
    """The share of equal pairs that get a mark, and for each of TRUTHS, of boards with a false tier."""
    marks, false_tiers = [], []
    for truths in TRUTHS:
        wrong = []
        for _ in range(boards):
            made = board(rng, truths, seeds, own, shared)
            wrong.append(is_false(made, truths))
            if len(truths) == 24:  # twelve pairs that have no entry in common
                marks.append(differences(made).p.diagonal(1)[::2] <= ALPHA)
        false_tiers.append(float(np.mean(wrong)))
    return [float(np.mean(marks)), *false_tiers]


def power(rng: np.random.Generator, boards: int, seeds: int, shared: float) -> list[float]:
    """How often gaps of 4 and 8 get a mark, and a lead of 8 and 16 over nine others gets a tier of its own."""
    pairs = [[differences(board(rng, [gap, 0], seeds, 1, shared)) for _ in range(boards)] for gap in (4, 8)]
    led = [[tiers_of(board(rng, [gap] + [0] * 9, seeds, 1, shared)) for _ in range(boards)] for gap in (8, 16)]
    marked = [[each.p[0, 1] <= ALPHA for each in own] for own in pairs]
    alone = [[each[1:].min() > 1 for each in own] for own in led]
    return np.mean([*marked, *alone], 1).tolist()


def main(boards: int = 2000) -> None:
    rng, rows = np.random.default_rng(1), []
    for seeds in (2, 3, 5):
        for shared in (0, SHARED_SPREAD):
            worst = np.max([false_findings(rng, boards, seeds, own, shared) for own in OWN_SPREADS], 0)
            shares = [f"{share:.1%}" for share in (*worst, *power(rng, boards, seeds, shared))]
            rows.append([seeds, "shared too" if shared else "unshared", *shares])
    headers = ["Seeds", "Seed effects", "False marks", "False tiers, 2 entries", "10", "24", "5 + 5"]
    print(f"False findings are at the worst of the spreads {OWN_SPREADS}.")
    print(tabulate(rows, [*headers, "Mark for 4", "for 8", "Tier for 8", "for 16"], "pipe"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
