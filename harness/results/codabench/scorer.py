"""The scoring program that Codabench's worker runs. It and all that it imports need only NumPy 1.26."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.data.labels import Schema, SetInfo, Split, Votes
from harness.data.table.grids import read_delimited
from harness.data.table.reading import Reading
from harness.errors import Faults, HarnessError
from harness.results.archive import in_memory, read_files
from harness.results.prediction_table import read_table
from harness.scoring.metrics import measure

REFERENCE = "reference.json"
MEAN = "mean"


@dataclass(frozen=True, eq=False)
class Ids:
    """As much of `Items` as scoring needs, since the worker has no Arrow."""

    ids: list[str]
    annotators: list[list[str]] | None

    def __len__(self) -> int:
        return len(self.ids)


def _gold(items: Any, stored: dict[str, Any]) -> Split:
    votes = Votes(np.array(stored["item"]), np.array(stored["annotator"]), np.array(stored["label"]), stored["names"])
    return Split(items, votes, np.array(stored["soft"], np.float32), np.array(stored["labels"]))


def scores(reference: dict[str, Any], submitted: Path) -> dict[str, float]:
    """The value of each of the leaderboard's columns, by its key. Without labels in `reference`, each is 0."""
    tables = {name: data for name, data in read_files(submitted).items() if name.lower().endswith((".csv", ".tsv"))}
    if len(tables) != 1:
        raise HarnessError(f"The zip must hold one CSV or TSV file of predictions, and it holds {len(tables)}.")
    ((file, content),) = tables.items()
    (table,) = read_delimited(in_memory(file, content), Reading(), None)
    sets = reference["sets"]
    infos = [SetInfo(name, Schema(own["kind"], tuple(own["classes"])), "", own["metric"]) for name, own in sets.items()]
    task: Any = SimpleNamespace(sets=[SimpleNamespace(info=info) for info in infos], members=list(sets))
    predictions, values, main = read_table(table, task, "test", faults := Faults()), {}, []
    for info in infos:
        own = sets[info.name]
        items: Any = Ids(own["ids"], own["annotators"])
        with faults.noted():
            if info.name not in predictions:
                raise HarnessError(f"{file} has no rows for the set {info.name}. Give rows for every set.")
            where = f"{file}, {info.name}" if len(sets) > 1 else file
            seeds = next(iter(predictions[info.name].values())).aligned(items, info.schema, where).seeds.values()
            gold = own["gold"] and _gold(items, own["gold"])
            for key, metric in own["columns"].items():
                values[key] = (
                    float(np.mean([measure(metric, one, gold, info.schema) for one in seeds])) if gold else 0.0
                )
            main.append(values[next(iter(own["columns"]))])
    faults.refuse()
    return values | ({MEAN: float(np.mean(main))} if len(sets) > 1 else {})


def main(given: Path, output: Path) -> None:
    """Score `given/res` against `given/ref`. A fault goes to standard error, which Codabench shows its sender."""
    reference = json.loads((given / "ref" / REFERENCE).read_bytes())
    try:
        (output / "scores.json").write_text(json.dumps(scores(reference, given / "res")))
    except HarnessError as error:
        sys.exit(str(error))
    hidden = not all(own["gold"] for own in reference["sets"].values())
    print("The file is in order." + (" This phase hides its scores, so they are given as 0." if hidden else ""))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
