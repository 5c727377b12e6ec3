"""The conformance suite: what every system must do, tried offline on tiny tasks and models."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from unittest.mock import patch

import numpy as np

from harness import cache
from harness.data.items import Items
from harness.errors import Declined, HarnessError
from harness.nn.own_model import stand_ins
from harness.plugin import tiny_tasks
from harness.plugin.system import System
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions
from harness.runner.plan import Plan
from harness.runner.profiles import load_profile
from harness.user_code import describe

TOLERANCE = {"fp32": 2e-3, "int8": 2e-3, "bf16": 5e-2}
"""How far a probability may move when its text is encoded in another batch."""


@dataclass(frozen=True)
class Verdict:
    check: str
    state: Literal["passed", "declined", "failed"]
    reason: str = ""


def check(system: str | Path | type[System]) -> list[Verdict]:
    """Check a system offline, as `harness check` does. Returns a verdict for each check, with `state` and `reason`.

    The checks are shapes and sums on each kind of task, seeding, item order and the ends of the search ranges.
    """
    plan = RunOptions(system, None, device="cpu").plan()
    with _sandbox() as folder:
        plan = replace(plan, profile=load_profile(tiny_tasks.write_profiles(folder)["quick"]))
        verdicts = [_verdict(f"{kind} task", partial(_valid, plan, kind)) for kind in tiny_tasks.KINDS]
        passed = [kind for kind, verdict in zip(tiny_tasks.KINDS, verdicts, strict=True) if verdict.state == "passed"]
        if not passed:
            return [*verdicts, Verdict("the rest", "failed", "these need one kind of task that the system runs on.")]
        rest = {"same seed, same result": _seeded, "item order": _orderless, "search ranges": _ranges}
        return verdicts + [_verdict(name, partial(test, plan, passed[0])) for name, test in rest.items()]


@contextmanager
def _sandbox() -> Iterator[Path]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, patch.dict(os.environ, HARNESS_CACHE=folder):
        token = stand_ins.set(lru_cache(lambda kind: tiny_tasks.write_model(Path(folder, f"stand-in-{kind}"), kind)))
        try:
            yield Path(folder)
        finally:
            stand_ins.reset(token)


def _verdict(name: str, test: Callable[[], object]) -> Verdict:
    try:
        test()
    except Declined as error:
        return Verdict(name, "declined", str(error))
    except HarnessError as error:
        return Verdict(name, "failed", str(error))
    except Exception as error:
        return Verdict(name, "failed", describe(error))
    return Verdict(name, "passed")


def _fitted(plan: Plan, kind: str, **values: object) -> tuple[Callable[[Items], np.ndarray], Items]:
    experiment = Experiment(plan, tiny_tasks.dataset(kind))
    experiment.check()
    system = experiment.fitted(plan.defaults | values, experiment.lab(0))
    return lambda items: experiment.predict(system, items).probabilities, experiment.dataset.test_items


def _valid(plan: Plan, kind: str) -> None:
    experiment = Experiment(plan, tiny_tasks.dataset(kind))
    experiment.check()
    experiment.fit(plan.defaults, 0, ["dev", "test"])


def _seeded(plan: Plan, kind: str) -> None:
    results = []
    for _ in range(2):
        cache.clear(["stages"])
        predict, items = _fitted(plan, kind)
        results += [predict(items), predict(items)]
    if not all(np.array_equal(results[0], other) for other in results):
        raise HarnessError("the same seed gave different predictions. Draw random numbers from lab.rng or lab.seed.")


def _orderless(plan: Plan, kind: str) -> None:
    predict, items = _fitted(plan, kind)
    whole = predict(items)
    for change, rows in (("reversed", np.arange(len(items))[::-1]), ("given one at a time", np.array([3]))):
        if (gap := abs(predict(items.take(rows).alone()) - whole[rows]).max()) > TOLERANCE[plan.hardware.precision]:
            raise HarnessError(
                f"a probability moved by {gap:.3f} when the items were {change}. "
                "Predict each item from its own text, and return the rows in the order given."
            )


def _ranges(plan: Plan, kind: str) -> None:
    for end in (0, -1):
        ends = {name: (each.choices or (each.low, each.high))[end] for name, each in plan.space.items()}
        try:
            predict, items = _fitted(plan, kind, **ends)
            predict(items)
        except Exception as error:
            raise HarnessError(f"with {ends}, which the tuner may try: {describe(error)}") from error
