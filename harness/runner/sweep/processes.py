"""One cell in a process of its own, so that a crash, a hang or a lack of memory costs that cell alone."""

from __future__ import annotations

import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.results.submission import Submission
    from harness.runner.options import Request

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


def isolated(request: Request, out: Path, share: Share) -> Submission | Failure:
    context = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder:
        log, (receiver, sender) = Path(folder, "log"), context.Pipe(duplex=False)
        log.touch()
        process, start = context.Process(target=_work, args=(request, out, share, log, sender)), time.monotonic()
        process.start()
        sender.close()
        result = None
        try:
            with suppress(EOFError, OSError):
                result = receiver.recv() if receiver.poll(share.seconds + GRACE) else None
            process.join(1)
        finally:
            process.kill()
            process.join()
        if result is None:
            result = _cause(process.exitcode or 0, time.monotonic() - start, share.seconds)
        return Failure(result, log.read_text("utf-8", "replace")) if isinstance(result, str) else result


def _cause(code: int, seconds: float, limit: float) -> str:
    if seconds >= limit:
        return f"it passed the time limit of {limit:g} s (--time-limit)"
    if code == -9:
        return "it was killed, most likely for lack of memory"
    return f"it crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"


def _work(request: Request, out: Path, share: Share, log: Path, sender: Connection) -> None:
    with log.open("wb") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    faulthandler.enable(2)
    faulthandler.dump_traceback_later(share.seconds, exit=True, file=2)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(OSError):  # when memory runs out, Linux should take this process and not the sweep
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.environ.update(OMP_NUM_THREADS=str(share.threads), RAYON_NUM_THREADS=str(share.threads))
    if share.gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = share.gpu
    result: Submission | str
    try:
        import torch

        from harness.runner.run import predict

        torch.set_num_threads(share.threads)
        result = predict(request, request.plan(), request.load_task(), out)
    except Exception as error:
        traceback.print_exc()
        result = str(error) if isinstance(error, HarnessError) else f"{type(error).__name__}: {error}"
    sys.stdout.flush()
    sys.stderr.flush()
    sender.send(result)
    os._exit(0)  # a thread that a plugin left running must not hold up the sweep


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
