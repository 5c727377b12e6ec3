"""The options of a run, each declared once.

The flags of `run` and `sweep`, the arguments of `harness.run`, the keys of a sweep file, a board's identity and the
commands that we print all follow from these fields. Nothing heavy is imported, since `--help` reads them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.table.reading import Reading
from harness.declaring import changed, declarations, option
from harness.errors import HarnessError

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.data.task import Task
    from harness.plugin.system import System
    from harness.runner.plan import Plan

MOST_TRIALS, MOST_SEEDS = 10_000, 100
SINGLE_RUN = ("split", "save_model")
"""The options that a sweep does not take."""


def _assignments(typed: list[str]) -> dict[str, str]:
    for each in typed:
        if "=" not in each:
            raise HarnessError(f"--set {each}: write KEY=VALUE, such as epochs=3.")
    return {key.strip(): value for key, _, value in (each.partition("=") for each in typed)}


@dataclass(frozen=True)
class RunOptions:
    system: str | Path | type[System]
    task: str | Path | DataFrame | Task | None
    profile: str | Path = option("quick", "quick, deep, paper, or a profile's TOML file.", board=True)
    _: KW_ONLY
    noise: str | tuple[Callable, float] | None = option(
        None, "Inject noise, as in flip:0.3 or mine.py:0.3.", metavar="KIND:RATE", board=True
    )
    dev: str = option("noisy", "Whether dev has the noise of train.", choices=("noisy", "clean"), board=True)
    trials: int | None = option(
        None, "Tuning trials, for the profile's. 0 runs the defaults.", int, within=(0, MOST_TRIALS)
    )
    seeds: int | None = option(
        None, "Whole repeats, each with its own noise and study, for the profile's.", int, within=(1, MOST_SEEDS)
    )
    encoders: Sequence[str | Path] = option(
        (), "Hub ids or folders, for the profile's.", list[str], flag="--encoder", board=True
    )
    parameters: Mapping[str, Any] = option(
        {},
        "Parameters to fix instead of tuning them.",
        list[str],
        flag="--set",
        metavar="KEY=VALUE",
        parse=_assignments,
    )
    max_tokens: int | None = option(None, "Where texts are cut, for the task's own.", int, within=(8, 8192), board=True)
    limit: int | None = option(None, "Train on this many items, stratified.", int, within=(2, 10**9), board=True)
    metric: str | Path | Callable | None = option(
        None, "Tune and rank by this metric, or by that of a file mine.py.", board=True
    )
    reading: Reading | Mapping[str, Any] | None = option(None, "How to read a data file.", Reading)
    split: str = option("test", "dev reports dev scores only, and submits nothing.", choices=("dev", "test"))
    device: str | None = option(None, "cpu, cuda, cuda:N or mps. By default, the best at hand.")
    save_model: str | Path | None = option(None, "A folder in which to keep seed 0's model.", Path, metavar="DIR")
    track: str | Path | None = option(
        None, "A folder for TensorBoard's logs of the trials and fits.", Path, metavar="DIR"
    )
    again: bool = option(False, "Tune and fit anew, whatever the cache or the submissions hold.", bool)
    replace: bool = option(False, "Replace the entry of another plugin that has the same name.", bool)
    out: str | Path = option(Path(), "The folder that holds submissions/ and leaderboard/.", Path)

    def __post_init__(self) -> None:
        declared = declarations(self)
        for name, value in changed(self).items():
            object.__setattr__(self, name, declared[name].checked(value))

    def load_task(self, source: Any = None) -> Task:
        """The task, or another source read with the same options."""
        from harness.data.loading import load_task

        return load_task(
            self.task if source is None else source, limit=self.limit, metric=self.metric, reading=self.reading
        )

    def plan(self) -> Plan:
        """The options with every name looked up and checked."""
        from harness.runner.plan import Plan

        return Plan.of(self)
