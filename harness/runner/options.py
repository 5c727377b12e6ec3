"""A request for one run, and checking it before any work starts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.loading import load_task
from harness.data.noise import parse_noise
from harness.data.task import Task
from harness.errors import HarnessError
from harness.names import match
from harness.plugin.registry import find_system
from harness.plugin.system import System, parameters
from harness.runner.profiles import load_profile

if TYPE_CHECKING:
    from harness.runner.experiment import Plan

MOST_TRIALS, MOST_SEEDS = 10_000, 100


@dataclass(frozen=True)
class Request:
    """The options of `harness run`."""

    system: str | Path | type[System]
    task: Any
    """A built-in name, a file, a pandas frame or a loaded task."""
    profile: str | Path = "quick"
    noise: str | None = None
    dev: str = "noisy"
    trials: int | None = None
    seeds: int | None = None
    encoders: Sequence[str | Path] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Values that are fixed instead of tuned, as with --set."""
    split: str = "test"
    device: str | None = None
    limit: int | None = None
    metric: str | None = None
    reading: Any = None
    """How to read a data file: a `Reading`, or a dict of its fields."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "noise", parse_noise(self.noise))
        object.__setattr__(self, "dev", match(self.dev, ("noisy", "clean"), "--dev rule"))
        object.__setattr__(self, "split", match(self.split, ("dev", "test"), "--split"))
        if isinstance(self.encoders, str | Path):
            object.__setattr__(self, "encoders", [self.encoders])
        for option, value, least, most in (
            ("trials", self.trials, 0, MOST_TRIALS),
            ("seeds", self.seeds, 1, MOST_SEEDS),
        ):
            if value is not None and not (isinstance(value, int) and least <= value <= most):
                raise HarnessError(f"--{option} {value}: give a whole number from {least} to {most}.")

    def load_task(self, source: Any = None) -> Task:
        source = self.task if source is None else source
        if isinstance(source, Task):
            return source
        return load_task(source, limit=self.limit, metric=self.metric, reading=self.reading)

    def plan(self) -> Plan:
        profile, system = load_profile(self.profile), find_system(self.system)
        known, overrides = parameters(system, profile), {}
        for name, value in self.parameters.items():
            if not known:
                raise HarnessError(f"--set {name}: {system.name} has no parameters. Leave the option out.")
            name = match(name, known, f"{system.name} parameter")
            overrides[name] = known[name].parse(name, value)

        from harness.nn.checkpoint import Checkpoint
        from harness.nn.hardware import Hardware
        from harness.runner.experiment import Plan

        return Plan(
            system=system,
            profile=profile,
            hardware=Hardware.choose(self.device),
            trials=profile.trials if self.trials is None else self.trials,
            seeds=self.seeds or profile.seeds,
            noise=self.noise,
            dev=self.dev,
            encoders=tuple(Checkpoint.find(str(name), profile.revisions.get(str(name))) for name in self.encoders),
            overrides=dict(sorted(overrides.items())),
        )
