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
from harness.results.submission import Submission
from harness.runner.fingerprints import shared_code, system_files
from harness.runner.options import Request
from harness.runner.sweep.cells import Cell
from harness.runner.sweep.processes import Failure, Share, isolated

RETRIES = 3
"""How often a cell is sent again when its node or worker is lost. A cell that fails by itself is not."""


def _luggage(cell: Cell) -> tuple[Request, dict[str, bytes]]:
    """The request with its files named by relative paths, and those files."""
    request, files = replace(cell.request, task=None), {}
    if str(request.system).endswith(".py"):
        paths, plugin = system_files(cell.plan.system) or [], Path(str(request.system)).resolve()
        root = Path(os.path.commonpath([path.parent for path in paths]))
        files = {f"plugin/{path.relative_to(root).as_posix()}": path.read_bytes() for path in paths}
        request = replace(request, system=f"plugin/{plugin.relative_to(root).as_posix()}")
    if (profile := Path(request.profile)).suffix == ".toml":
        files[profile.name] = profile.read_bytes()
        request = replace(request, profile=profile.name)
    return request, files


def _on_worker(request: Request, task: Task, files: dict[str, bytes], code: str, share: Share) -> Submission | Failure:
    if code != shared_code():
        return Failure("the worker has another version of Harness; install the same one on every node", "")
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        sent = {name: str(getattr(request, name)) for name in ("system", "profile")}
        here: dict[str, Any] = {
            name: str(Path(folder, value)) if value in files else value for name, value in sent.items()
        }
        return isolated(replace(request, task=task, **here), Path(folder), share)


def run_on_ray(
    cells: Sequence[Cell], address: str, share: Share, gpus: float
) -> Iterator[tuple[Cell, Submission | Failure]]:
    """Each cell's result, as it ends. A cell asks for `share.threads` CPUs and `gpus` GPUs."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise HarnessError('--ray needs Ray. Install Harness with its extra, as in pip install ".[ray]".') from None
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise HarnessError(f"Could not reach Ray at {address}: {error}") from error
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if not any(node.get("CPU", 0) >= share.threads and node.get("GPU", 0) >= gpus for node in nodes):
            raise HarnessError(f"No node has {share.threads} CPUs and {gpus:g} GPUs. Lower --threads or --gpus.")
        remote: Any = ray.remote(num_cpus=share.threads, num_gpus=gpus, max_retries=RETRIES)(_on_worker)
        tasks = {key: ray.put(task) for key, task in {id(cell.task): cell.task for cell in cells}.items()}
        running = {}
        for cell in cells:
            request, files = _luggage(cell)
            running[remote.remote(request, tasks[id(cell.task)], files, shared_code(), share)] = cell
        while running:
            (ended,), _ = ray.wait(list(running))
            try:
                result = ray.get(ended)
            except ray.exceptions.RayError as error:
                result = Failure(f"Ray could not finish it ({type(error).__name__})", str(error))
            yield running.pop(ended), result
    finally:
        ray.shutdown()
