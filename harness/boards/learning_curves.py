"""`harness curves`: how some entries learnt, and how much of the noise they memorised, epoch by epoch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.boards.comparison import find_entries
from harness.boards.render.plots import curve_plots
from harness.data.loading import load_task
from harness.data.noise import parse_noise
from harness.errors import HarnessError
from harness.files import replace_own
from harness.results.manifest import slug
from harness.results.spreadsheet import csv_text
from harness.results.submission import read_manifest

if TYPE_CHECKING:
    from pandas import DataFrame

PANELS = {
    "memorised": "Wrong labels that the model repeats",
    "wrong": "True accuracy on wrongly labelled items",
    "right": "Accuracy on rightly labelled items",
    "dev_score": "Main metric on dev",
}


@dataclass(frozen=True, repr=False)
class LearningCurves:
    """What `curves` returns."""

    epochs: DataFrame
    """A row for each `set`, `system`, `seed`, `training` and `epoch`, with `kept` and a column for each value."""
    best_and_last: DataFrame
    """For each set and system, the means over seeds at the epoch that dev chose and at the last."""
    files: list[Path]
    """The plot of each set, and the CSV of `epochs`."""

    def __repr__(self) -> str:
        return self.best_and_last.to_string(index=False, float_format="{:.3f}".format, na_rep="")


def curves(
    entries: str | Path | Sequence[str | Path],
    task: Any = None,
    *,
    profile: str | None = None,
    noise: Any = None,
    dev: str | None = None,
    out: str | Path = ".",
    to: str | Path | None = None,
) -> LearningCurves:
    """Do what `harness curves` does: plot the learning curves of some entries in `to`, by default `out/curves`.

    An entry is a submission's folder, or a name on a board of `task` under `out`, found as `compare` finds it. Of a
    system that trains several networks, the plots and `best_and_last` show the last.
    """
    import pandas as pd

    names = [str(each) for each in ([entries] if isinstance(entries, str | Path) else entries)]
    paths = [Path(name) for name in names]
    if task is not None:
        loaded = load_task(task)
        wanted: dict[str, object] = {key: value for key, value in (("profile", profile), ("dev", dev)) if value}
        wanted |= {"limit": loaded.source.get("limit")} | ({"noise": parse_noise(noise)} if noise else {})
        paths = find_entries(names, loaded, Path(out), wanted)
    elif missing := [path for path in paths if not path.is_dir()]:
        raise HarnessError(f"{missing[0]} is not a folder. To give entries by name, add --task.")
    records = _records(paths)
    epochs = pd.DataFrame(records)
    shown = epochs[epochs["training"] == epochs.groupby(["set", "system", "seed"])["training"].transform("max")]
    values = [name for name in PANELS if name in shown]
    files: dict[str, bytes | None] = {"curves.csv": csv_text(records).encode()}
    for name, own in shown.groupby("set", sort=False):
        means = dict(list(own.groupby("system", sort=False)))
        panels = {
            f"{name}: {PANELS[value]}": {
                system: [*rows.groupby("epoch")[value].mean().dropna().items()] for system, rows in means.items()
            }
            for value in values
        }
        files[f"{slug(str(name))}.svg"] = curve_plots(panels).encode()
    folder = Path(to or Path(out, "curves"))
    if left := replace_own(folder, files):
        raise HarnessError(
            f"{folder / left[0]} is not as Harness wrote it, so it stays. Name another folder with --to."
        )
    return LearningCurves(epochs, _best_and_last(shown, values), [folder / name for name in sorted(files)])


def _records(paths: Sequence[Path]) -> list[dict[str, Any]]:
    manifests, records = [read_manifest(path) for path in dict.fromkeys(paths)], []
    several_boards = len({manifest.setting.board for manifest in manifests}) > 1
    for manifest in manifests:
        label = manifest.entry.label + (f" ({', '.join(manifest.setting.conditions)})" if several_boards else "")
        own = [
            {"set": name, "system": label, "seed": seed.seed, **epoch.model_dump(exclude={"values"})}
            | {
                f"logged_{key}" if key in ("set", "system", "seed", "training", "epoch", "kept") else key: value
                for key, value in epoch.values.items()
            }
            for name, record in manifest.sets.items()
            for seed in record.seeds
            for epoch in seed.epochs
        ]
        if not any("dev_score" in record for record in own):
            raise HarnessError(f"{label} has no learning curves. Only a run that trains by lab.train records them.")
        records += own
    return records


def _best_and_last(epochs: DataFrame, values: list[str]) -> DataFrame:
    import pandas as pd

    ends = {"best": epochs[epochs["kept"]], "last": epochs.groupby(["set", "system", "seed"]).tail(1)}
    means = pd.concat(rows.assign(at=end) for end, rows in ends.items()).groupby(["set", "system", "at"])
    return means[["epoch", *reversed(values)]].mean().reset_index()
