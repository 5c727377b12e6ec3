"""Each cell in a process of its own, so that a crash, a hang or a lack of memory costs that cell alone."""

from __future__ import annotations

import faulthandler
import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from loky.backend import get_context

from harness.errors import HarnessError
from harness.runner.workers import end_with_parent, limit_threads

if TYPE_CHECKING:
    from harness.results.submission import Submission
    from harness.runner.options import RunOptions
    from harness.runner.sweep.cells import Cell

GRACE = 10
"""Seconds after the time limit, in which the process prints where it hung and ends itself."""


@dataclass(frozen=True)
class Failure:
    reason: str
    log: str
    """All that the process printed, with its traceback."""


@dataclass(frozen=True)
class Share:
    """A process's part of the machine."""

    seconds: float
    threads: int
    gpu: str | None = None


def isolated(options: RunOptions, share: Share) -> Submission | Failure:
    context = get_context("loky")  # unlike spawn, it does not run the user's script again
    with TemporaryDirectory() as folder:
        log, (receiver, sender) = Path(folder, "log"), context.Pipe(duplex=False)
        log.touch()
        process, start = (
            context.Process(target=_work, args=(options, share, log, sender, os.getpid())),
            time.monotonic(),
        )
        process.start()
        sender.close()
        result = None
        try:
            with suppress(EOFError, OSError):
                result = receiver.recv() if receiver.poll(share.seconds + GRACE) else None
            process.join(1)
        finally:
            _kill(process)
            process.join()
        if result is None:
            result = _cause(process.exitcode or 0, time.monotonic() - start, share.seconds)
        return Failure(result, log.read_text("utf-8", "replace")) if isinstance(result, str) else result


def _kill(process: Any) -> None:
    if process.is_alive():
        with suppress(OSError):
            os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))


def _cause(code: int, seconds: float, limit: float) -> str:
    if seconds >= limit:
        return f"it passed the time limit of {limit:g} s (--time-limit)"
    if code == -9:
        return "it was killed, most likely for lack of memory"
    return f"it crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"


def _work(options: RunOptions, share: Share, log: Path, sender: Connection, parent: int) -> None:
    with log.open("wb") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    faulthandler.enable(2)
    faulthandler.dump_traceback_later(share.seconds, exit=True, file=2)
    end_with_parent(parent)
    with suppress(OSError):  # when memory runs out, Linux should take this process and not the sweep
        Path("/proc/self/oom_score_adj").write_text("1000")
    if share.gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = share.gpu
    result: Submission | str
    try:
        limit_threads(share.threads)
        from harness.nn.hardware import naming_memory_errors
        from harness.runner.run import predict

        with naming_memory_errors():
            result, _ = predict(options.plan(), options.load_task())
    except Exception as error:
        traceback.print_exc()
        result = str(error) if isinstance(error, HarnessError) else f"{type(error).__name__}: {error}"
    sys.stdout.flush()
    sys.stderr.flush()
    sender.send(result)
    os._exit(0)  # a thread that a plugin left running must not hold up the sweep


def shares(jobs: int, seconds: float, threads: int | None) -> list[Share]:
    """The cores, and the GPUs in turn, divided between the jobs."""
    import torch

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [str(gpu) for gpu in (visible.split(",") if visible else range(torch.cuda.device_count()))]
    threads = threads or max(1, torch.get_num_threads() // jobs)
    return [Share(seconds, threads, gpus[job % len(gpus)] if gpus and jobs > 1 else None) for job in range(jobs)]


def run_here(cells: Sequence[Cell], among: Sequence[Share]) -> Iterator[tuple[Cell, Submission | Failure]]:
    """Each cell's result, as it ends."""
    free: SimpleQueue[Share] = SimpleQueue()
    for share in among:
        free.put(share)

    def run(cell: Cell) -> tuple[Cell, Submission | Failure]:
        share = free.get()
        try:
            return cell, isolated(cell.options, share)
        finally:
            free.put(share)

    pool = ThreadPoolExecutor(len(among))
    try:
        for future in as_completed([pool.submit(run, cell) for cell in cells]):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for process in multiprocessing.active_children():
            _kill(process)
