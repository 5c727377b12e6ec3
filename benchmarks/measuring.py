"""What the benchmarks share: a clock, an empty cache, and the peer's Trainer."""

import os
import tempfile
import time
from collections.abc import Callable
from typing import Any, TypeVar

from tabulate import tabulate

Value = TypeVar("Value")
SCRATCH = tempfile.TemporaryDirectory()
MINILM, ROBERTA = "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"


def timed(work: Callable[[], Value]) -> tuple[float, Value]:
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def empty_cache() -> None:
    os.environ["HARNESS_CACHE"] = tempfile.mkdtemp(dir=SCRATCH.name)


def show(title: str, rows: list[dict[str, Any]]) -> None:
    print(f"\n{title}\n\n{tabulate(rows, 'keys', 'pipe', disable_numparse=True)}", flush=True)


def machine() -> str:
    from harness.nn.hardware import Hardware

    hardware = Hardware.choose()
    return f"{hardware.cpu}, {hardware.threads} threads, {hardware.description}, {hardware.precision}"


def trainer(encoder: Any, train: Any, dev: Any, recipe: Any, seed: int, attention: str | None, **options: Any) -> Any:
    """transformers' Trainer on the same texts, hard labels and recipe. With `attention` it is set up for speed."""
    import transformers

    checkpoint, tokenizer, hardware = encoder.checkpoint, encoder.checkpoint.tokenizer, encoder.hardware

    def rows(split: Any) -> list[dict[str, Any]]:
        encoded = tokenizer(split.items.texts, truncation=True, max_length=encoder.max_tokens)["input_ids"]
        return [
            {"input_ids": ids, "labels": int(label)} for ids, label in zip(encoded, split.labels[:, 0], strict=True)
        ]

    transformers.set_seed(seed)
    cut = {"num_hidden_layers": encoder.top_layer} if encoder.top_layer else {}
    model = checkpoint.load(
        "AutoModelForSequenceClassification", num_labels=train.soft.shape[-1], attn_implementation=attention, **cut
    )
    if encoder.trained_layers:
        model.base_model.embeddings.requires_grad_(False)
        model.base_model.encoder.layer[: -encoder.trained_layers].requires_grad_(False)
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
    by_length = sorted(rows(dev), key=lambda row: len(row["input_ids"]))
    peer = transformers.Trainer(
        model, arguments, train_dataset=rows(train), eval_dataset=by_length, processing_class=tokenizer
    )
    peer.remove_callback(transformers.PrinterCallback)
    return peer
