"""Encoding texts beside sentence-transformers, on one thread and from loaded weights, in CPU seconds.

Harness does all that `quick` does for a dev split: it also projects each token's state, and writes it. The peer's time
is the best of its batch sizes. Its ONNX 8-bit form is a published export of the same model, run by ONNX Runtime.
"""

import os
from dataclasses import replace
from functools import partial

from huggingface_hub import hf_hub_download
from measuring import MINILM, cpu_timed, empty_cache, experiment, machine, show
from sentence_transformers import SentenceTransformer

from harness import Encoder, Items

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reports to its makers unless told not to
WORK = [
    ("distilbert/distilroberta-base", "lewidi/md-agreement", 150),
    (MINILM, "lewidi/md-agreement", 300),
    (MINILM, "yelp5-small", 60),
]
ONNX = {MINILM: ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")}
BATCHES = (8, 32)


def onnx_seconds(encoder: Encoder, texts: list[str]) -> float:
    import onnxruntime

    options, checkpoint = onnxruntime.SessionOptions(), encoder.checkpoint
    options.intra_op_num_threads = 1
    path = hf_hub_download(*ONNX[checkpoint.name])
    session, texts = onnxruntime.InferenceSession(path, options), sorted(texts, key=len)
    cut = {"padding": True, "truncation": True, "max_length": encoder.max_tokens, "return_tensors": "np"}

    def encode(size: int) -> None:
        for start in range(0, len(texts), size):
            inputs = checkpoint.tokenizer(texts[start : start + size], **cut)
            session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})

    return min(cpu_timed(partial(encode, size))[0] for size in BATCHES)


def row(model: str, task: str, size: int) -> dict[str, str]:
    run = experiment(task, "quick", encoders=[model])
    texts = run.dataset.dev.items.texts[:size]
    encoder = replace(run.equipment.encoders[0], train=Items.of(run.dataset.train.items.texts[:16]))
    peer = SentenceTransformer(str(encoder.checkpoint.folder), device=encoder.hardware.device)
    peer.to(encoder.hardware.dtype).max_seq_length = encoder.max_tokens
    peer.encode(["warm up"])
    encoder.charge(encoder.train)
    own, _ = cpu_timed(lambda: encoder.charge(Items.of(texts)))
    peers = {"On torch": min(cpu_timed(partial(peer.encode, texts, batch_size=n))[0] for n in BATCHES)}
    if model in ONNX:
        peers["ONNX, 8 bits"] = onnx_seconds(encoder, texts)
    return {
        "Model": model.partition("/")[2],
        "Texts": f"{size} of {task}",
        "Layers": f"{encoder.depths[1]} of {encoder.checkpoint.config['num_hidden_layers']}",
        "Harness": f"{size / own:.1f}",
        **{name: f"{size / seconds:.1f} ({seconds / own:.2f}x)" for name, seconds in peers.items()},
    }


if __name__ == "__main__":
    empty_cache()
    rows = [row(*work) for work in WORK]
    show(f"Texts a second; {machine()}", rows)
