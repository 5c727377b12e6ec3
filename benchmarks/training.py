"""One whole epoch of training all layers, with dev and test predicted, beside transformers' Trainer.

Each side is a process of its own on one thread, from its imports to its last prediction, and is timed in CPU seconds.

python benchmarks/training.py [--encoder ID] [--limit N]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import asdict

from measuring import MINILM, cpu_timed, empty_cache, experiment, machine, show, soft_ce, trainer, trainer_rows
from scipy.special import softmax

from harness import Recipe

RECIPE = Recipe(epochs=1, batch_size=32, learning_rate=1e-4, weight_decay=0.01, warmup=0.1, dropout=0.1)
SIDES = ("Harness", "Trainer")


def one_side(options: argparse.Namespace) -> dict[str, float]:
    run = experiment(options.task, "paper", encoders=[options.encoder], limit=options.limit, parameters=asdict(RECIPE))
    lab = run.lab(0)
    train, dev, test = lab.data.train, lab.data.dev, run.dataset.test.take(slice(options.limit and options.limit // 2))
    if options.side == "Harness":
        system = run.plan.system(**run.plan.defaults)
        system.fit(lab.data, lab)
        system.predict(test.items)
        loss = soft_ce(system.predict(dev.items).probabilities, dev)
    else:
        peer = trainer(lab.encoders[0], train, dev, RECIPE, 0, "sdpa", per_device_eval_batch_size=32)
        peer.train()
        peer.args.train_sampling_strategy = "sequential"  # the rows are in order of length already
        peer.predict(trainer_rows(lab.encoders[0], test)[0])
        rows, order = trainer_rows(lab.encoders[0], dev)
        loss = soft_ce(softmax(peer.predict(rows).predictions, -1), dev.take(order))
    return {"train": len(train), "predicted": len(dev) + len(test), "seconds": time.process_time(), "loss": loss}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=MINILM)
    parser.add_argument("--task", default="lewidi/md-agreement")
    parser.add_argument("--limit", type=int, help="train on so many items, and predict half as many of test")
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    empty_cache()
    if options.side:
        print(json.dumps(cpu_timed(lambda: one_side(options))[1]))
        return
    settings = {"stdout": subprocess.PIPE, "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    # Side by side, so that both meet the same load on the machine.
    processes = [subprocess.Popen([sys.executable, *sys.argv, "--side", side], **settings) for side in SIDES]
    found = [json.loads(each.communicate()[0].splitlines()[-1]) for each in processes]
    rows = [
        {
            "": side,
            "Seconds": f"{each['seconds']:.0f} ({each['seconds'] / found[0]['seconds']:.2f}x)",
            "Dev soft_ce": f"{each['loss']:.3f}",
        }
        for side, each in zip(SIDES, found, strict=True)
    ]
    show(f"{options.encoder}, {found[0]['train']} train and {found[0]['predicted']} predicted; {machine()}", rows)


if __name__ == "__main__":
    main()
