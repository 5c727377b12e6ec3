"""One seed's tuned run under `quick` and `deep`, beside Trainer and Optuna fine-tuning the same encoder whole.

Harness starts from an empty cache. The peer searches `paper`'s ranges with the same sampler, checks dev after each
epoch, and stops as soon as it has matched both of Harness's dev losses. Times are CPU seconds on one thread.

python benchmarks/tuning.py [--encoder ID] [--task NAME] [--peer-trials N]
"""

import argparse
import time
from dataclasses import replace

import optuna
import transformers
from measuring import MINILM, cpu_timed, empty_cache, experiment, machine, show, soft_ce, trainer, trainer_rows
from scipy.special import softmax

import harness
from harness.runner.tuning import RANDOM_START

TRIALS = {"quick": 12, "deep": 8}


def with_harness(options: argparse.Namespace, profile: str) -> tuple[float, float]:
    setting = {"profile": profile, "encoders": [options.encoder], "trials": TRIALS[profile], "seeds": 1, "split": "dev"}
    seconds, result = cpu_timed(lambda: harness.run("soft-labels", options.task, **setting))
    return seconds, next(iter(result.scores.values()))["soft_ce"]


def with_trainer(options: argparse.Namespace, goal: float) -> list[tuple[float, float]]:
    """The time and the dev loss at the end of each epoch of each trial."""
    start, curve = time.process_time(), []
    run = experiment(options.task, "paper", encoders=[options.encoder])
    lab, space = run.lab(0), run.plan.space
    encoder, dev = lab.encoders[0], lab.data.dev
    rows, order = trainer_rows(encoder, dev)

    def objective(trial: optuna.Trial) -> float:
        recipe, losses = replace(lab.recipe, **{name: each.suggest(trial, name) for name, each in space.items()}), []
        peer = trainer(encoder, lab.data.train, dev, recipe, trial.number, "sdpa", per_device_eval_batch_size=32)
        peer.model.dropout = type(peer.model.base_model.embeddings.dropout)(recipe.dropout)

        class Judge(transformers.TrainerCallback):
            def on_epoch_end(self, args, state, control, **_) -> None:
                args.train_sampling_strategy = "sequential"  # the train loader is made already
                losses.append(soft_ce(softmax(peer.predict(rows).predictions, -1), dev.take(order)))
                curve.append((time.process_time() - start, losses[-1]))
                trial.report(losses[-1], len(losses))
                if losses[-1] <= goal:
                    trial.study.stop()
                control.should_training_stop = losses[-1] <= goal or trial.should_prune()

        peer.add_callback(Judge())
        peer.train()
        return min(losses)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_START, seed=0)
    study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner(n_startup_trials=3))
    study.enqueue_trial({name: each.default for name, each in space.items()})
    study.optimize(objective, options.peer_trials or run.plan.trials)
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=MINILM)
    parser.add_argument("--task", default="lewidi/hs-brexit")
    parser.add_argument("--peer-trials", type=int, help="by default, as many as `paper` has")
    options = parser.parse_args()
    empty_cache()
    own = {profile: with_harness(options, profile) for profile in TRIALS}
    _, curve = cpu_timed(lambda: with_trainer(options, min(loss for _, loss in own.values())))
    rows = []
    for profile, (seconds, loss) in own.items():
        reached = [spent for spent, found in curve if found <= loss]
        spent = reached[0] if reached else curve[-1][0]
        peer = f"{'' if reached else 'over '}{spent:.0f} ({spent / seconds:.1f}x)"
        rows.append({"Profile": profile, "Dev soft_ce": f"{loss:.3f}", "Seconds": f"{seconds:.0f}", "Trainer": peer})
    show(f"{options.encoder} on {options.task}; {machine()}", rows)
    print(
        f"\nTrainer's best was {min(loss for _, loss in curve):.3f}, in {len(curve)} epochs and {curve[-1][0]:.0f} s."
    )


if __name__ == "__main__":
    main()
