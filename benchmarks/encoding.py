"""Encoding texts beside sentence-transformers, with the same model, depth and precision, from loaded weights.

Harness also pools a second depth and writes its cache. The peer's time is the best of its batch sizes.
"""

from functools import partial

import numpy as np
from measuring import MINILM, empty_cache, machine, show, timed
from sentence_transformers import SentenceTransformer

from harness import Items, load_task
from harness.runner.experiment import Experiment
from harness.runner.options import RunOptions

WORK = [
    (MINILM, "lewidi/md-agreement", 1000),
    (MINILM, "yelp5-small", 200),
    ("distilbert/distilroberta-base", "lewidi/md-agreement", 300),
]


def row(model: str, task: str, size: int) -> dict[str, str]:
    dataset = load_task(task).sets[0]
    encoder = Experiment(RunOptions("soft-labels", None, encoders=[model]).plan(), dataset).equipment.encoders[0]
    items, hardware = dataset.train.items.take(slice(size)).alone(), encoder.hardware
    peer = SentenceTransformer(str(encoder.checkpoint.folder), device=hardware.device).to(hardware.dtype)
    peer.max_seq_length = encoder.max_tokens
    peer.encode(["warm up"])
    encoder.charge(Items.of(["warm up"]))
    own, features = timed(lambda: encoder.read(items, np.arange(size)).values)
    best, vectors = min(
        (timed(partial(peer.encode, items.texts, batch_size=n)) for n in (8, 32)), key=lambda run: run[0]
    )
    top = features[:, encoder.width :].float().cpu().numpy()
    cosine = (top * vectors).sum(1) / np.linalg.norm(top, axis=1) / np.linalg.norm(vectors, axis=1)
    return {
        "Model": model.partition("/")[2],
        "Texts": f"{size} of {task}",
        "Harness": f"{size / own:.1f}",
        "sentence-transformers": f"{size / best:.1f} ({best / own:.2f}x)",
        "Least cosine between the two": f"{cosine.min():.5f}",
    }


if __name__ == "__main__":
    empty_cache()
    show(f"Texts a second; {machine()}", [row(*work) for work in WORK])
