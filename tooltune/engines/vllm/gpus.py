"""GPU discovery, and vLLM's tensor parallel size and `--gpu-memory-utilization`.

GPUs are queried through `nvidia-smi`, so that torch is not imported.
"""

import math
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

_QUERY_FIELDS = ("index", "uuid", "memory.total", "memory.free", "compute_cap")
# The ratio of free memory that the weights may use. The rest is for the KV cache and activations.
_MAX_WEIGHT_RATIO = 0.75
# vLLM initializes CUDA, and then fails to start unless its full memory budget is still free.
_CUDA_OVERHEAD_BYTES = 1.25 * 2**30
_MAX_MEMORY_UTILIZATION = 0.9
_MIN_BF16_CAPABILITY = 8.0


@dataclass(frozen=True)
class Gpu:
    """A GPU's memory and compute capability. A value that the driver omits is infinite."""

    total_bytes: float
    free_bytes: float
    compute_capability: float

    @property
    def has_bf16(self) -> bool:
        """Whether the GPU supports bfloat16."""
        return self.compute_capability >= _MIN_BF16_CAPABILITY


def list_visible_gpus() -> list[Gpu]:
    """Return the GPUs that `nvidia-smi` lists and `CUDA_VISIBLE_DEVICES` selects, in its order."""
    executable = shutil.which("nvidia-smi")
    if executable is None:
        return []
    options = [f"--query-gpu={','.join(_QUERY_FIELDS)}", "--format=csv,noheader,nounits"]
    output = subprocess.run([executable, *options], capture_output=True, text=True).stdout
    rows = [line.split(", ") for line in output.splitlines()]
    rows = [row for row in rows if len(row) == len(_QUERY_FIELDS)]
    if (visible_devices := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = [name.strip() for name in visible_devices.split(",") if name.strip()]
        if any(name.startswith("MIG-") for name in names):
            # The query reports the memory of the physical GPU, not that of a MIG instance.
            return [
                replace(_parse_gpu(row), total_bytes=math.inf, free_bytes=math.inf)
                for row in rows[:1]
            ]
        rows = [row for name in names for row in rows if name == row[0] or row[1].startswith(name)]
    return list(map(_parse_gpu, rows))


def compute_memory_utilization(gpus: Sequence[Gpu]) -> float | None:
    """Return a `--gpu-memory-utilization` that fits the free memory of all `gpus`.

    Other processes, such as a desktop or a finished training run, may hold part of the memory.
    The result is None if no GPU reports its memory.
    """
    ratios = [
        (gpu.free_bytes - _CUDA_OVERHEAD_BYTES) / gpu.total_bytes
        for gpu in gpus
        if gpu.total_bytes < math.inf
    ]
    if not ratios:
        return None
    return max(math.floor(100 * min(*ratios, _MAX_MEMORY_UTILIZATION)), 1) / 100


def can_fit_model(config: dict[str, Any], vocab_size: int, gpus: Sequence[Gpu]) -> bool:
    """Return whether a model's 16-bit weights, sharded evenly, fit the free memory of `gpus`.

    `config` is the model's `config.json`, and `vocab_size` is the number of embedding rows.
    """
    text_config = config.get("text_config", config)
    hidden_size = text_config["hidden_size"]
    layer_width = 4 * hidden_size + 3 * text_config["intermediate_size"]
    weight_bytes = 2 * hidden_size * (text_config["num_hidden_layers"] * layer_width + vocab_size)
    return all(weight_bytes <= _MAX_WEIGHT_RATIO * len(gpus) * gpu.free_bytes for gpu in gpus)


def select_gpus(config: dict[str, Any], vocab_size: int, gpus: Sequence[Gpu]) -> Sequence[Gpu]:
    """Return the smallest tensor parallel group of 1, 2, 4 or 8 `gpus` that fits the model.

    Each additional GPU slows a small model down. If no group fits, the largest is returned.
    `config` and `vocab_size` are as in `can_fit_model`.
    """
    # Gemma 3's config files omit values that equal the class's default.
    head_count = config.get("text_config", config).get("num_attention_heads", 8)
    sizes = [1, *(size for size in (2, 4, 8) if size <= len(gpus) and head_count % size == 0)]
    groups = [gpus[:size] for size in sizes]
    return next((group for group in groups if can_fit_model(config, vocab_size, group)), groups[-1])


def _parse_gpu(row: Sequence[str]) -> Gpu:
    total_mib, free_mib, compute_capability = (
        float(value) if value[:1].isdigit() else math.inf for value in row[2:]
    )
    return Gpu(total_mib * 2**20, free_mib * 2**20, compute_capability)
