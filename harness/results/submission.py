"""A submission: a folder with `manifest.json` and one Parquet file of predictions for each set."""

import hashlib
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, ValidationError

from harness.data.labels import Findings, Split
from harness.errors import HarnessError
from harness.files import RECORD, atomic, cache_folder, replace_own, set_aside, sha256_of
from harness.progress import note
from harness.results import parquet
from harness.results.archive import read_files
from harness.results.manifest import FORMAT, Manifest, slug
from harness.results.predictions import Predictions
from harness.results.receipts import Receipts, hashes, read_receipts

MANIFEST = "manifest.json"


@dataclass(frozen=True, eq=False)
class Submission:
    manifest: Manifest
    predictions: dict[str, dict[str, Predictions]]
    """By set, then by split: `dev` or `test`."""
    findings: dict[str, parquet.Found] = field(default_factory=dict)
    """By set, then by seed, then by `flagged`, `relabelled` or `discarded`: ids of train items."""


def found_ids(findings: Findings, train: Split) -> dict[str, list[str]]:
    """The train items on which a method's findings bear, for `Submission.findings`."""
    relabelled = None if findings.relabelled is None else findings.relabelled != train.labels
    masks = {"flagged": findings.flagged, "relabelled": relabelled, "discarded": findings.discarded}
    return {kind: train.items.take(mask.sum(-1) > 0).ids for kind, mask in masks.items() if mask is not None}


def lock(out: Path) -> BaseFileLock:
    """Held by whoever reads or writes the submissions and boards under `out`."""
    return _lock(cache_folder("locks") / f"{hashlib.sha256(bytes(out.resolve())).hexdigest()[:16]}.lock")


@cache
def _lock(path: Path) -> BaseFileLock:
    return FileLock(path)  # one object for each path, so that its holder can take it again


def folder(manifest: Manifest, out: Path) -> Path:
    return out / "submissions" / manifest.setting.board / manifest.entry.folder


def save(
    submission: Submission, out: Path, *, merge: bool = True, receipts: Receipts | None = None, vouch: bool = True
) -> Path:
    """Write the submission under `out`. With `merge`, sets that the entry already has and this one lacks are kept.

    So are any other files in its folder, such as notes. With `vouch`, it gets a receipt among `receipts`, which by
    default are its task's as they are stored.
    """
    manifest, path = submission.manifest, folder(submission.manifest, out)
    files = {}
    for name in manifest.sets:
        predictions, findings = _file_names(name)
        files[predictions] = parquet.write_predictions(submission.predictions[name], exact=manifest.entry.outside)
        if any(ids for kinds in submission.findings.get(name, {}).values() for ids in kinds.values()):
            files[findings] = parquet.write_findings(submission.findings[name])
    with lock(out):
        receipts = receipts or read_receipts(path.parents[1])
        earlier, sets = _earlier(path), dict(manifest.sets)
        former = [MANIFEST, *(file for name in (earlier.sets if earlier else ()) for file in _file_names(name))]
        if merge and earlier and earlier.setting.identity == manifest.setting.identity:
            sets = dict(earlier.sets) | sets
        whole = manifest.model_copy(update={"sets": dict(sorted(sets.items()))})
        files[MANIFEST] = _laid_out(whole).encode()
        merged = {file for name in sets.keys() - manifest.sets.keys() for file in _file_names(name)}
        wanted = {name: None for name in former if name not in merged and (path / name).exists()} | files
        if any(not (path / name).is_file() or (path / name).read_bytes() != new for name, new in wanted.items()):
            _update(path, wanted, _unrecorded(path, former, earlier, whole))
        if vouch:
            receipt = receipts.of(path)
            kept = {name: digest for name, digest in (receipt.sha256 if receipt else {}).items() if name in merged}
            written = {name: sha256_of(content) for name, content in files.items() if name != MANIFEST}
            receipts.add(path, whole, dict(sorted((kept | written).items())))
            receipts.write(path.parents[1])
    return path


def is_vouched_for(path: Path, manifest: Manifest, receipts: Receipts) -> bool:
    """Whether the predictions at `path` are those on its receipt."""
    receipt, names = receipts.of(path), {file for name in manifest.sets for file in _file_names(name)}
    return bool(receipt and all(receipt.sha256.get(name) == own for name, own in hashes(path).items() if name in names))


def _laid_out(manifest: Manifest) -> str:
    """Indented, but with one line for each trial and each seed, which saves a quarter of the file."""
    return re.sub(r"\n {5,}|\n {4}(?=[]}])", "", manifest.model_dump_json(indent=1)) + "\n"


def _unrecorded(path: Path, names: list[str], earlier: Manifest | None, new: Manifest) -> dict[str, str]:
    """Release 0.1.0 recorded no hashes. Its files count as ours, except a manifest that someone may have edited."""
    if earlier is None or (path / RECORD).exists():
        return {}
    text = (path / MANIFEST).read_text("utf-8")
    as_written = re.match(r'\{\n "format"', text) and earlier.entry.description == new.entry.description
    return {name: sha256_of(path / name) for name in names[0 if as_written else 1 :] if (path / name).is_file()}


def _update(path: Path, files: Mapping[str, bytes | None], unrecorded: Mapping[str, str]) -> None:
    """Change these files all at once. Other files stay, and an edited one is kept under another name."""
    with atomic(path) as scratch:
        if path.is_dir():
            shutil.copytree(path, scratch, symlinks=True)
        for name in replace_own(scratch, files, unrecorded):
            note(f"{path / name} may have been edited, so it is kept as {set_aside(scratch / name).name}.")
            replace_own(scratch, {name: files[name]})


def load(path: Path, split: str | None = None) -> Submission:
    """Read a submission from its folder, or from a zip of it; with `split`, only that split's predictions."""
    return from_files(read_files(Path(path)), Path(path), split)


def from_files(files: Mapping[str, bytes], path: Path, split: str | None = None) -> Submission:
    if MANIFEST not in files:
        raise HarnessError(f"{path} has no {MANIFEST}. Give the folder that `harness run` or `harness submit` wrote.")
    manifest = parse_manifest(files[MANIFEST], path)
    submission = Submission(manifest, {})
    for name in manifest.sets:
        predictions, findings = _file_names(name)
        if predictions not in files:
            raise HarnessError(f"{path / predictions} is missing. Restore it, or run or submit the entry again.")
        submission.predictions[name] = parquet.read_predictions(files[predictions], str(path / predictions), split)
        if findings in files:
            submission.findings[name] = parquet.read_findings(files[findings], str(path / findings))
    return submission


def read_manifest(path: Path) -> Manifest:
    """The manifest alone of the submission in the folder `path`."""
    if not (path / MANIFEST).is_file():
        raise HarnessError(f"{path} has no {MANIFEST}. Restore it, or remove the folder.")
    return parse_manifest((path / MANIFEST).read_bytes(), path)


class _Version(BaseModel):
    format: int


class LaterFormat(HarnessError):
    """The file was written by a later release."""


def parse_manifest(content: bytes, path: Path) -> Manifest:
    try:
        if (version := _Version.model_validate_json(content).format) > FORMAT:
            raise LaterFormat(f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade Harness.")
        return Manifest.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        problem = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise HarnessError(f"{path / MANIFEST} is damaged ({problem}). Restore it, or make the entry again.") from error


def _earlier(path: Path) -> Manifest | None:
    try:
        return read_manifest(path)
    except LaterFormat:
        raise
    except HarnessError:
        return None  # running an entry again is the cure for a damaged one


def _file_names(name: str) -> tuple[str, str]:
    return f"{slug(name)}.parquet", f"{slug(name)}_findings.parquet"
