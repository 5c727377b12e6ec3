"""Running cells on a Ray cluster. Workers need Harness installed, and no shared disk."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.data.task import Task
from harness.errors import HarnessError
from harness.progress import note
from harness.results.submission import Submission
from harness.runner.fingerprints import engine_code, plugin_files, system_files
from harness.runner.options import RunOptions
from harness.runner.sweep.cells import Cell
from harness.runner.sweep.processes import Failure, Share, isolated

TRAVELLING = ("profile", "noise", "metric")
"""The options beside the system that may name a file."""
RETRIES = 3
"""How often a cell is sent again when its node or worker is lost. A cell that fails by itself is not."""


def _luggage(cell: Cell) -> tuple[RunOptions, dict[str, bytes]]:
    """The options with their files named by relative paths, and those files."""
    options, files = replace(cell.options, task=None), {}
    if str(options.system).endswith(".py"):
        plugin, system = Path(str(options.system)).resolve(), cell.plan.system
        paths = [path.resolve() for path in (*system_files(system), *plugin_files(system).hashes) if path.is_file()]
        root = Path(os.path.commonpath([path.parent for path in paths]))
        files = {f"plugin/{path.relative_to(root).as_posix()}": path.read_bytes() for path in paths}
        options = replace(options, system=f"plugin/{plugin.relative_to(root).as_posix()}")
    for name in TRAVELLING:
        file, colon, rates = str(getattr(options, name)).partition(".py:")
        if (path := Path(file + colon[:-1])).suffix in (".py", ".toml"):
            files[f"{name}/{path.name}"] = path.read_bytes()
            options = replace(options, **{name: f"{name}/{path.name}{colon[-1:]}{rates}"})  # type: ignore[arg-type]
    return options, files


def _on_worker(
    options: RunOptions, task: Task, files: dict[str, bytes], code: str, share: Share
) -> Submission | Failure:
    if code != engine_code():
        return Failure("the worker has another version of Harness; install the same one on every node", "")
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        sent = {name: str(getattr(options, name)) for name in ("system", *TRAVELLING)}
        here: dict[str, Any] = {
            name: str(Path(folder, value)) for name, value in sent.items() if value.partition(":")[0] in files
        }
        return isolated(replace(options, task=task, out=folder, **here), share)


def run_on_ray(
    cells: Sequence[Cell], address: str, share: Share, gpus: float
) -> Iterator[tuple[Cell, Submission | Failure]]:
    """Each cell's result, as it ends. A cell asks for `share.threads` CPUs and `gpus` GPUs."""
    if not gpus:
        if wanting := [cell.options.device for cell in cells if str(cell.options.device).startswith("cuda")]:
            raise HarnessError(f"--device {wanting[0]} needs a GPU from Ray. Add --gpus 1.")
        share = replace(share, gpu="")  # Ray leaves a node's GPUs visible to a task that asks for none
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise HarnessError('--ray needs Ray. Install Harness with its extra, as in pip install ".[ray]".') from None
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ImportError, ValueError, RuntimeError) as error:
        cure = ' A ray:// address needs pip install "ray[client]".' if address.startswith("ray://") else ""
        raise HarnessError(f"Could not reach Ray at {address}: {str(error).rstrip('.')}.{cure}") from error
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if not any(node.get("CPU", 0) >= share.threads and node.get("GPU", 0) >= gpus for node in nodes):
            note(
                f"No node has {share.threads} CPUs and {gpus:g} GPUs yet, so the sweep waits for the cluster to add "
                "one. If it cannot, stop the sweep and lower --threads or --gpus."
            )
        remote: Any = ray.remote(num_cpus=share.threads, num_gpus=gpus, max_retries=RETRIES)(_on_worker)
        tasks = {key: ray.put(task) for key, task in {id(cell.task): cell.task for cell in cells}.items()}
        running = {}
        for cell in cells:
            options, files = _luggage(cell)
            running[remote.remote(options, tasks[id(cell.task)], files, engine_code(), share)] = cell
        while running:
            (ended,), _ = ray.wait(list(running))
            try:
                result = ray.get(ended)
            except ray.exceptions.RayError as error:
                result = Failure(f"Ray could not finish it ({type(error).__name__})", str(error))
            yield running.pop(ended), result
    finally:
        ray.shutdown()
