"""Running cells on this machine."""

import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from queue import SimpleQueue

import torch

from harness.results.submission import Submission
from harness.runner.sweep.cells import Cell
from harness.runner.sweep.processes import Failure, Share, isolated


def shares(jobs: int, seconds: float, threads: int | None) -> list[Share]:
    """The cores, and the GPUs in turn, divided between the jobs."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [str(gpu) for gpu in (visible.split(",") if visible else range(torch.cuda.device_count()))]
    threads = threads or max(1, torch.get_num_threads() // jobs)
    return [Share(seconds, threads, gpus[job % len(gpus)] if gpus and jobs > 1 else None) for job in range(jobs)]


def run_here(cells: Sequence[Cell], out: Path, among: Sequence[Share]) -> Iterator[tuple[Cell, Submission | Failure]]:
    """Each cell's result, as it ends."""
    free: SimpleQueue[Share] = SimpleQueue()
    for share in among:
        free.put(share)

    def run(cell: Cell) -> tuple[Cell, Submission | Failure]:
        share = free.get()
        try:
            return cell, isolated(cell.request, out, share)
        finally:
            free.put(share)

    pool = ThreadPoolExecutor(len(among))
    try:
        for future in as_completed([pool.submit(run, cell) for cell in cells]):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for process in multiprocessing.active_children():
            process.kill()
