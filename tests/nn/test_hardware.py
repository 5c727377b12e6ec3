import pytest
import torch

from harness import HarnessError
from harness.nn.hardware import Hardware, naming_memory_errors, plain_attention


@pytest.mark.parametrize(
    ("instructions", "kernels", "precision"),
    [({"avx512_bf16": True}, "AVX512", "bf16"), ({"avx2": True}, "AVX2", "int8"), ({}, "DEFAULT", "fp32")],
)
def test_precision_follows_the_processor(monkeypatch, instructions, kernels, precision):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: kernels)
    monkeypatch.delenv("HARNESS_PRECISION")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: instructions, raising=False)
    assert Hardware.choose("cpu").precision == precision
    assert Hardware.choose("cpu").cpu.endswith(f", {kernels}")


def test_generations_with_one_name_and_instruction_set_are_told_apart(monkeypatch):
    zen4 = {"cpu_name": "AMD EPYC", "l1d_cache_size": 32768, "l2_cache_size": 1048576}
    generations = iter([zen4, zen4 | {"l1d_cache_size": 49152}])
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: next(generations), raising=False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    assert Hardware("cpu", "fp32").cpu == "AMD EPYC, 32 KiB L1d, 1024 KiB L2, AVX512"
    assert Hardware("cpu", "fp32").cpu == "AMD EPYC, 48 KiB L1d, 1024 KiB L2, AVX512"


def test_eight_bits_are_refused_where_they_cannot_run(monkeypatch):
    monkeypatch.setenv("HARNESS_PRECISION", "int8")
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    with pytest.raises(HarnessError, match="int8 needs"):
        Hardware.choose("cpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU works")
def test_a_gpu_that_fails_gives_way_to_the_cpu_unless_it_was_asked_for(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert Hardware.choose().device == "cpu"
    assert "cuda device does not work" in capsys.readouterr().err
    with pytest.raises(HarnessError, match="--device cuda does not work"):
        Hardware.choose("cuda")


def test_running_out_of_memory_is_named_and_other_errors_pass():
    with pytest.raises(HarnessError, match=r"machine ran out of memory.*batch_size"), naming_memory_errors():
        torch.empty(2**60, dtype=torch.uint8)
    for error in (torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")):
        with pytest.raises(HarnessError, match=r"GPU ran out of memory.*--device cpu"), naming_memory_errors():
            raise error
    with pytest.raises(RuntimeError, match="size"), naming_memory_errors():
        torch.ones(2) + torch.ones(3)


def test_cudnns_attention_is_off_within_our_blocks_only():
    before = torch.backends.cuda.cudnn_sdp_enabled()
    with plain_attention(torch.device("cuda")):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled() == before
