"""Hold a dry run's estimates against the times of the project's submissions. --measure first rewrites work.toml."""

import argparse
from functools import partial
from pathlib import Path

from measuring import cpu_timed, experiment, machine, show

from harness import cache
from harness.plugin.registry import BUILT_IN, find_system, listed
from harness.plugin.system import NeuralSystem
from harness.results.manifest import PROTOCOL, Manifest
from harness.runner.options import RunOptions
from harness.runner.sweep import time_estimate
from harness.runner.sweep.cells import cells
from harness.runner.sweep.machine_speed import token_seconds
from harness.systems import BASELINE, TRUSTED_CONTROL

SET, LIMIT = "lewidi/hs-brexit", 256
HEADER = """# Each system's work, for the time that a dry run states.
# `python benchmarks/estimate.py --measure` writes this file.
# `trial` is that of each fit, and `seed` that of the stages that a seed's trials share, both in fits of the plain
# baseline, with a `head` or with `layers` in training. `reading` is the work on texts of its own making, once for a
# set, in base-size layers for each train token.
"""


def fits(system: str, profile: str, limit: int | None) -> tuple[float, float]:
    """The seconds of a seed's first fit and of a later one, with the texts encoded."""
    run = experiment(SET, profile, system, limit=limit)
    run.ledger(again=True)

    def fit() -> None:
        run.predict(run.fitted(run.plan.defaults, lab), lab.data.dev.items)

    lab = run.lab(0)
    first, _ = cpu_timed(fit)
    if not lab._stages:
        return first, first
    lab = run.lab(0)
    return first, cpu_timed(fit)[0]


def reading(system: str) -> float:
    """What a run is billed for encoding and augmenting, beyond the encodings that all systems share.

    Augmenting grows with the share of doubtful labels, so this is measured with a middling one.
    """
    run = experiment(SET, "quick", system, noise="flip:0.1")
    with cache.billed("shared") as shared:
        for encoder in run.equipment.encoders[: getattr(run.plan.system, "encoders", 0)]:
            for items in (run.dataset.train.items, run.dataset.dev.items, run.dataset.test_items):
                encoder.charge(items)
    with cache.billed("run") as bill:
        for seed in range(run.plan.seeds):
            run.fit(run.plan.defaults, seed, ["dev", "test"])
    own = bill.seconds.keys() - shared.seconds.keys()
    seconds = sum(bill.seconds[name] for name in own if any(cache.holds(kind, name) for kind in cache.KINDS[:2]))
    tokens = time_estimate.SetWork(run.plan, run.dataset).tokens(run.dataset.train.items)
    return seconds / token_seconds(run.plan.hardware) / tokens


def measure() -> None:
    systems = [
        each.name for each in listed() if each.origin == BUILT_IN and each.name not in (BASELINE, TRUSTED_CONTROL)
    ]
    lines = [HEADER]
    for system in (name for name in systems if "own model" not in find_system(name)().uses):
        lines.append(f"[{system}]\nreading = {reading(system):.1f}")
        trains_layers = issubclass(find_system(system), NeuralSystem)
        for kind, profile, limit in (("head", "quick", None), ("layers", "deep", LIMIT)):
            if kind == "head" or trains_layers:
                timed = partial(fits, profile=profile, limit=limit)
                if limit:
                    experiment(SET, profile, system, limit=limit, parameters={"epochs": 1}).repeat(0, ["dev"])
                (_, plain), (first, later) = timed(BASELINE), timed(system)
            lines.append(f"{kind} = {{ trial = {later / plain:.2f}, seed = {max(first - later, 0) / plain:.2f} }}")
        lines.append("")
        print(*lines[-4:], sep="\n", flush=True)
    time_estimate.WORK.write_text("\n".join(lines))


def compared(path: Path) -> dict[str, str] | None:
    manifest = Manifest.model_validate_json(path.read_bytes())
    setting, entry = manifest.setting, manifest.entry
    if setting.protocol != PROTOCOL or entry.outside:
        return None
    budget = {"trials": entry.trials, "seeds": entry.seeds, "parameters": entry.overrides}
    board = {"noise": setting.noise, "encoders": setting.encoders, "limit": setting.limit}
    task = (
        setting.task
        if len(manifest.sets) > 1 or setting.task in manifest.sets
        else f"{setting.task}/{min(manifest.sets)}"
    )
    (cell,) = cells([RunOptions(entry.system, task, setting.profile, **budget, **board)], download=True)
    if (estimate := time_estimate.rough_seconds(cell, set())) is None:
        return None
    taken = time_estimate.START_SECONDS + sum(each.seconds or 0 for each in manifest.sets.values())
    return {
        "Cell": cell.title,
        "Taken": f"{taken:.0f}",
        "Estimate": f"{estimate:.0f}",
        "Ratio": f"{estimate / taken:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", action="store_true")
    parser.add_argument("--submissions", type=Path, default=Path(__file__).parents[1] / "submissions")
    options = parser.parse_args()
    if options.measure:
        measure()
    rows = filter(None, map(compared, sorted(options.submissions.rglob("manifest.json"))))
    show(f"Seconds from an empty cache; {machine()}", list(rows))


if __name__ == "__main__":
    main()
