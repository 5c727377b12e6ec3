"""The device, and the precision that suits it."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from harness.errors import HarnessError
from harness.names import match

PRECISIONS = {"bf16": torch.bfloat16, "fp32": torch.float32}


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: str
    """Of the encoders' arithmetic. Heads and optimiser states are always fp32."""

    @classmethod
    def choose(cls, device: str | None = None) -> "Hardware":
        """The device asked for, or the best at hand, with bf16 where it has instructions for that."""
        available = ["cpu", *["mps"] * torch.backends.mps.is_available()]
        if torch.cuda.is_available():
            available += [*(f"cuda:{number}" for number in range(torch.cuda.device_count())), "cuda"]
        device = available[-1] if device in (None, "auto") else str(device).lower()
        if device not in available:
            raise HarnessError(f"--device {device} is not available here. Choose from: {', '.join(available)}.")
        if device.startswith("cuda"):
            native = torch.cuda.get_device_capability(device)[0] >= 8
        else:
            capabilities = torch.cpu.get_capabilities()
            native = device == "cpu" and any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
        asked = os.environ.get("HARNESS_PRECISION") or ("bf16" if native else "fp32")
        return cls(device, match(asked, PRECISIONS, "HARNESS_PRECISION"))

    @property
    def dtype(self) -> torch.dtype:
        return PRECISIONS[self.precision]

    @property
    def description(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.startswith("cuda") else self.device

    @property
    def cpu(self) -> str:
        return str(torch.cpu.get_capabilities().get("cpu_name") or platform.machine())

    @property
    def threads(self) -> int:
        return torch.get_num_threads()

    @property
    def digest(self) -> str:
        return f"{self.device.partition(':')[0]} {self.precision}"

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed torch for a block, and leave the caller's generators as they were."""
        device = torch.device(self.device)
        with torch.random.fork_rng([] if device.type == "cpu" else [device.index or 0], device_type=device.type):
            torch.manual_seed(seed)
            yield


@contextmanager
def one_thread() -> Iterator[None]:
    """For small networks, whose steps are too short to share between threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
