"""What suits this machine: the device, the number type and the sizes of a batch.

Every call to a private part of PyTorch is in this file.
"""

import ctypes
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

_GIB = 2**30


@dataclass(frozen=True, slots=True)
class Hardware:
    device: str
    dtype: torch.dtype
    max_tokens: int = 4096
    """The cap on a reply where the request sets none."""
    rows: int = 128
    prefill_tokens: int = 4096
    """How many tokens one step prefills."""

    def kv_cache_bytes(self, parameters: int) -> int:
        """The memory for the KV cache of the running rows. The prefix cache gets half as much again."""
        if self.device == "cuda":
            return torch.cuda.mem_get_info()[0] // 4
        most = min(_memory() // 10, 4 * _GIB)
        # float32 is bound by arithmetic. Once a step reads nearly as much KV as weights, more rows add little speed.
        return min(most, max(7 * parameters // 4, _GIB // 2)) if self.dtype == torch.float32 else most


def detect() -> Hardware:
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware("cuda", torch.bfloat16 if native else torch.float16)
    if torch.backends.mps.is_available():
        return Hardware("mps", torch.bfloat16, rows=64, prefill_tokens=1024)
    dtype = torch.bfloat16 if _has_bfloat16() else torch.float32
    return Hardware("cpu", dtype, max_tokens=320, rows=64, prefill_tokens=512)


def _has_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, and slower than float32."""
    if hasattr(torch.cpu, "get_capabilities"):
        found = torch.cpu.get_capabilities()
        return bool(found.get("avx512_bf16") or found.get("amx_bf16"))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _memory() -> int:
    total = 8 * _GIB
    with suppress(AttributeError, ValueError, OSError):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(ValueError, OSError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has a class for it. MPS and the CPU raise a plain `RuntimeError`."""
    said = re.search(
        r"out of memory|not enough memory|allocate memory|bad_alloc|invalid buffer size", str(error).lower()
    )
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(said)


def release_freed_memory() -> None:
    """glibc keeps the gaps between tensors of ever-changing sizes, which add up to gigabytes in a long run."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


class _PackedLinear(nn.Module):
    """Holds its weights in oneDNN's layout, into which `nn.Linear` converts them anew on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 32)
        self.bias = linear.bias
        self.weight = linear.weight.new_empty(0)  # models read its type and device

    def forward(self, states: Tensor) -> Tensor:
        result: Tensor = torch.ops.mkldnn._linear_pointwise(states, self.packed, self.bias, "none", [], "")
        return result


class _HalfLinear(nn.Module):
    """Holds its weights in float16 and computes in float32, with FBGEMM. It has half as much to keep and to read."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach(), linear.bias)
        self.bias = linear.bias
        self.weight = linear.weight.new_empty(0)

    def forward(self, states: Tensor) -> Tensor:
        result: Tensor = torch.ops.quantized.linear_dynamic_fp16(states, self.packed)
        return result


def _suits_half(weight: Tensor) -> bool:
    """Weights that were published in 16 bits lose next to nothing in float16. Any others keep their precision."""
    return (
        weight.dtype == torch.float32
        and torch.backends.quantized.engine in ("x86", "fbgemm")
        and hasattr(torch.ops.quantized, "linear_prepack_fp16")
        and all((rows.half() - rows).abs_().max() <= rows.abs().max() * 2**-20 for rows in torch.split(weight, 256))
    )


def pack_weights(model: nn.Module) -> None:
    """Speeds up the linear layers of a model on an x86 processor. Elsewhere it does nothing."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX") or not hasattr(
        torch.ops.mkldnn, "_reorder_linear_weight"
    ):
        return
    for parent in [module for module in model.modules() if not isinstance(module, nn.Linear)]:
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear and child.weight.device.type == "cpu":
                setattr(parent, name, (_HalfLinear if _suits_half(child.weight) else _PackedLinear)(child))
    release_freed_memory()
