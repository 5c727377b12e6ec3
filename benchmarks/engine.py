"""The engine's design choices, each beside what else it could be: dev soft_ce of untuned fits of the plain baseline.

No test label is read. Encodings go to the usual cache, and a fit's CPU seconds on one thread leave them out.

python benchmarks/engine.py [--sets hs-brexit armis] [--choices quick "quick, fp32"] [--seeds 3]
"""

import argparse
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import mean, stdev
from typing import Any

from measuring import MINILM, cpu_timed, experiment, machine, show, soft_ce


@dataclass(frozen=True)
class Choice:
    profile: str
    encoder: dict[str, Any] = field(default_factory=dict)
    recipe: dict[str, Any] = field(default_factory=dict)
    precision: str | None = None
    model: str | None = None


PLAIN = {"pooling": "plain"}
CHOICES = {
    "quick": Choice("quick"),
    "quick, fp32": Choice("quick", precision="fp32"),
    "quick, top layer": Choice("quick", {"top_layer": 12}),
    "quick, plain": Choice(
        "quick", PLAIN | {"top_layer": 12}, {"epochs": 10, "learning_rate": 1e-3, "weight_decay": 0.1, "dropout": 0.3}
    ),
    "deep": Choice("deep"),
    "deep, fp32": Choice("deep", precision="fp32"),
    "deep, one layer": Choice("deep", {"trained_layers": 1}),
    "deep, plain": Choice("deep", PLAIN, {"batch_size": 16, "learning_rate": 1e-4, "weight_decay": 0.01}),
    **{
        f"paper, MiniLM at {rate}": Choice("paper", recipe={"learning_rate": float(rate)}, model=MINILM)
        for rate in ("2e-5", "5e-5", "2e-4")
    },
}


def measured(choice: Choice, name: str, seeds: int) -> str:
    run = experiment(f"lewidi/{name}", choice.profile, encoders=[choice.model] if choice.model else [])
    hardware = replace(run.plan.hardware, precision=choice.precision or run.plan.hardware.precision)
    encoder = replace(run.equipment.encoders[0], hardware=hardware, **choice.encoder)
    losses, times = [], []
    for seed in range(seeds):
        lab = run.lab(seed)
        train, dev, recipe = lab.data.train, lab.data.dev, replace(lab.recipe, **choice.recipe)
        lab.classifier(encoder, recipe).charge(dev.items)
        seconds, model = cpu_timed(partial(lab.fit, encoder, train.items, train.soft, recipe))
        losses.append(soft_ce(model.probabilities(dev.items), dev))
        times.append(seconds)
    return f"{mean(losses):.3f}{f' (sd {stdev(losses):.3f})' if seeds > 1 else ''}, {mean(times):.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["hs-brexit", "armis", "convabuse", "md-agreement"])
    parser.add_argument("--choices", nargs="+", default=list(CHOICES), choices=CHOICES)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    rows = [
        {"Choice": label} | {name: measured(CHOICES[label], name, options.seeds) for name in options.sets}
        for label in options.choices
    ]
    show(f"Dev soft_ce over {options.seeds} seeds, and a fit's time; {machine()}", rows)


if __name__ == "__main__":
    main()
