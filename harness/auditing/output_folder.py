"""Where an audit is written. It replaces an earlier audit's files, but never the input or what someone has edited."""

import json
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from harness.files import foreign, read_hashes, sha256_of, write_text

FILES = ITEMS, ANNOTATORS, REPORT = "items.csv", "annotators.csv", "report.html"
SUMMARY = "summary.json"


def _replaceable(folder: Path, inputs: Collection[str]) -> bool:
    if not folder.is_dir():
        return not folder.exists()
    written = read_hashes(folder / SUMMARY)
    if (folder / SUMMARY).exists() and not written:
        return False
    return not foreign(folder, FILES, {name: digest for name, digest in written.items() if digest not in inputs})


def free_folder(out: Path, inputs: Collection[str]) -> Path:
    """The first of `audit`, `audit-2` and so on that holds nothing to keep. `inputs` are hashes of the files read."""
    folders = (out / (f"audit-{number}" if number > 1 else "audit") for number in count(1))
    return next(folder for folder in folders if _replaceable(folder, inputs))


def write_files(folder: Path, texts: Mapping[str, str], summary: Mapping[str, Any]) -> None:
    """The summary, written last, records each file's hash, which is how a later audit sees an edit."""
    for name in FILES:
        if name in texts:
            write_text(folder / name, texts[name])
        else:
            (folder / name).unlink(missing_ok=True)
    hashes = {name: sha256_of(text.encode()) for name, text in texts.items()}
    write_text(folder / SUMMARY, json.dumps({**summary, "sha256": hashes}, indent=2, ensure_ascii=False) + "\n")
