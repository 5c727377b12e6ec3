"""Writing a version 2 competition bundle. Its YAML files are written as JSON, which is YAML too."""

import json
import struct
import zlib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import charset_normalizer

from harness.data.definition import Phase
from harness.data.task import Dataset, Task
from harness.errors import HarnessError
from harness.results import instructions
from harness.results.archive import zipped
from harness.results.codabench.scorer import MEAN, REFERENCE
from harness.results.manifest import slug
from harness.results.scores import gold_of
from harness.scoring.metrics import METRICS, applicable

IMAGE = "codalab/codalab-legacy:py312"  # the default image has Python 3.7
SCORER = """errors.py names.py declaring.py toml_files.py data/labels.py data/task.py data/table/asking.py
data/table/audit_sheet.py data/table/cells.py data/table/class_names.py data/table/columns.py data/table/data_files.py
data/table/grids.py data/table/reading.py results/archive.py results/prediction_table.py results/predictions.py
results/codabench/scorer.py scoring/annotator_error.py scoring/f1.py scoring/metrics.py"""
RULES = {"all": "Force_Latest_Multiple", "last": "Force_Last", "best": "Force_Best"}
ALSO_SHOWN = ("accuracy", "f1_macro", "soft_ce")
UNLIMITED = 100_000  # left unsaid, the limits would be 5 a day and 100 in all
NEVER = datetime(2100, 1, 1, tzinfo=UTC)  # a phase without an end would take entries before its start
ALWAYS = Phase(name="evaluation", opens=datetime(2020, 1, 1, tzinfo=UTC))
UPLOAD = """\
Zip that one file, and upload the zip under "My Submissions". If it is refused, the submission's log names each fault.
From a run of Harness, `harness export FOLDER --task task.toml --to predictions.csv` writes the table."""


def write_bundle(task: Task, public: Sequence[Path], folder: Path) -> None:
    """Write `folder/codabench.zip`. `public` is the kit's public folder for each phase.

    Codabench shows a participant their own scores whatever its settings say. So a phase with hidden scores gets no
    labels, and `folder/codabench-PHASE-labels.zip` is the reference data to put in after its close.
    """
    phases, columns = task.phases or (ALWAYS,), _columns(task)
    files = {"logo.png": _logo(), "scoring.zip": _program()}
    for phase, part in zip(phases, public, strict=True):
        name, sets = slug(phase.name), task.in_phase(phase).sets
        files[f"{name}-data.zip"] = zipped({file.name: file.read_bytes() for file in part.glob("*.*")})
        files[f"{name}-reference.zip"] = _reference(sets, columns, labels=phase.scores == "shown")
        if phase.scores == "hidden":
            (folder / f"codabench-{name}-labels.zip").write_bytes(_reference(sets, columns, labels=True))
    rules = "\n\n".join(instructions.rules(task, phase) for phase in task.phases or [None])
    pages = {
        "Overview": [f"# {task.title or task.name}", instructions.sets(task), task.citation],
        "Data": ['The tab "Files" has the data of each phase.', instructions.FILES],
        "Submitting": [instructions.table_format(task), UPLOAD],
        "Rules": [rules, task.licence and f"The data's licence: {task.licence}"],
    }
    files |= {f"{title.lower()}.md": "\n\n".join(filter(None, blocks)).encode() for title, blocks in pages.items()}
    competition = {
        "version": 2,
        "title": (task.title or task.name)[:256],
        "image": "logo.png",
        "terms": "rules.md",
        "docker_image": IMAGE,
        "pages": [{"title": title, "file": f"{title.lower()}.md"} for title in pages],
        "tasks": [_task(task, phase, index) for index, phase in enumerate(phases)],
        "phases": [_phase(task, phase, index) for index, phase in enumerate(phases)],
        "leaderboards": [_leaderboard(task, columns, phases[-1])],
    }
    files["competition.yaml"] = json.dumps(competition, indent=1, ensure_ascii=False).encode()
    (folder / "codabench.zip").write_bytes(zipped(files))


