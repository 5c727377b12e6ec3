"""Peak memory of SLaNT on `demo` with a small budget and with ten times that, once the texts are encoded."""

import os
import subprocess
import sys

from measuring import empty_cache, show

from harness import cache


def peak(trials: int, seeds: int) -> dict[str, str]:
    cache.clear(["stages", "studies"])
    words = f"run --system slant --task demo --split dev --trials {trials} --seeds {seeds}".split()
    process = subprocess.Popen([sys.executable, "-m", "harness", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The run failed.")
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return {"Trials": str(trials), "Seeds": str(seeds), "Peak": f"{gigabytes:.2f} GB"}


if __name__ == "__main__":
    empty_cache()
    first = peak(60, 10) | {"Cache": "empty"}
    show("Peak memory", [first, *(peak(*budget) | {"Cache": "encoded"} for budget in ((6, 1), (60, 10)))])
