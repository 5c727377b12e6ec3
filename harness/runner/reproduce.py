"""`harness reproduce`: run an entry again from its manifest, and compare the predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.catalog import builtin_paths
from harness.declaring import declarations
from harness.errors import HarnessError
from harness.plugin.registry import built_in
from harness.results import submission as stored
from harness.results.board_setting import check_identity, reading_for
from harness.results.manifest import PROTOCOL, Manifest, SetRecord
from harness.runner.options import RunOptions
from harness.runner.run import predict

TOLERANCE = 0.001
"""Stored probabilities are rounded, so a difference in a float's last bits can move one by up to so much."""


@dataclass(frozen=True, repr=False)
class Reproduction:
    """What `reproduce` found."""

    agrees: bool
    """Whether no probability of any set, split and seed moved by more than 0.001."""
    sets: dict[str, dict[str, float]]
    """For each set, the `largest_difference` of a probability, and the share of `same_labels`."""
    changes: list[str]
    """How the code, the libraries and the hardware differ from those of the entry."""

    def __repr__(self) -> str:
        lines = [
            f"{name}: {own['same_labels']:.1%} of the labels are the same, and a probability moved by at most "
            f"{own['largest_difference']:.2g}."
            for name, own in self.sets.items()
        ]
        return "\n".join([f"The predictions {'agree' if self.agrees else 'do not agree'}.", *lines, *self.changes])


def reproduce(submission: str | Path, *, system: Any = None, task: Any = None, **options: Any) -> Reproduction:
    """Do what `harness reproduce` does: tune and fit an entry anew, and say whether the predictions agree.

    Nothing is written but the cache. A manifest cannot name a file to run, so give whatever the entry had of its own:
    `system`, `task`, or the `profile`, `encoders`, `noise` or `metric` of `run`. `device` chooses where it runs.
    """
    before = stored.load(Path(submission))
    plan = replace(_options(before.manifest, system, task, options), again=True).plan()
    loaded = plan.options.load_task()
    check_identity(before.manifest.setting, loaded, str(submission))
    loaded = replace(loaded, sets=tuple(each for each in loaded.sets if each.info.name in before.predictions))

    from harness.runner.recording import outline

    then, now = before.manifest, outline(plan, loaded)
    for old, new in ((then.setting.conditions, now.setting.conditions), ([then.entry.system], [now.entry.system])):
        if old != new:
            raise HarnessError(
                f"{submission} was made with {', '.join(old)}, but this would run {', '.join(new)}. "
                "Give the files that it was made with, as --system, --profile, --encoder, --noise or --metric."
            )
    after, _ = predict(plan, loaded)
    sets = {}
    for name, splits in before.predictions.items():
        pairs = [
            (each.seeds[seed], after.predictions[name][split].seeds[seed])
            for split, each in splits.items()
            for seed in each.seeds
        ]
        sets[name] = {
            "largest_difference": max(float(abs(old.probabilities - new.probabilities).max()) for old, new in pairs),
            "same_labels": float(np.concatenate([old.hard_labels == new.hard_labels for old, new in pairs]).mean()),
        }
    changes = [line for name in sets for line in _changes(then.sets[name], after.manifest.sets[name])]
    agrees = all(own["largest_difference"] <= TOLERANCE for own in sets.values())
    return Reproduction(agrees, sets, list(dict.fromkeys(changes)))


def _options(manifest: Manifest, system: Any, task: Any, given: dict[str, Any]) -> RunOptions:
    setting, entry = manifest.setting, manifest.entry
    if entry.outside:
        raise HarnessError("These predictions were made elsewhere, so there is no run to repeat.")
    if setting.protocol != PROTOCOL:
        made_by = next(iter(manifest.sets.values())).versions.get("harness-benchmark", "another release")
        raise HarnessError(f"This entry follows protocol {setting.protocol}. Run it again with Harness {made_by}.")
    if system is None:
        source = next(filter(None, (record.source for record in manifest.sets.values())), None)
        if source or not (known := built_in(entry.system)):
            raise HarnessError(f"{entry.system} is a plugin, from {source}. Read it, and name it with --system.")
        system = known.load()
    if task is None and (task := setting.source) not in builtin_paths():
        raise HarnessError(f"This entry's task is not built in. Give its file, {setting.source}, with --task.")
    revisions = {each.name: each.revision for record in manifest.sets.values() for each in record.encoders}
    # A folder's hash is shorter than a commit, and only the user knows where that folder is.
    encoders = [
        f"{name.partition('@')[0]}@{revisions[name]}" if "@" in name and len(revisions.get(name, "")) == 40 else name
        for name in setting.encoders
    ]
    numbers = {name for name, each in declarations(RunOptions).items() if each.board and each.within}
    recorded: dict[str, Any] = {name: value for name, value in setting.options.items() if name in numbers}
    recorded |= setting.model_dump(include={"profile", "noise", "dev", "limit", "metric"})
    recorded |= {"encoders": encoders, "reading": reading_for(setting, task), "parameters": entry.overrides}
    recorded |= {} if entry.regular_budget else {"trials": entry.trials, "seeds": entry.seeds}
    return RunOptions(system, task, **recorded | given)


def _changes(then: SetRecord, now: SetRecord) -> Iterator[str]:
    if (then.code, then.files) != (now.code, now.files):
        yield "The system's source, or a file that it reads, has changed."
    old, new = (each.versions | (each.hardware.model_dump() if each.hardware else {}) for each in (then, now))
    yield from (
        f"{name} was {old[name]}, and is {value}." for name, value in new.items() if old.get(name, value) != value
    )
