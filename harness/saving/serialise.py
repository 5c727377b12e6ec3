"""A model as a tree of JSON values, beside its tensors and its encoders' files. Reading one runs no code from it."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.errors import HarnessError
from harness.nn.annotator_network import AnnotatorNetwork
from harness.nn.checkpoint import Checkpoint
from harness.nn.classifier import Classifier, Committee, Constant, Ensemble, Features, Head, Pooled, build
from harness.nn.compression import Projection
from harness.nn.encoder import Encoder, Fitted
from harness.nn.hardware import Hardware, has_eight_bits
from harness.nn.layers import PaddedModel

COMMON = (Constant, Ensemble, Pooled, Projection)
"""With a built-in system's own `parts`, the only dataclasses and functions that a tree may name."""
FORMAT_1: dict[str, Any] = {"pooling": "plain", "eight_bit": False, "projection": None}
"""What an encoder of format 1 does not say."""


class ModelWriter:
    def __init__(self, folder: Path, parts: Sequence[Any], exported: Classifier | None) -> None:
        """`exported` is a classifier whose encoder, trained layers included, already lies in `folder` itself."""
        self.folder, self.parts, self.exported = folder, (*COMMON, *parts), exported
        self.tensors: dict[str, Tensor] = {}
        self._classifiers = 0
        self._folders: dict[str, str] = {}
        self._fitted: dict[str, dict[str, Any]] = {}

    def node(self, value: Any) -> Any:
        if isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.node(each) for each in value]
        if isinstance(value, np.ndarray):
            name = f"array{len(self.tensors)}"
            self.tensors[name] = torch.tensor(np.ascontiguousarray(value))
            return {"kind": "array", "tensor": name}
        if type(value) is Classifier and type(value.head) is Head:
            return self._classifier(value)
        if type(value) is Committee:
            return {"kind": "committee", "members": self.node(value.members)}
        if isinstance(value, AnnotatorNetwork) and type(value) in self.parts:
            arguments = self.node([value.classifier, value.names, value.shape, value.pace, value.averaged])
            flat = self.node(value.flat.detach().cpu().numpy())
            return {"kind": "annotators", "name": type(value).__name__, "arguments": arguments, "flat": flat}
        if isinstance(value, Encoder):
            return self._encoder(value, exported=False)
        if isinstance(value, Features):
            return {"kind": "features", "compute": self.node(value.compute)}
        if isinstance(value, partial):
            return {"kind": "partial", "function": self.node(value.func), "arguments": self.node(value.args)}
        if is_dataclass(value) and type(value) in self.parts:
            values = {each.name: self.node(getattr(value, each.name)) for each in fields(value)}
            return {"kind": "object", "name": type(value).__name__, "fields": values}
        if any(value is part for part in self.parts):
            return {"kind": "function", "name": value.__name__}
        raise HarnessError(f"--save-model cannot store a {type(value).__name__}: it would need the plugin's code.")

    def _classifier(self, model: Classifier) -> dict[str, Any]:
        name, self._classifiers = f"classifier{self._classifiers}", self._classifiers + 1
        for key, tensor in model.state_dict().items():
            if not (model is self.exported and key.startswith("body.")):
                self.tensors[f"{name}.{key}"] = tensor.detach().cpu().clone()
        source = model.source
        described = self._encoder(source, model is self.exported) if isinstance(source, Encoder) else self.node(source)
        node = {"kind": "classifier", "tensors": name, "source": described, "shape": model.head.shape}
        layers = getattr(model.body, "layers", None)
        return node | {"summary": layers.summary} if isinstance(layers, PaddedModel) else node

    def _encoder(self, encoder: Encoder, exported: bool) -> dict[str, Any]:
        checkpoint = encoder.checkpoint
        if not exported and checkpoint.digest not in self._folders:
            self._folders[checkpoint.digest] = name = f"encoder-{len(self._folders) + 1}"
            (self.folder / name).mkdir()
            for path in checkpoint.files:
                shutil.copyfile(path, self.folder / name / path.name)
        if encoder.digest not in self._fitted:
            tokens, projection = encoder.fitted.tokens, encoder.fitted.projection
            self._fitted[encoder.digest] = {"kept_tokens": tokens, "projection": projection and self.node(projection)}
        return {
            "kind": "encoder",
            "folder": "." if exported else self._folders[checkpoint.digest],
            "max_tokens": encoder.max_tokens,
            "trained_layers": encoder.trained_layers,
            "top_layer": encoder.top_layer,
            "pooling": encoder.pooling,
            "eight_bit": encoder.hardware.precision == "int8",
            **self._fitted[encoder.digest],
        }


