"""Device and dtype selection, and device memory queries.

This module imports torch but not transformers, which keeps `tooltune doctor` fast.
"""

import gc

import psutil
import torch


def get_default_device() -> torch.device:
    """Return the first available device of CUDA, MPS and CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def resolve_dtype(name: str, device: torch.device) -> torch.dtype:
    """Convert a recipe's `dtype` to a torch dtype.

    Args:
        name: "bfloat16", "float32" or "auto". There is no fp16, because Gemma 3 overflows in it.
        device: For "auto", the result is bf16 where that is native and faster, otherwise fp32.
    """
    if name != "auto":
        use_bf16 = name == "bfloat16"
    elif device.type == "cuda":
        use_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        use_bf16 = device.type == "cpu" and _is_bf16_faster_on_cpu()
    return torch.bfloat16 if use_bf16 else torch.float32


def _is_bf16_faster_on_cpu() -> bool:
    """Without AMX, Intel's AVX-512 bf16 has about 60% of the throughput of its fp32."""
    capabilities = torch.cpu.get_capabilities()
    is_amd = capabilities.get("sse4a")
    return bool(capabilities.get("avx512_bf16" if is_amd else "amx_bf16"))


def get_total_memory(device: torch.device) -> int:
    """Return the total bytes of a CUDA `device`, or RAM plus swap for any other."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    return int(psutil.virtual_memory().total + psutil.swap_memory().total)


def get_free_memory(device: torch.device) -> int:
    """Return the free bytes of a CUDA `device`, or the available RAM for any other."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available)


def release_memory() -> None:
    """Garbage-collect unreferenced models, and empty torch's CUDA and MPS allocator caches."""
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
