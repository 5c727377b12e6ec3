"""A saved model: writing it, opening it, and predicting with it."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from harness.data.items import Items
from harness.data.labels import Prediction, Schema
from harness.data.table.cells import cell
from harness.errors import HarnessError
from harness.files import KEPT, RECORD, atomic, check_writable, foreign, read_hashes, set_aside, sha256_of, write_hashes
from harness.nn.calibration import Calibration
from harness.nn.classifier import Predictor
from harness.nn.hardware import Hardware
from harness.progress import note
from harness.saving import transformers_layout
from harness.saving.serialise import ModelReader, ModelWriter

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = 2
DESCRIPTION, TENSORS, CARD = "harness.json", "harness.safetensors", "README.md"
MOST_BYTES = 10_000_000
CHUNK = 2048


@dataclass(frozen=True, eq=False)
class Model:
    """A saved model, as `load` opens it."""

    predictor: Predictor
    calibration: Calibration
    schema: Schema
    """Its classes."""
    pairs: bool
    """Whether it reads a second text beside each text."""
    system: str
    """The system that trained it."""
    parts: Sequence[Any] = ()
    """The dataclasses and functions of a built-in system that its predictor is made of."""
    trained_on: Mapping[str, str] = field(default_factory=dict)
    """The table's column for `text` and for `second`, if the model learnt from a table."""

    def prediction(self, items: Items) -> Prediction:
        return self.calibration.apply(self.predictor.probabilities(items))

    @property
    def columns(self) -> list[str]:
        return ["id", "text", "label", *(f"p_{name}" for name in self.schema.classes)]

    def rows(self, chunks: Iterable[Items]) -> Iterator[list[list[Any]]]:
        """For each chunk, rows under `columns`. On a multi-label task, `label` is a list."""
        names, multi = np.array(self.schema.classes, object), self.schema.kind == "multi"
        for items in filter(len, chunks):
            found = self.prediction(items)
            labels = [[*names[row == 1]] if multi else names[row[0]] for row in found.hard_labels]
            shares = found.probabilities[..., 1] if multi else found.probabilities[:, 0]
            yield [[*row, *each] for *row, each in zip(items.ids, items.texts, labels, shares.tolist(), strict=True)]

    def predict(self, texts: str | Iterable[str], second: str | Iterable[str] | None = None) -> DataFrame:
        """A frame with each text's label and each class's probability."""
        import pandas as pd

        if self.pairs != (second is not None):
            raise HarnessError(
                f"This model was trained {'with' if self.pairs else 'without'} second texts. Do the same."
            )
        first, other = _typed(texts), None if second is None else _typed(second)
        if other is not None and len(other) != len(first):
            raise HarnessError(f"There are {len(first)} texts and {len(other)} second texts. Give one for each.")
        items = Items.of(first, other)
        chunks = (items.take(slice(start, start + CHUNK)).alone() for start in range(0, len(items), CHUNK))
        frame = pd.DataFrame([row for rows in self.rows(chunks) for row in rows], columns=self.columns)
        return frame.drop(columns="id").set_axis(texts.index if isinstance(texts, pd.Series) else frame.index)


def _typed(texts: str | Iterable[str]) -> list[str]:
    """Texts as the task's reader would have left them."""
    if hasattr(texts, "columns"):
        raise HarnessError('Give the column of texts, as in frame["text"], and not the whole frame.')
    return [str(cell(text)) for text in ([texts] if isinstance(texts, str) else texts)]


