"""Training all layers, beside transformers' Trainer: the same texts, batch size and steps, from loaded weights.

python benchmarks/training.py [--seconds 25] [--quality]
"""

import argparse
from dataclasses import replace
from functools import partial
from statistics import mean, stdev

import numpy as np
from measuring import MINILM, ROBERTA, empty_cache, machine, show, timed, trainer

from harness import Lab, Recipe, load_task, supervised
from harness.nn.tokens import tokenise
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions
from harness.runner.sweep.time_estimate import operations_a_second

TASKS = {"lewidi/md-agreement": 32, "yelp5-small": 8}  # with the batch size: about 1,200 tokens a step in both
RECIPE = Recipe(epochs=1, batch_size=32, learning_rate=5e-5, weight_decay=0.01, warmup=0.1, dropout=0.1)


def lab_for(model: str, task: str, seed: int = 0) -> Lab:
    return Experiment(RunOptions("hard-labels", None, "paper", encoders=[model]).plan(), load_task(task).sets[0]).lab(
        seed
    )


def ours(lab: Lab, train, recipe: Recipe):
    model = lab.classifier(lab.encoders[0], recipe)
    return timed(lambda: lab.train(model, train.items, supervised(model, train.hard), recipe, stop_early=False))[
        0
    ], model


def speed(model: str, task: str, seconds: float) -> dict[str, str]:
    lab, recipe = lab_for(model, task), replace(RECIPE, batch_size=TASKS[task])
    encoder, config = lab.encoders[0], lab.encoders[0].checkpoint.config
    weights = config["num_hidden_layers"] * encoder.width * (4 * encoder.width + 2 * config["intermediate_size"])
    limit = operations_a_second(encoder.hardware) / (6 * weights)
    order = np.random.default_rng(0).permutation(len(lab.data.train))
    lengths = tokenise(encoder.checkpoint, lab.data.train.items.take(order).texts, None, encoder.max_tokens)[0].lengths
    size = max(np.searchsorted(lengths.cumsum(), seconds * limit) // recipe.batch_size, 4) * recipe.batch_size
    train, tokens = lab.data.train.take(order[:size]), lengths[:size].sum()

    def peer(attention: str | None) -> float:
        return tokens / timed(trainer(encoder, train, train, recipe, 0, attention).train)[0]

    own, best, defaults = tokens / ours(lab, train, recipe)[0], max(map(peer, ("eager", "sdpa"))), peer(None)
    return {
        "Model": model.partition("/")[2],
        "Texts": f"{len(train)} of {task}",
        "Harness": f"{own:,.0f}",
        "Trainer at its best": f"{best:,.0f} ({own / best:.2f}x)",
        "Trainer's defaults": f"{defaults:,.0f} ({own / defaults:.2f}x)",
        "Matrix-product limit": f"{limit:,.0f} ({own / limit:.0%})",
    }


def quality(model: str, task: str, size: int) -> dict[str, str]:
    losses: dict[str, list[float]] = {"Harness": [], "Trainer": []}
    for seed in range(3):
        lab, recipe = lab_for(model, task, seed), replace(RECIPE, batch_size=min(TASKS[task], 16), learning_rate=1e-4)
        rng = np.random.default_rng(0)
        train, dev = (
            split.take(rng.permutation(len(split))[:n])
            for split, n in ((lab.data.train, size), (lab.data.dev, size // 2))
        )
        probabilities = ours(lab, train, recipe)[1].probabilities(dev.items)
        losses["Harness"].append(float(-np.log((probabilities * dev.hard).sum(-1)).mean()))
        peer = trainer(lab.encoders[0], train, dev, recipe, seed, "sdpa")
        peer.train()
        losses["Trainer"].append(peer.evaluate()["eval_loss"])
    cells = {name: f"{mean(values):.3f} (sd {stdev(values):.3f})" for name, values in losses.items()}
    return {"Model": model.partition("/")[2], "Texts": f"{size} of {task}", **cells}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=25, help="the work for each row, at the hardware's limit")
    parser.add_argument("--models", nargs="+", default=[MINILM, ROBERTA])
    parser.add_argument("--tasks", nargs="+", default=list(TASKS))
    parser.add_argument("--quality", type=int, metavar="ITEMS", help="compare dev loss after an epoch on so many items")
    options = parser.parse_args()
    empty_cache()
    measure = partial(quality, size=options.quality) if options.quality else partial(speed, seconds=options.seconds)
    rows = [measure(model, task) for model in options.models for task in options.tasks]
    show(f"{'Dev loss, three seeds' if options.quality else 'Tokens a second'}; {machine()}", rows)


if __name__ == "__main__":
    main()
