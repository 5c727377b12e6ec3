"""Running a run's repeats on the cores at hand.

Helper processes only fill the cache. The run then reads every repeat from there in order, so its predictions are those
of a run in sequence. A repeat that fails in a helper is simply done again by the run itself, which reports the failure.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from threadpoolctl import threadpool_limits

from harness.plugin.system import NeuralSystem
from harness.progress import bar, console
from harness.runner.experiment import Experiment, Fit, experiments
from harness.runner.options import RunOptions
from harness.runner.plan import Plan
from harness.runner.workers import end_with_parent

START_AFTER = 2.0
"""Seconds. A process takes about as long to start, so a shorter run is done without any."""

KEEP_ALIVE = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
"""loky would take the models that a helper has loaded for a leak, and restart it with a warning."""

Job = tuple[int, int]
"""A set's place in the task, and a seed."""


def run_repeats(all_sets: Sequence[Experiment], splits: Sequence[str]) -> set[Job]:
    """Have every repeat in the cache, and return those that were there before."""
    plan, cached = all_sets[0].plan, set[Job]()
    waiting = deque((place, seed) for place in range(len(all_sets)) for seed in range(plan.seeds))
    finished, pools = threading.Event(), []
    with bar(f"Running {plan.system.name}", len(waiting)) as advance:

        def work_through(do: Callable[[Job], bool]) -> None:
            for job in iter(lambda: _next(waiting), None):
                if do(job):
                    cached.add(job)
                advance(1)

        def assist() -> None:
            if finished.wait(START_AFTER) or not waiting:
                return
            from loky import ProcessPoolExecutor

            arguments = (plan.options, os.getpid())
            with (
                suppress(Exception),
                ProcessPoolExecutor(1, initializer=_begin, initargs=arguments, env=KEEP_ALIVE) as pool,
            ):
                pools.append(pool)
                pool.submit(_load).result()
                work_through(lambda job: pool.submit(_in_helper, job, splits).result())

        helpers = [threading.Thread(target=assist, daemon=True) for _ in range(_processes(plan) - 1)]
        for helper in helpers:
            helper.start()
        try:
            work_through(lambda job: repeat(all_sets[job[0]], job[1], splits).cached)
            finished.set()
            for helper in helpers:
                helper.join()
        except BaseException:
            finished.set()
            waiting.clear()
            for pool in pools:
                pool.shutdown(wait=False, kill_workers=True)
            raise
    return cached


def repeat(experiment: Experiment, seed: int, splits: Sequence[str]) -> Fit:
    """BLAS rounds differently on another number of threads, so repeats that may run side by side always have one."""
    with threadpool_limits(1 if _shares_cores(experiment.plan) else None, "blas"):
        return experiment.repeat(seed, splits)


def _next(waiting: deque[Job]) -> Job | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _shares_cores(plan: Plan) -> bool:
    """A GPU, or a whole model in training, keeps the machine busy by itself, and several would not fit its memory."""
    trains_whole = issubclass(plan.system, NeuralSystem) and plan.profile.trained_layers is None
    return plan.hardware.device == "cpu" and not trains_whole and "own model" not in plan.uses


def _processes(plan: Plan) -> int:
    """Another process can find only what has a file: not a class or a function of a notebook or a script."""
    options = plan.options
    in_memory = plan.system.__module__ == "__main__" or callable(options.metric) or isinstance(options.noise, tuple)
    return min(plan.hardware.threads, plan.seeds) if _shares_cores(plan) and not in_memory else 1


_options: list[RunOptions] = []


def _begin(options: RunOptions, parent: int) -> None:
    end_with_parent(parent)
    console.quiet = True
    _options.append(options)


@cache
def _experiments() -> list[Experiment]:
    return experiments(_options[0].plan(), _options[0].load_task())


def _load() -> None:
    _experiments()


def _in_helper(job: Job, splits: Sequence[str]) -> bool:
    return repeat(_experiments()[job[0]], job[1], splits).cached