def check_destination(folder: Path) -> None:
    """Only an empty folder, or one that holds a saved model as it was written and nothing else, may be replaced."""
    check_writable(folder.absolute().parent)
    if not folder.exists():
        return
    ours = [*_described(folder).get("files", []), DESCRIPTION, RECORD] if (folder / DESCRIPTION).is_file() else []
    if folder.is_file() or any(name not in ours and not (ours and name.endswith(KEPT)) for name in _files(folder)):
        raise HarnessError(f"{folder} holds other things than a saved model. Give --save-model a new folder.")
    if edited := foreign(folder, hashes := read_hashes(folder / RECORD), hashes):
        raise HarnessError(f"{folder / edited[0]} was edited. Move it away, or give --save-model a new folder.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise HarnessError(f"{folder} is the current folder, which cannot be replaced. Give --save-model a new one.")


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def save(model: Model, folder: Path, card: str) -> None:
    check_destination(folder)
    with atomic(folder.resolve()) as scratch:
        scratch.mkdir()
        exported: Any = model.predictor if transformers_layout.exportable(model.predictor) else None
        if exported is not None:
            transformers_layout.export(exported, model.schema, model.calibration.temperature, scratch)
        writer, thresholds = ModelWriter(scratch, model.parts, exported), model.calibration.thresholds
        description = {
            "format": FORMAT,
            "system": model.system,
            "own_parts": bool(model.parts),
            "kind": model.schema.kind,
            "classes": model.schema.classes,
            "pairs": model.pairs,
            "columns": dict(model.trained_on),
            "temperature": model.calibration.temperature,
            "thresholds": None if thresholds is None else thresholds.tolist(),
            "model": writer.node(model.predictor),
        }
        save_file(writer.tensors, scratch / TENSORS)
        (scratch / CARD).write_bytes(card.encode())
        (scratch / DESCRIPTION).write_text(json.dumps(description | {"files": _files(scratch)}, indent=1))
        write_hashes(scratch / RECORD, {name: sha256_of(scratch / name) for name in _files(scratch)})
        if not read_hashes(folder / RECORD):  # release 0.1.0 recorded no hashes, so an edit cannot be seen
            for name in foreign(folder, [CARD, DESCRIPTION], read_hashes(scratch / RECORD)):
                note(f"{folder / name} may have been edited, so it is kept as {set_aside(folder / name).name}.")
        for kept in folder.glob(f"*{KEPT}"):
            shutil.copy2(kept, scratch)


def _described(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise HarnessError(f"{folder} has no {DESCRIPTION}. Give the folder that `harness run --save-model` wrote.")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it has over {MOST_BYTES:,} bytes")
        description = json.loads(path.read_bytes())
        if description["format"] > FORMAT:
            raise HarnessError(f"{folder} has format {description['format']}, from a later release. Upgrade Harness.")
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise HarnessError(f"{path} is damaged ({error}). Restore it, or save the model to a new folder.") from error
    return description


def load(folder: str | Path, device: str | None = None) -> Model:
    """Open a model that `--save-model` wrote. It needs no network, and writes nothing to the cache."""
    folder = Path(folder)
    if not (folder / DESCRIPTION).is_file() and (
        sets := sorted(path.parent.name for path in folder.glob(f"*/{DESCRIPTION}"))
    ):
        raise HarnessError(
            f"{folder} holds a model for each of {', '.join(sets)}. Give one, such as {folder / sets[0]}."
        )
    facts, hardware = _described(folder), Hardware.choose(device)
    try:
        # Only a built-in system is ever imported, and only to look up the parts that it lists.
        module = facts["system"].replace("-", "_").replace(".", "")
        parts = import_module(f"harness.systems.{module}").PARTS if facts["own_parts"] else ()
        predictor = ModelReader(folder, parts, load_file(folder / TENSORS), hardware).value(facts["model"])
        thresholds = None if facts["thresholds"] is None else np.array(facts["thresholds"], float)
        calibration, schema = Calibration(facts["temperature"], thresholds), Schema(facts["kind"], (*facts["classes"],))
        columns = {role: str(name) for role, name in facts.get("columns", {}).items()}
        return Model(predictor, calibration, schema, facts["pairs"], facts["system"], parts, columns)
    except (
        AttributeError,
        ImportError,
        LookupError,
        OSError,
        RuntimeError,
        SafetensorError,
        TypeError,
        ValueError,
    ) as error:
        raise HarnessError(f"The model in {folder} is damaged ({error}). Restore it, or save it again.") from error
