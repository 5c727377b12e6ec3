"""Zhang et al.'s full review sets, with millions of texts.

They are converted once, in batches, to Arrow files that are memory-mapped. Each text's hashes are stored beside it, so
loading reads no text.
"""

import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
from pyarrow import csv

from harness.data.content import Content, Part, plainly_labelled
from harness.data.definition import SetDefinition
from harness.data.downloads import checksum
from harness.data.hub_datasets import hub_splits
from harness.data.items import Items
from harness.data.splitting import CHUNK, SPELLINGS, text_hashes
from harness.files import atomic, cache_folder

CONVERSION = 2  # raise it when the stored columns change
STORED = pa.schema(
    {"id": pa.string(), "text": pa.large_string(), "label": pa.int16()} | dict.fromkeys(SPELLINGS, pa.uint64())
)
Batches = Iterator[tuple[list[str], list[int]]]


def unescaped(text: str) -> str:
    """The sets write line breaks and quotes with backslashes, and some copies double the quotes."""
    return text.replace('""', '"').replace('\\"', '"').replace("\\n", "\n").strip()


def _from_archive(path: Path) -> Iterator[tuple[str, Batches]]:
    """Amazon's tar file, read as a stream: stars from 1, title and text, with no header."""
    columns = {"stars": pa.int16(), "title": pa.string(), "text": pa.string()}
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            if (name := PurePosixPath(member.name)).name in ("train.csv", "test.csv"):
                batches = csv.open_csv(
                    archive.extractfile(member),
                    csv.ReadOptions(column_names=list(columns), block_size=1 << 22, use_threads=False),
                    csv.ParseOptions(newlines_in_values=True),
                    csv.ConvertOptions(column_types=columns),
                )
                yield name.stem, (_titled(**batch.to_pydict()) for batch in batches)


def _titled(stars: list[int], title: list[str], text: list[str]) -> tuple[list[str], list[int]]:
    return [f"{head}\n{body}" for head, body in zip(title, text, strict=True)], [count - 1 for count in stars]


def _from_hub(definition: SetDefinition) -> Iterator[tuple[str, Batches]]:
    """Yelp's Hub data set: `text`, and `label` from 0."""
    for name, split in hub_splits(definition).items():
        yield name, ((batch["text"], batch["label"]) for batch in split.iter(CHUNK))


def _store(batches: Batches, path: Path) -> None:
    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_stream(sink, STORED) as writer:
        done = 0
        for texts, labels in batches:
            ids = [str(done + row + 1) for row in range(len(texts))]
            items = Items.of([unescaped(text) for text in texts], ids=ids)
            hashes = [text_hashes(items, kind) for kind in SPELLINGS]
            writer.write(pa.table([*items.table.columns, labels, *hashes], schema=STORED))
            done += len(texts)


def read(definition: SetDefinition, paths: dict[str, list[Path]]) -> Content:
    if definition.hub and not definition.revision:
        raise ValueError("the converted files are kept by `revision`, so it must be stated")
    source = definition.revision if definition.hub else checksum(definition.files["all"][0], paths["all"][0])
    folder = cache_folder("data") / f"reviews-{CONVERSION}-{source}"
    if not folder.is_dir():
        with atomic(folder) as scratch:
            scratch.mkdir()
            for name, batches in _from_hub(definition) if definition.hub else _from_archive(paths["all"][0]):
                _store(batches, scratch / f"{name}.arrow")
    content = Content(definition.label_schema, {})
    for name in ("train", "test"):
        table = pa.ipc.open_stream(pa.memory_map(str(folder / f"{name}.arrow"))).read_all()
        items = Items(table.drop_columns("label"), np.arange(len(table)))
        content.parts[name] = Part(plainly_labelled(items, table["label"].to_numpy(), content.schema))
    return content
