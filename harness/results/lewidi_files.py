"""LeWiDi's own submission files, of 2023 and of 2025: reading and writing."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from harness.data.items import Items
from harness.data.labels import Prediction, Schema
from harness.data.table.data_files import DataFile
from harness.data.task import Dataset, Task
from harness.errors import HarnessError
from harness.names import fold
from harness.progress import note
from harness.results.archive import in_memory
from harness.results.predictions import Predictions, positions
from harness.scoring.annotator_error import annotator_labels

SETS_2023 = {fold(name): name for name in ("MD-Agreement", "HS-Brexit", "ArMIS", "ConvAbuse")}
SETS_2025 = {fold(name): name for name in ("CSC", "MP", "Paraphrase", "VariErrNLI")}
SHORT_NAMES = {"par": "paraphrase", "ven": "varierrnli"}
MAX_LINE = 10_000
_FILE = re.compile(r"(?P<set>.+)_(?:results|(?P<split>dev|test)_(?P<kind>soft|pe))\.tsv", re.IGNORECASE)


def official_files(files: Mapping[str, bytes], where: str) -> dict[tuple[str, str | None], dict[str, DataFile]]:
    """By folded set name and split, which 2023's names do not give: the files `results`, `soft` and `pe`."""
    found: dict[tuple[str, str | None], dict[str, DataFile]] = {}
    for name, content in files.items():
        if parts := _FILE.fullmatch(name):
            member = SHORT_NAMES.get(fold(parts["set"]), fold(parts["set"]))
            if member in (SETS_2025 if parts["kind"] else SETS_2023):
                kinds = found.setdefault((member, parts["split"] and parts["split"].lower()), {})
                if (kind := (parts["kind"] or "results").lower()) in kinds:
                    raise HarnessError(f"{kinds[kind]} and {name} are for the same set. Remove one.")
                kinds[kind] = in_memory(where if where.endswith(name) else f"{where}/{name}", content)
    return found


def _lines(file: DataFile) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, with its place."""
    with file.text() as text:
        lines = text.read().splitlines()
    for row, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            raise HarnessError(f"{file}, row {row} has more than {MAX_LINE:,} characters. Give one item a row.")
        if line.strip(' \t"'):
            yield f"{file}, row {row}", line.strip()


def read_2023(file: DataFile) -> Prediction:
    """Rows of hard label, P(0) and P(1). They have no ids, and follow the order of the set's JSON."""
    rows = []
    for place, line in _lines(file):
        try:
            label, no, yes = (float(cell.strip('"')) for cell in line.replace(",", ".").split())
        except ValueError:
            label = no = yes = -1
        if label not in (0, 1):
            raise HarnessError(
                f"{place} reads {line[:60]!r}. Each row must be a hard label (0 or 1), P(0) and P(1), "
                "with tabs between them and no header."
            )
        rows.append((label, no, yes))
    table = np.array(rows).reshape(-1, 1, 3)
    return Prediction(table[..., 1:], table[..., 0].astype(int))


def _lists(file: DataFile) -> tuple[list[str], list[tuple[str, np.ndarray]]]:
    """The ids of a 2025 file, and each row's place and numbers."""
    ids, rows = [], []
    for place, line in _lines(file):
        try:
            name, listed = line.split(maxsplit=1)
            numbers = np.array(json.loads(listed.strip('"').replace("nan", "NaN")), float)
        except (ValueError, TypeError, RecursionError, OverflowError) as error:
            raise HarnessError(
                f"{place} reads {line[:60]!r}. Each row must be an id, a tab and a list of numbers, "
                "as in [0.25, 0.75], with no header."
            ) from error
        ids.append(name.strip('"'))
        rows.append((place, numbers))
    return ids, rows


def _scale(schema: Schema) -> list[int]:
    """The number by which the files name each class."""
    return [int(name) for name in schema.classes] if schema.kind == "ordinal" else list(range(schema.shape[1]))


