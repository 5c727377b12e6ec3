"""The project's own rows, which come with the package so that any run can be tested against them.

Beside each board's JSON lies a file with every row's value for each seed and item, rounded to a small step and packed
in as few bits as that needs. It is not compressed, since compressors differ between machines and its bytes must not.
"""

from pathlib import Path

import numpy as np
import safetensors.numpy

from harness.boards.board import read_board
from harness.boards.ranking import Entries
from harness.boards.rows import ScoredRow
from harness.data.catalog import builtin_paths
from harness.data.lookup import resolve
from harness.data.task import Task
from harness.results.manifest import Setting
from harness.scoring.paired import Estimate

ITEM_VALUES = ".items.safetensors"
STEPS_PER_DEVIATION = 16


def shipped_folder() -> Path:
    """The project's own leaderboard: the build copies it into the package, and a checkout has it beside the package."""
    package = Path(__file__).resolve().parents[1]
    return package / "leaderboard" if (package / "leaderboard").is_dir() else package.parent / "leaderboard"


def is_checkout(out: Path) -> bool:
    return shipped_folder() == (out / "leaderboard").resolve()


def is_public(task: Task) -> bool:
    """Whether anyone can get the task's labels. With the predictions, values for each item would give them away."""
    source = task.source.get("source")
    if not isinstance(source, str) or source.partition("/")[0] not in builtin_paths():
        return False
    origin = resolve(source)
    sets, home = origin.definition.sets.values(), origin.home.resolve()
    files = [file for each in sets for file in each.all_files]
    at_hand = all(file.url or (home / file.path).resolve().is_relative_to(home) for file in files)
    return origin.builtin and at_hand and not origin.definition.identity and not any(each.hub for each in sets)


def item_values(entries: Entries) -> bytes:
    """The file that `project_entries` reads."""
    arrays = {}
    for folder, results in entries.items():
        for name, result in results.items():
            arrays[f"{name}/{folder}/step"], arrays[f"{name}/{folder}/bits"] = _packed(result.estimate.values)
    return safetensors.numpy.save(arrays)


def project_entries(setting: Setting) -> dict[str, dict[str, ScoredRow]]:
    """The project's rows for this setting, by the entry's folder and then by set."""
    board, path = (
        read_board(shipped_folder() / f"{setting.board}.json"),
        shipped_folder() / (setting.board + ITEM_VALUES),
    )
    if not (board and board.setting.identity == setting.identity and path.is_file()):
        return {}
    arrays = safetensors.numpy.load_file(path)
    found: dict[str, dict[str, ScoredRow]] = {}
    for table in board.tables:
        for row in table.rows:
            key = f"{table.name}/{row.entry.folder}"
            bits = np.unpackbits(arrays[f"{key}/bits"], axis=-1, count=table.items)
            values = np.tensordot(arrays[f"{key}/step"] * 2.0 ** np.arange(len(bits)), bits, 1)
            estimate = Estimate({seed: scores[table.metric] for seed, scores in row.by_seed.items()}, values)
            found.setdefault(row.entry.folder, {})[table.name] = ScoredRow(
                row.model_copy(update={"shipped": True}), estimate
            )
    return found


def _packed(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A step, and how many steps each value lies above the lowest, as bits x seeds x bytes."""
    values = (values - values.min()).round(9)  # processors differ in the last bits
    if np.isin(values, (0, values.max())).all():  # right or wrong needs one bit
        step = values.max() or 1.0
    else:
        step = 2 ** np.floor(np.log2(values.std() / STEPS_PER_DEVIATION))
    steps = np.rint(values / step).astype(np.int64)
    bits = steps >> np.arange(max(int(steps.max()).bit_length(), 1))[:, None, None] & 1
    return np.array([step], np.float64), np.packbits(bits, axis=-1)
