"""How often the paired test separates equal systems, and how often it finds a real gap, on simulated boards."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "scoring"))
from test_paired import board

BOARDS = 4000
SPREADS = (0, 1, 3, 10)

if __name__ == "__main__":
    rng = np.random.default_rng(1)
    print(f"entries, seeds: boards with a false finding at seed spreads {SPREADS}; gaps of 6 and 10 found")
    for entries, seeds in ((2, 3), (10, 3), (2, 2), (10, 2)):
        false = [[board(rng, entries, seeds, spread).significant.any() for _ in range(BOARDS)] for spread in SPREADS]
        found = [[board(rng, entries, seeds, 1, gap).significant[0, 1] for _ in range(BOARDS)] for gap in (6, 10)]
        print(f"{entries}, {seeds}: {np.mean(false, 1).round(3)}; {np.mean(found, 1).round(3)}")
