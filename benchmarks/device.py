"""Check a GPU against the CPU, and time training there beside transformers' Trainer. It needs no network and no data.

python benchmarks/device.py [--device cuda] [--texts 6400]

Every system is fitted on tiny random models with dropout off, so that both devices do the same arithmetic. The command
exits with 1 if one of them fails, strays from the CPU, or does not repeat.
"""

import argparse
import json
import os
import sys
import traceback
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import torch
import transformers
from measuring import SCRATCH, empty_cache, show, timed, trainer

from harness import Items, Recipe, supervised
from harness.nn.hardware import plain_attention
from harness.nn.own_model import stand_ins
from harness.plugin import tiny_tasks
from harness.plugin.registry import BUILT_IN, listed
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions

TOLERANCE = {"fp32": 0.002, "bf16": 0.05}
"""The mean distance of the probabilities from the CPU's in fp32."""
WITHOUT_DRAWS = {"dropout": 0, "epochs": 2, "calibrate": False, "combination": "mean", "matrix": "uniform"}
"""Dropout draws other numbers on each device, also in the network that combines an ensemble. In bf16, a near tie gives
an estimated noise matrix other anchors."""
SHAPES = {
    "MiniLM-L6": {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536},
    "BERT-base": {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072},
}
TEXTS = {"short": 36, "long": 110}
"""Mean tokens, about those of MD-Agreement and of the reviews."""
RECIPE = Recipe(epochs=1, batch_size=32, learning_rate=5e-5, weight_decay=0.01, warmup=0.1, dropout=0.1)


def profiles_without_dropout() -> dict[str, Path]:
    folder = Path(mkdtemp(dir=SCRATCH.name))
    profiles = tiny_tasks.write_profiles(folder)
    for path in folder.glob("*/config.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"hidden_dropout_prob": 0.0}))
    return profiles


def fitted(system: str, profile: Path, device: str, precision: str) -> tuple[np.ndarray, dict]:
    """The dev probabilities, and the train items that the system flagged or relabelled."""
    empty_cache()
    os.environ["HARNESS_PRECISION"] = precision
    options = RunOptions(system, None, profile, device=device)
    fixed = {name: value for name, value in WITHOUT_DRAWS.items() if name in options.plan().parameters}
    plan = replace(options, parameters=fixed).plan()
    dataset = tiny_tasks.dataset("pairs")
    # The tiny models must know the classes' names, or a prompted one gives each the same likelihood.
    schema = replace(dataset.info.schema, classes=tuple(words[0] for words in tiny_tasks.CUES))
    fit = Experiment(plan, replace(dataset, info=replace(dataset.info, schema=schema))).fit(plan.defaults, 0, ["dev"])
    return fit.predictions["dev"].probabilities, fit.facts["ids"]


def agreement(system: str, name: str, profile: Path, device: str) -> dict[str, str]:
    row, faults = {"System": system, "Profile": name}, []
    on_cpu, flagged_on_cpu = fitted(system, profile, "cpu", "fp32")
    for precision, tolerance in TOLERANCE.items():
        try:
            (first, flagged), (second, _) = (fitted(system, profile, device, precision) for _ in range(2))
        except Exception as error:
            traceback.print_exc()
            faults.append(f"{type(error).__name__} in {precision}")
            continue
        distance = abs(first - on_cpu).mean()
        # In bf16 a label near a threshold can fall on its other side, and the two then train on different data.
        other_labels = precision == "bf16" and flagged != flagged_on_cpu
        row[precision] = f"{distance:.1e}, with other flags" if other_labels else f"{distance:.1e}"
        if distance > tolerance and not other_labels:
            faults.append(f"strays in {precision}")
        if not np.array_equal(first, second):
            faults.append(f"does not repeat in {precision}")
    return row | {"Faults": ", ".join(faults)}


def random_encoder(shape: str) -> Path:
    folder = tiny_tasks.write_model(Path(mkdtemp(dir=SCRATCH.name)))
    config = transformers.AutoConfig.from_pretrained(folder, vocab_size=30_522, **SHAPES[shape])
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder


def speed(shape: str, texts: str, size: int, device: str) -> dict[str, str]:
    """One epoch of every layer. The first of two runs warms each side up."""
    dataset, rng = tiny_tasks.dataset("single", size), np.random.default_rng(0)
    lengths = rng.gamma(4, TEXTS[texts] / 4, size).clip(4, 124).astype(int)
    items = Items.of([" ".join(rng.choice(tiny_tasks.FILLERS, length)) for length in lengths])
    train = dataset.train.with_items(items)
    dataset = replace(dataset, info=replace(dataset.info, max_tokens=128), train=train, train_truth=None)
    plan = RunOptions("hard-labels", None, "paper", encoders=[random_encoder(shape)], device=device).plan()
    lab = Experiment(plan, dataset).lab(0)

    def ours() -> float:
        model = lab.classifier(lab.encoders[0], RECIPE)
        return timed(lambda: lab.train(model, items, supervised(model, train.hard), RECIPE, stop_early=False))[0]

    def theirs() -> float:
        with plain_attention(torch.device(device)):
            return timed(trainer(lab.encoders[0], train, train, RECIPE, 0, "sdpa").train)[0]

    own, peer = (min(run(), run()) for run in (ours, theirs))
    return {
        "Shape": shape,
        "Texts": f"{size:,} {texts}",
        "Harness": f"{own:.2f}",
        "Trainer at its best": f"{peer:.2f} ({peer / own:.2f}x)",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--texts", type=int, default=6400, help="the size of the timed epoch; 0 times nothing")
    parser.add_argument("--systems", nargs="*", default=[each.name for each in listed() if each.origin == BUILT_IN])
    options = parser.parse_args()
    empty_cache()
    if options.texts:
        rows = [speed(shape, texts, options.texts, options.device) for shape in SHAPES for texts in TEXTS]
        show(f"Seconds for an epoch on {options.device}, torch {torch.__version__}", rows)
    profiles = profiles_without_dropout()
    stand_ins.set(cache(lambda kind: tiny_tasks.write_model(Path(SCRATCH.name, kind), kind)))
    rows = [agreement(system, *profile, options.device) for system in options.systems for profile in profiles.items()]
    show("Mean distance of the dev probabilities from the CPU's", rows)
    sys.exit(any(row["Faults"] for row in rows))


if __name__ == "__main__":
    main()
