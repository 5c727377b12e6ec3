"""A tuned, three-seed `deep` run from an empty cache, beside Trainer and Optuna; then a second system on the task.

The peer gets the same frozen layers, search ranges, sampler, pruner, trials and seeds, and checks dev each epoch.

python benchmarks/tuning.py [--encoder ID] [--limit N]
"""

import argparse
from dataclasses import replace

import optuna
import transformers
from measuring import empty_cache, machine, show, timed, trainer

import harness
from harness.files import cache_folder
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions
from harness.runner.tuning import RANDOM_START


class Prune(transformers.TrainerCallback):
    def __init__(self, trial: optuna.Trial | None, epochs: int) -> None:
        self.trial, self.epochs, self.losses = trial, epochs, []

    def on_evaluate(self, args, state, control, metrics, **_) -> None:
        self.losses.append(metrics["eval_loss"])
        if self.trial and self.epochs / 3 <= len(self.losses) < self.epochs:
            self.trial.report(self.losses[-1], len(self.losses))
            if self.trial.should_prune():
                raise optuna.TrialPruned


def with_trainer(run: Experiment) -> None:
    lab, space = run.lab(0), run.plan.space

    def fit(values: dict, seed: int, trial: optuna.Trial | None = None) -> float:
        recipe, prune = replace(lab.recipe, **values), Prune(trial, lab.recipe.epochs)
        peer = trainer(lab.encoders[0], lab.data.train, lab.data.dev, recipe, seed, "sdpa", eval_strategy="epoch")
        peer.model.dropout = type(peer.model.base_model.embeddings.dropout)(recipe.dropout)
        peer.add_callback(prune)
        peer.train()
        return min(prune.losses)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_START, seed=0)
    study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner(n_startup_trials=3))
    study.enqueue_trial({name: each.default for name, each in space.items()})
    study.optimize(lambda t: fit({name: each.suggest(t, name) for name, each in space.items()}, 0, t), run.plan.trials)
    for seed in range(run.plan.seeds):
        fit(study.best_params, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    parser.add_argument("--limit", type=int, default=256)
    options = parser.parse_args()
    task = harness.load_task("lewidi/hs-brexit", limit=options.limit)
    setting = {"profile": "deep", "encoders": [options.encoder], "split": "dev"}
    empty_cache()
    own, _ = timed(lambda: harness.run("hard-labels", task, **setting))
    peer, _ = timed(lambda: with_trainer(Experiment(RunOptions("hard-labels", None, **setting).plan(), task.sets[0])))
    before = set(cache_folder("encodings").iterdir())
    harness.run("soft-labels", task, trials=0, seeds=1, **setting)
    again = len(set(cache_folder("encodings").iterdir()) - before)
    row = {"Harness": f"{own:.0f} s", "Trainer and Optuna": f"{peer:.0f} s ({peer / own:.1f}x)"}
    show(
        f"{options.encoder}, {options.limit} items; {machine()}", [row | {"Splits encoded for a second system": again}]
    )


if __name__ == "__main__":
    main()