def _columns(task: Task) -> dict[str, dict[str, str]]:
    """For each set, the metric of each column by its key, the main one first. A suite shows only the main ones."""
    main = [dataset.info.metric for dataset in task.sets]
    if any(name not in METRICS for name in main) or len({METRICS[name].lower_is_better for name in main}) > 1:
        raise HarnessError(
            "Codabench needs built-in main metrics that all point the same way. Choose one with --metric."
        )
    if len(task.sets) > 1:
        return {dataset.info.name: {f"set_{at}": main[at]} for at, dataset in enumerate(task.sets)}
    (dataset,) = task.sets
    known = applicable(gold_of(dataset, "test"), dataset.info.schema)
    others = [
        name for name in ALSO_SHOWN if METRICS[main[0]].needs_probabilities or not METRICS[name].needs_probabilities
    ]
    return {dataset.info.name: {name: name for name in [*main, *others] if name in known}}


def _leaderboard(task: Task, columns: dict[str, dict[str, str]], final: Phase) -> dict[str, Any]:
    """Codabench gives every phase the first leaderboard, and ranks by its first column."""
    suite = len(columns) > 1
    shown = [(key, name if suite else metric, metric) for name, own in columns.items() for key, metric in own.items()]
    shown = [(MEAN, "Mean", shown[0][2]), *shown] if suite else shown
    return {
        "title": "Results",
        "key": "results",
        "submission_rule": RULES[task.rules(final)[1]],
        "columns": [
            {"index": index, "key": key, "title": title[:36], "precision": 4}
            | {"sorting": "asc" if METRICS[metric].lower_is_better else "desc"}
            for index, (key, title, metric) in enumerate(shown)
        ],
    }


def _task(task: Task, phase: Phase, index: int) -> dict[str, Any]:
    return {
        "index": index,
        "name": f"{task.name}: {phase.name}",
        "description": task.title or task.name,
        "scoring_program": "scoring.zip",
        "reference_data": f"{slug(phase.name)}-reference.zip",
    }


def _phase(task: Task, phase: Phase, index: int) -> dict[str, Any]:
    """Times are quoted, or Codabench cuts them to midnight. It refuses a phase that ends as the next starts."""
    return {
        "index": index,
        "name": phase.name,
        "description": instructions.rules(task, phase if task.phases else None),
        "start": f"{phase.opens:%Y-%m-%d %H:%M:%S}",
        "end": f"{(phase.closes or NEVER) - timedelta(seconds=1):%Y-%m-%d %H:%M:%S}",
        "max_submissions": task.rules(phase)[0] or UNLIMITED,
        "max_submissions_per_day": UNLIMITED,
        "public_data": f"{slug(phase.name)}-data.zip",
        "tasks": [index],
    }


def _reference(sets: Sequence[Dataset], columns: dict[str, dict[str, str]], labels: bool) -> bytes:
    stored = {}
    for dataset in sets:
        info, gold = dataset.info, gold_of(dataset, "test")
        stored[info.name] = {
            **vars(info.schema),
            "metric": info.metric,
            "columns": columns[info.name],
            "ids": gold.items.ids,
            "annotators": gold.items.annotators,
            "gold": {"soft": gold.soft, "labels": gold.labels, **vars(gold.votes)} if labels else None,
        }
    return zipped({REFERENCE: json.dumps({"format": 1, "sets": stored}, default=lambda array: array.tolist()).encode()})


def _program() -> bytes:
    """Our own modules as they are, and the one library that they need and the image lacks, which is pure Python."""
    package, library = Path(__file__).parents[2], Path(charset_normalizer.__file__).parent
    files = {f"harness/{name}": (package / name).read_bytes() for name in SCORER.split()}
    files |= {f"{Path(name).parent.as_posix()}/__init__.py": b"" for name in files}
    files["harness/data/items.py"] = b"Items = object  # the scorer names it only in annotations\n"
    files |= {f"{library.name}/{file.name}": file.read_bytes() for file in library.glob("*.py")}
    licences = [file for file in distribution("charset-normalizer").files or [] if file.name == "LICENSE"]
    files |= {f"{library.name}/LICENSE": file.read_binary() for file in licences}
    command = "python3 -m harness.results.codabench.scorer /app/input /app/output"
    return zipped(files | {"metadata.yaml": json.dumps({"command": command}).encode()})


def _logo(size: int = 128) -> bytes:
    """A plain blue PNG, since a bundle must have an image."""
    rows = zlib.compress((b"\0" + b"\x1f\x4e\x79" * size) * size)
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", size, size, 8, 2, 0, 0, 0), b"IDAT" + rows, b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
