"""The device, and the precision that suits it."""

import os
import platform
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from harness.errors import HarnessError
from harness.names import match
from harness.progress import note

PRECISIONS = {"bf16": torch.bfloat16, "fp32": torch.float32, "int8": torch.float32}
"""With the type of the layers that train. Under `int8`, frozen layers run in 8 bits."""


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: str
    """Of the encoders' arithmetic. Heads and optimiser states are always fp32."""

    @classmethod
    def choose(cls, device: str | None = None) -> Hardware:
        """The device asked for, or the best at hand, with bf16 where it has instructions for that, else 8 bits."""
        available = ["cpu", *["mps"] * torch.backends.mps.is_available()]
        if torch.cuda.is_available():
            available += [*(f"cuda:{number}" for number in range(torch.cuda.device_count())), "cuda"]
        automatic = device in (None, "auto")
        device = available[-1] if automatic else str(device).lower()
        if device not in available:
            raise HarnessError(f"--device {device} is not available here. Choose from: {', '.join(available)}.")
        if device != "cpu" and (fault := _fault(device)):
            if not automatic:
                raise HarnessError(f"--device {device} does not work ({fault}). Use --device cpu, or repair torch.")
            note(f"The {device} device does not work ({fault}), so this runs on the CPU.")
            device = "cpu"
        if device.startswith("cuda"):
            native = torch.cuda.get_device_capability(device)[0] >= 8
        else:
            native = device == "cpu" and any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
        eight_bits = device == "cpu" and has_eight_bits()
        asked = os.environ.get("HARNESS_PRECISION") or ("bf16" if native else "int8" if eight_bits else "fp32")
        precision = match(asked, PRECISIONS, "HARNESS_PRECISION")
        if precision == "int8" and not eight_bits:
            raise HarnessError("HARNESS_PRECISION=int8 needs --device cpu, on a processor with AVX2. Unset it.")
        return cls(device, precision)

    @property
    def dtype(self) -> torch.dtype:
        return PRECISIONS[self.precision]

    @property
    def description(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.startswith("cuda") else self.device

    @property
    def cpu(self) -> str:
        """With its caches and instruction set, since a virtual machine can give several generations one name."""
        processor = torch.cpu.get_capabilities()
        sizes = {level: processor.get(f"{level.lower()}_cache_size") for level in ("L1d", "L2")}
        caches = [f"{size // 1024} KiB {level}" for level, size in sizes.items() if size]
        name = processor.get("cpu_name") or platform.machine()
        return ", ".join([name, *caches, torch.backends.cpu.get_cpu_capability()])

    @property
    def threads(self) -> int:
        return torch.get_num_threads()

    @property
    def digest(self) -> str:
        return f"{self.device.partition(':')[0]} {self.precision}"

    def each[Given, Found](
        self, work: Callable[[Given], Found], batches: Iterable[Given], threads: int
    ) -> Iterator[Found]:
        """`work` on each batch, in order. A CPU gives each batch one thread, so their number changes no sum."""
        if self.device != "cpu" or threads == 1:
            yield from map(work, batches)
            return
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield from pool.map(work, batches, buffersize=2 * threads)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed torch for a block, and leave the caller's generators as they were."""
        device = torch.device(self.device)
        with torch.random.fork_rng([] if device.type == "cpu" else [device.index or 0], device_type=device.type):
            torch.manual_seed(seed)
            yield


def has_eight_bits() -> bool:
    """Whether this CPU's 8-bit products are known to be faster than its fp32 ones."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def _fault(device: str) -> str | None:
    """Why one operation fails there, if it does: torch also lists GPUs that it has no kernels for."""
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:  # torch asserts that it was built for the device
        return str(error).strip().partition("\n")[0].rstrip(".")
    return None


@contextmanager
def naming_memory_errors() -> Iterator[None]:
    """Turn running out of memory into an error that says what to change."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only CUDA has an error class for it.
        on_gpu = isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)
        if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
            where, cure = "machine", "close other programs"
        elif on_gpu:
            where, cure = "GPU", "use --device cpu"
        else:
            raise
        raise HarnessError(
            f"The {where} ran out of memory. Lower the batch with --set batch_size=8, shorten the texts with "
            f"--max-tokens, take a smaller --encoder, or {cure}."
        ) from error


def plain_attention(device: torch.device) -> AbstractContextManager[Any]:
    """A block without cuDNN's attention, which makes a plan for each new shape: our batches seldom repeat one."""
    if device.type != "cuda":
        return nullcontext()
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


@contextmanager
def one_thread() -> Iterator[int]:
    """For small networks, whose steps are too short to share between threads. Yields how many there were."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield before
    finally:
        torch.set_num_threads(before)
