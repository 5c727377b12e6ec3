"""A plan: a run's options with every name looked up, so that a mistake is found before any work starts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.noise import parse_noise
from harness.errors import HarnessError
from harness.names import match
from harness.nn.checkpoint import Checkpoint
from harness.plugin.parameters import Parameter
from harness.plugin.registry import find_system
from harness.plugin.system import System, checked_uses, parameters
from harness.runner.fingerprints import system_code
from harness.runner.options import RunOptions
from harness.runner.profiles import Profile, load_profile

if TYPE_CHECKING:
    from harness.nn.hardware import Hardware


@dataclass(frozen=True)
class Plan:
    options: RunOptions
    system: type[System]
    profile: Profile
    hardware: Hardware
    noise: str | None
    encoders: tuple[Checkpoint, ...]
    overrides: dict[str, Any]

    @classmethod
    def of(cls, options: RunOptions) -> Plan:
        noise, profile, system = parse_noise(options.noise), load_profile(options.profile), find_system(options.system)
        known, overrides = parameters(system, profile.parameters), {}
        for name, value in options.parameters.items():
            if not known:
                raise HarnessError(f"--set {name}: {system.name} has no parameters. Leave the option out.")
            name = match(name, known, f"{system.name} parameter")
            overrides[name] = known[name].parse(name, value)
        from harness.nn.hardware import Hardware  # last, since it imports torch

        encoders = tuple(profile.checkpoint(str(name)) for name in options.encoders)
        return cls(
            options, system, profile, Hardware.choose(options.device), noise, encoders, dict(sorted(overrides.items()))
        )

    @property
    def trials(self) -> int:
        return self.profile.trials if self.options.trials is None else self.options.trials

    @property
    def seeds(self) -> int:
        return self.options.seeds or self.profile.seeds

    @property
    def out(self) -> Path:
        return Path(self.options.out)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return parameters(self.system, self.profile.parameters)

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in self.parameters.items()} | self.overrides

    @property
    def space(self) -> dict[str, Parameter]:
        return {name: each for name, each in self.parameters.items() if each.searched and name not in self.overrides}

    def checkpoints(self, language: str) -> list[Checkpoint]:
        """The system's encoders for texts in this language."""
        models = self.profile.models(language)
        papers = self.system.papers_encoders if models.papers_encoders else ()
        names = models.by_system.get(self.system.name) or papers or models.encoders
        return list(self.encoders or map(self.profile.checkpoint, names))

    @cached_property
    def uses(self) -> tuple[str, ...]:
        return checked_uses(self.system(**self.defaults))

    @cached_property
    def code(self) -> str:
        return system_code(self.system)
