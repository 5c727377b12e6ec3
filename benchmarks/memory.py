"""Peak memory: of SLaNT on `demo` with a small budget and with ten times that, or of one epoch on a very large set.

python benchmarks/memory.py [--large TEXTS]

The large set is generated, and its encoder is one random layer of width 256: what is stored for a token is as large as
with any real encoder, but the encoding takes minutes instead of days.
"""

import argparse
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
from measuring import SCRATCH, empty_cache, show

from harness import cache
from harness.files import cache_folder


def gigabytes(usage: resource.struct_rusage) -> str:
    return f"{usage.ru_maxrss / (1e9 if sys.platform == 'darwin' else 1e6):.2f} GB"


def peak(trials: int, seeds: int) -> dict[str, str]:
    cache.clear(["stages", "studies"])
    words = f"run --system slant --task demo --split dev --trials {trials} --seeds {seeds}".split()
    process = subprocess.Popen([sys.executable, "-m", "harness", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The run failed.")
    return {"Trials": str(trials), "Seeds": str(seeds), "Peak": gigabytes(usage)}


def large(size: int) -> dict[str, str]:
    from transformers import BertConfig, BertForMaskedLM

    from harness import Encoder, Items, Recipe, supervised
    from harness.nn import classifier, training
    from harness.nn.checkpoint import Checkpoint
    from harness.nn.hardware import Hardware
    from harness.plugin.tiny_tasks import FILLERS, write_model

    folder, rng = write_model(Path(SCRATCH.name) / "wide"), np.random.default_rng(0)
    sizes = {"hidden_size": 256, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    BertForMaskedLM(BertConfig(vocab_size=32, **sizes)).save_pretrained(folder)
    sentences = [" ".join(rng.choice(FILLERS, 4)) for _ in range(1000)]
    items = Items.of([sentences[number] for number in rng.integers(1000, size=size)])
    encoder = Encoder(Checkpoint.find(str(folder)), Hardware.choose("cpu"), 256, 0, train=items)
    model, targets = (
        classifier.build(encoder, items, (1, 5), 0.2),
        np.eye(5, dtype="f4")[rng.integers(5, size=(size, 1))],
    )
    training.train(model, [items], supervised(model, targets), Recipe(1, 256, 1e-3, 1, 0.1, 0.2), 0)
    return {
        "Texts": f"{size:,}",
        "Tokens kept of each": str(encoder.lengths(items).max()),
        "Cache": f"{cache.size(cache_folder()) / 1e9:.2f} GB",
        "Peak": gigabytes(resource.getrusage(resource.RUSAGE_SELF)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, metavar="TEXTS")
    options = parser.parse_args()
    empty_cache()
    if options.large:
        show("Peak memory", [large(options.large)])
    else:
        first = peak(60, 10) | {"Cache": "empty"}
        show("Peak memory", [first, *(peak(*budget) | {"Cache": "encoded"} for budget in ((6, 1), (60, 10)))])