class ModelReader:
    def __init__(self, folder: Path, parts: Sequence[Any], tensors: Mapping[str, Tensor], hardware: Hardware) -> None:
        self.folder, self.tensors, self.hardware = folder, tensors, hardware
        self.parts = {part.__name__: part for part in (*COMMON, *parts)}
        self._encoders: dict[str, Encoder] = {}

    def value(self, node: Any) -> Any:
        match node:
            case list():
                return [self.value(each) for each in node]
            case {"kind": "array"}:
                return self.tensors[node["tensor"]].numpy()
            case {"kind": "classifier"}:
                return self._classifier(node)
            case {"kind": "encoder"}:
                return self._encoders.get(str(node)) or self._encoders.setdefault(str(node), self._encoder(node))
            case {"kind": "committee"}:
                return Committee(self.value(node["members"]))
            case {"kind": "annotators"}:
                network = self.parts[node["name"]](*self.value(node["arguments"]))
                network.flat.data.copy_(torch.from_numpy(self.value(node["flat"])))
                return network.eval()
            case {"kind": "features"}:
                return Features(self.value(node["compute"]), self.hardware)
            case {"kind": "partial"}:
                return partial(self.value(node["function"]), *self.value(node["arguments"]))
            case {"kind": "object"}:
                return self.parts[node["name"]](**{name: self.value(each) for name, each in node["fields"].items()})
            case {"kind": "function"}:
                return self.parts[node["name"]]
            case dict():
                raise ValueError(f"unknown part {node.get('kind')!r}")
        return node

    def _encoder(self, node: dict[str, Any]) -> Encoder:
        folder = (self.folder / node["folder"]).resolve()
        if not (folder.is_dir() and folder.is_relative_to(self.folder.resolve())):
            raise ValueError(f"it has no folder {node['folder']!r}")
        node = FORMAT_1 | {"kept_tokens": node["max_tokens"]} | node
        hardware = self.hardware
        if node["eight_bit"] and hardware.device == "cpu" and has_eight_bits():  # as it was trained, where that can be
            hardware = replace(hardware, precision="int8")
        elif hardware.precision == "int8":
            hardware = replace(hardware, precision="fp32")
        settings = (node["max_tokens"], node["trained_layers"], node["top_layer"], node["pooling"])
        fitted = Fitted(node["kept_tokens"], self.value(node["projection"]))
        return Encoder(Checkpoint.find(str(folder)), hardware, *settings, train=fitted)

    def _classifier(self, node: dict[str, Any]) -> Classifier:
        prefix, source = f"{node['tensors']}.", self.value(node["source"])
        state = {key.removeprefix(prefix): each for key, each in self.tensors.items() if key.startswith(prefix)}
        model = build(source, state.get("body.mean", torch.zeros(1))[None], tuple(node["shape"]), 0)
        exported = model.body.state_dict(prefix="body.") if node["source"].get("folder") == "." else {}
        model.load_state_dict(exported | state)
        layers = getattr(model.body, "layers", None)
        if isinstance(layers, PaddedModel):  # format 1 names none, and read the first token of all but XLNet
            layers.summary = node.get("summary", "last" if layers.model.config.model_type == "xlnet" else "first")
        return model.to(self.hardware.device).eval()
