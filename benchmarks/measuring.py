"""What the benchmarks share: a clock, an empty cache, and the peer's Trainer."""

import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

from tabulate import tabulate

SCRATCH = tempfile.TemporaryDirectory()
MINILM, ROBERTA = "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"


def timed[Value](work: Callable[[], Value]) -> tuple[float, Value]:
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def cpu_timed[Value](work: Callable[[], Value]) -> tuple[float, Value]:
    """Seconds of CPU time on one thread, which other work on the machine disturbs less than the clock's."""
    import torch

    torch.set_num_threads(1)
    start = time.process_time()
    value = work()
    return time.process_time() - start, value


def experiment(task: Any, profile: str, system: str = "soft-labels", **options: Any) -> Any:
    """A system, by default the plain baseline, on the first set of a task."""
    from harness.runner.experiment import Experiment
    from harness.runner.options import RunOptions

    chosen = RunOptions(system, task, profile, split="dev", **options)
    return Experiment(chosen.plan(), chosen.load_task().sets[0])


def soft_ce(probabilities: Any, split: Any) -> float:
    """Soft cross-entropy, at the temperature that suits the split best."""
    import numpy as np
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    logits = np.log(np.maximum(probabilities, 1e-30, dtype=float)).reshape(split.soft.shape)
    found = minimize_scalar(
        lambda scale: -(split.soft * log_softmax(logits * scale, -1)).sum(-1).mean(), bounds=(0.02, 5)
    )
    return float(found.fun)


def empty_cache() -> None:
    os.environ["HARNESS_CACHE"] = tempfile.mkdtemp(dir=SCRATCH.name)


def show(title: str, rows: list[dict[str, Any]]) -> None:
    print(f"\n{title}\n\n{tabulate(rows, 'keys', 'pipe', disable_numparse=True)}", flush=True)


def machine() -> str:
    from harness.nn.hardware import Hardware

    hardware = Hardware.choose()
    return f"{hardware.cpu}, {hardware.threads} threads, {hardware.description}, {hardware.precision}"


def trainer_rows(encoder: Any, split: Any) -> tuple[list[dict[str, Any]], Any]:
    """A split's rows for Trainer, shortest first, and their positions in the split."""
    import numpy as np

    ids = encoder.checkpoint.tokenizer(split.items.texts, truncation=True, max_length=encoder.max_tokens)["input_ids"]
    order = np.argsort([len(each) for each in ids], kind="stable")
    return [{"input_ids": ids[row], "labels": split.soft[row, 0].tolist()} for row in order], order


def trainer(encoder: Any, train: Any, dev: Any, recipe: Any, seed: int, attention: str | None, **options: Any) -> Any:
    """transformers' Trainer on the same texts, soft labels and recipe. With `attention` it is set up for speed."""
    import torch
    import transformers

    checkpoint, tokenizer, hardware = encoder.checkpoint, encoder.checkpoint.tokenizer, encoder.hardware

    def loss(outputs: Any, labels: Any, **_: Any) -> Any:
        return torch.nn.functional.cross_entropy(outputs.logits.float(), labels)

    transformers.set_seed(seed)
    sizes = {"num_labels": train.soft.shape[-1], "attn_implementation": attention}
    model = checkpoint.load("AutoModelForSequenceClassification", unused=("pooler", "classifier"), **sizes)
    if attention:
        options |= {"bf16": hardware.precision == "bf16", "optim": "adamw_torch_fused"}
        options |= {"train_sampling_strategy": "group_by_length"}
    arguments = transformers.TrainingArguments(
        SCRATCH.name,
        num_train_epochs=recipe.epochs,
        per_device_train_batch_size=recipe.batch_size,
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        warmup_steps=recipe.warmup,
        seed=seed,
        use_cpu=hardware.device == "cpu",
        save_strategy="no",
        disable_tqdm=True,
        **options,
    )
    (on_train, _), (on_dev, _) = trainer_rows(encoder, train), trainer_rows(encoder, dev)
    peer = transformers.Trainer(
        model,
        arguments,
        train_dataset=on_train,
        eval_dataset=on_dev,
        processing_class=tokenizer,
        compute_loss_func=loss,
    )
    peer.remove_callback(transformers.PrinterCallback)
    return peer