def _distribution(place: str, numbers: np.ndarray, schema: Schema) -> np.ndarray:
    heads, classes = schema.shape
    if _scale(schema)[0] == 1 and numbers.shape == (classes + 1,) and numbers[:2].min() >= 0:
        numbers = np.array([numbers[0] + numbers[1], *numbers[2:]])  # CSC's bin 0 is no rating: it joins bin 1
    if numbers.shape != ((heads, classes) if schema.kind == "multi" else (classes,)):
        expected = f"{heads} lists of [P(no), P(yes)]" if schema.kind == "multi" else f"{classes} probabilities"
        raise HarnessError(f"{place} has {numbers.size} numbers. Give {expected}, for {', '.join(schema.classes)}.")
    return numbers.reshape(heads, classes)


def _votes(place: str, numbers: np.ndarray, schema: Schema) -> np.ndarray:
    """Annotators x heads."""
    heads, scale = schema.shape[0], _scale(schema)
    if numbers.shape[:-1] != ((heads,) if schema.kind == "multi" else ()) or not numbers.ndim or not numbers.size:
        each = f", in a list for each of {', '.join(schema.classes)}" if schema.kind == "multi" else ""
        raise HarnessError(f"{place} has the wrong shape. Give one label for each annotator{each}.")
    if unknown := set(numbers.ravel().tolist()) - set(scale):
        raise HarnessError(
            f"{place}: {min(unknown):g} is not a class. Use whole numbers from {scale[0]} to {scale[-1]}."
        )
    return np.searchsorted(scale, numbers.reshape(heads, -1).T)


def _own_annotators(votes: list[np.ndarray], items: Items, file: DataFile) -> list[np.ndarray]:
    """Some files for a small panel list all its members on every row, also for the items that some of them skipped."""
    annotators = items.annotators or []
    panel = sorted({name for names in annotators for name in names})
    if {len(each) for each in votes} != {len(panel)} or {len(names) for names in annotators} == {len(panel)}:
        return votes
    note(f"Every row of {file} has {len(panel)} labels. They are read as those of {', '.join(panel)}, in that order.")
    return [each[[panel.index(name) for name in names]] for each, names in zip(votes, annotators, strict=True)]


def read_2025(files: Mapping[str, DataFile], items: Items, schema: Schema) -> Predictions:
    """A `soft` file, a `pe` file or both. With `pe` alone, the probabilities are the shares of its labels."""
    parts = {}
    for kind, file in files.items():
        ids, rows = _lists(file)
        read = _distribution if kind == "soft" else _votes
        parts[kind] = [read(*rows[at], schema) for at in positions(ids, items.ids, file.name)]
    votes = _own_annotators(parts["pe"], items, files["pe"]) if "pe" in parts else None
    soft = np.stack(parts.get("soft") or [schema.one_hot(each).mean(0, np.float64) for each in votes or []])
    if votes is None:
        return Predictions(items.ids, {0: Prediction(soft)})
    return Predictions(items.ids, {0: Prediction(soft, None, np.concatenate(votes))}, np.array([*map(len, votes)]))


def write_official(task: Task, dataset: Dataset, split: str, items: Items, prediction: Prediction) -> dict[str, str]:
    """The text of each official file for one set."""
    member, schema = fold(dataset.info.name), dataset.info.schema
    if member in SETS_2023:
        rows = zip(prediction.hard_labels[:, 0].tolist(), prediction.probabilities[:, 0].tolist(), strict=True)
        return {f"{SETS_2023[member]}_results.tsv": "".join(f"{hard}\t{no}\t{yes}\n" for hard, (no, yes) in rows)}
    if member not in SETS_2025:
        raise HarnessError(f"{task.name} has no official files; lewidi and lewidi2025 do. Send the folder itself.")
    scale, head = np.array(_scale(schema)), slice(None) if schema.kind == "multi" else 0
    soft = np.pad(prediction.probabilities, [(0, 0), (0, 0), (int(scale[0] == 1), 0)])
    ends = np.cumsum([len(names) for names in items.annotators or []])
    votes = np.split(scale[annotator_labels(prediction, items, schema)], ends[:-1])

    def text(lists: Sequence[np.ndarray]) -> str:
        return "".join(f"{name}\t{each[head].tolist()}\n" for name, each in zip(items.ids, lists, strict=True))

    stem = f"{SETS_2025[member]}_{split}"
    return {f"{stem}_soft.tsv": text(list(soft)), f"{stem}_pe.tsv": text([each.T for each in votes])}
