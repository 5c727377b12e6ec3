"""A submission as the files that a competition's server takes: LeWiDi's `res.zip`, or a plain table."""

from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.files import atomic
from harness.results.archive import zipped
from harness.results.lewidi_files import write_official
from harness.results.outside_files import receive, splits_of
from harness.results.prediction_table import table_rows
from harness.results.scores import checked, items_of
from harness.results.spreadsheet import csv_text


def export(
    path: str | Path,
    task: Any = None,
    to: str | Path = "res.zip",
    *,
    split: str | None = None,
    seed: int | None = None,
    replace: bool = False,
) -> None:
    """Do what `harness export` does: write one seed of the predictions at `path` to the file `to`.

    That is a table if its name ends in `.csv`, and otherwise LeWiDi's official zip.
    """
    (submission, task), to = receive(Path(path), task, split), Path(to)
    split, as_table = split or splits_of(submission)[-1], to.suffix.lower() == ".csv"
    files: dict[str, str] = {}
    rows: list[dict[str, object]] = []
    for dataset, predictions in checked(submission, task, split, "The submission"):
        by_seed = dict(zip(submission.predictions[dataset.info.name][split].seeds, predictions, strict=True))
        if seed is not None and seed not in by_seed:
            raise HarnessError(f"--seed {seed}: choose from {', '.join(map(str, by_seed))}.")
        prediction, items = by_seed[min(by_seed) if seed is None else seed], items_of(dataset, split)
        if as_table:
            where = {"set": dataset.info.name, "split": split}
            rows += [{**where, **row} for row in table_rows(dataset.info, items.ids, prediction)]
        else:
            files |= write_official(task, dataset, split, items, prediction)
    content = csv_text(rows).encode() if as_table else zipped({name: text.encode() for name, text in files.items()})
    if to.is_dir() or (to.exists() and not replace and to.read_bytes() != content):
        raise HarnessError(f"{to} exists. Name another file with --to, or add --replace.")
    with atomic(to) as scratch:
        scratch.write_bytes(content)
