"""Pretrained models that a system runs beside the profile's: pinned access to them, and noticing any other."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from harness import cache
from harness.errors import HarnessError
from harness.nn.checkpoint import Checkpoint
from harness.nn.hardware import Hardware

OWN_MODEL = "own model"
"""The mark in `uses`. It also stands among the models on a bill, which the cache keeps with each result."""
stand_ins: ContextVar[Callable[[str], Path] | None] = ContextVar("stand_ins", default=None)
"""While a system is checked offline: from the name of an architecture to the folder of a tiny model."""


@dataclass(frozen=True)
class Pretrained:
    """A model at one commit, as `lab.pretrained` gives it. Only safetensors are read, and none of its code runs."""

    checkpoint: Checkpoint
    hardware: Hardware

    @classmethod
    def find(cls, name: str, commit: str | None, stand_in: str, hardware: Hardware) -> Pretrained:
        pinned = Path(name).expanduser().is_dir() or re.fullmatch(
            "[0-9a-f]{40}", name.partition("@")[2] or commit or ""
        )
        if not pinned:
            raise HarnessError(
                f"The model '{name}' is neither a folder nor pinned, so its results could change. Name it as "
                f"ID@COMMIT, with all 40 digits of a commit from its page on huggingface.co."
            )
        tiny = stand_ins.get()
        checkpoint = Checkpoint.find(str(tiny(stand_in))) if tiny else Checkpoint.find(name, commit)
        _ = checkpoint.folder
        cache.charge({}, {checkpoint.name: checkpoint.revision, OWN_MODEL: ""})
        return cls(checkpoint, hardware)

    @property
    def name(self) -> str:
        return self.checkpoint.name

    @property
    def folder(self) -> Path:
        """Its files, for any library's `from_pretrained`."""
        return self.checkpoint.folder

    @property
    def config(self) -> dict[str, Any]:
        """What its config.json holds."""
        return self.checkpoint.config

    def model(self, kind: str = "AutoModel") -> Any:
        """A fresh copy on the run's device, in evaluation mode, through the transformers class named `kind`."""
        return self.checkpoint.load(kind).to(self.hardware.device).eval()

    def tokenizer(self) -> Any:
        """Its transformers tokenizer."""
        return self.checkpoint.load_tokenizer()


@contextmanager
def noticing_own_models() -> Iterator[None]:
    """A block that puts the mark on the bill if a transformers model runs without the harness having called it.

    It watches models run, and not load, since a plugin may have loaded one when it was imported.
    """
    noticed: dict[str, str] = {}

    def look(module: nn.Module, _: object) -> None:
        if type(module).__module__.startswith("transformers.models.") and not _caller().startswith("harness.nn."):
            noticed[OWN_MODEL] = ""
            cache.charge({}, noticed)  # at once, so that a cached stage keeps it

    with nn.modules.module.register_module_forward_pre_hook(look):
        yield
    cache.charge({}, noticed)  # another thread has no bill


def _caller() -> str:
    """The nearest module on the stack, beyond this one and those through which a model's layers call each other."""
    frame = inspect.currentframe()
    while frame and (name := frame.f_globals.get("__name__", "")).startswith((__name__, "torch.", "transformers.")):
        frame = frame.f_back
    return name
