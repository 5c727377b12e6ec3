"""Tuning by TPE. A study that was stopped goes on to the same trials as one that was not."""

import warnings
import zlib
from collections.abc import Callable
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState

from harness import cache
from harness.errors import Diverged
from harness.files import cache_folder
from harness.plugin.lab import Report
from harness.plugin.parameters import Parameter
from harness.progress import bar, note
from harness.runner.profiles import RECIPE_LIMITS

RANDOM_START = 4
"""The trials before TPE's model takes over, the defaults included. Optuna's own 10 would use up the budget."""
STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


class _Held(JournalFileOpenLock):
    """The study is locked from outside. Optuna's own lock is a file that a killed process leaves behind."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def tune(
    name: str,
    title: str,
    space: dict[str, Parameter],
    objective: Callable[[dict[str, Any], Report], tuple[float, float]],
    trials: int,
    seed: int,
) -> list[dict[str, Any]]:
    """The record of each of the first `trials` trials of the study with this key.

    `objective` returns the loss to lower, and the main metric to record beside it.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with cache.locked(name), bar(f"Tuning {title}", trials) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        study = optuna.create_study(
            storage=_journal(name),
            study_name=title,
            direction="minimize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
            load_if_exists=True,
        )
        for stale in study.get_trials(states=[TrialState.RUNNING]):
            study.tell(stale.number, state=TrialState.FAIL)
        advance(min(len(_finished(study)), trials))
        while (number := len(_finished(study))) < trials:
            study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_START, seed=zlib.crc32(b"%d %d" % (seed, number))
            )
            if number == 0 and not study.get_trials(states=[TrialState.WAITING]):
                study.enqueue_trial({key: parameter.default for key, parameter in space.items()})
            _try(study, space, objective, f"{name}-{number}")
            advance(1)
        finished = _finished(study)[:trials]
    for trial in finished:
        cache.charge(trial.user_attrs["bill"], {})
    return [_record(number, trial) for number, trial in enumerate(finished)]


def _journal(name: str) -> JournalStorage:
    path = cache_folder("studies") / name / "journal.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:  # a write that was cut short leaves half a line, which would spoil the next
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)
    return JournalStorage(JournalFileBackend(str(path), _Held(str(path))))


def _finished(study: optuna.Study) -> list[optuna.trial.FrozenTrial]:
    """Trials that ran to an end of their own. One that was interrupted is not counted, and is tried again."""
    ended = study.get_trials(deepcopy=False, states=list(STATES))
    return [trial for trial in ended if trial.user_attrs.get("ended") == trial.state.name]


def _try(
    study: optuna.Study, space: dict[str, Parameter], objective: Callable[..., tuple[float, float]], name: str
) -> None:
    trial, start = study.ask(), cache.clock()
    # The recipe is drawn first, so that under one seed every system's random trials have the same recipes.
    values = {
        key: space[key].suggest(trial, key) for key in sorted(space, key=lambda key: (key not in RECIPE_LIMITS, key))
    }

    def report(step: int, loss: float) -> None:
        trial.report(loss, step)
        if trial.should_prune():
            raise optuna.TrialPruned

    with cache.billed(name) as bill:
        try:
            (loss, score), state = objective(values, report), TrialState.COMPLETE
        except optuna.TrialPruned:
            loss, score, state = None, None, TrialState.PRUNED
        except Diverged as error:
            note(f"A trial failed: {error}")
            loss, score, state = None, None, TrialState.FAIL
    trial.set_user_attr("dev_score", score)
    trial.set_user_attr("bill", bill.seconds)
    trial.set_user_attr("seconds", round(max(cache.clock() - start, 0), 2))
    trial.set_user_attr("ended", state.name)
    study.tell(trial, loss, state)


def _record(number: int, trial: optuna.trial.FrozenTrial) -> dict[str, Any]:
    return {
        "number": number,
        "parameters": trial.params,
        "state": STATES[trial.state],
        "dev_score": trial.user_attrs["dev_score"],
        "dev_loss": trial.value if trial.state == TrialState.COMPLETE else None,
        "seconds": trial.user_attrs["seconds"],
    }
