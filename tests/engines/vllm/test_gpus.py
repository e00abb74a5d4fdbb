"""GPU discovery, memory utilization and tensor parallel size."""

import math

import pytest

from tooltune.engines.vllm.gpus import (
    Gpu,
    compute_memory_utilization,
    list_visible_gpus,
    select_gpus,
)

GIB = 2**30


def make_gpu(gibibytes, used_gibibytes=0, capability=8.6):
    return Gpu(gibibytes * GIB, (gibibytes - used_gibibytes) * GIB, capability)


@pytest.mark.parametrize(
    ("visible", "gibibytes"), [("1,0", [1, 8]), ("GPU-b", [1]), ("", []), ("-1", [])]
)
def test_cuda_visible_devices_selects_gpus(gpu_environment, monkeypatch, visible, gibibytes):
    monkeypatch.setenv("PATH", gpu_environment["PATH"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.total_bytes for gpu in list_visible_gpus()] == [size * GIB for size in gibibytes]


@pytest.mark.parametrize(
    ("gpus", "expected_utilization"),
    [
        ([make_gpu(80)], 0.9),
        ([make_gpu(80), make_gpu(24, used_gibibytes=2)], 0.86),
        ([make_gpu(math.inf)], None),
    ],
)
def test_memory_utilization_fits_free_memory_of_every_gpu(gpus, expected_utilization):
    assert compute_memory_utilization(gpus) == expected_utilization


@pytest.mark.parametrize(
    ("gibibytes", "head_count", "expected_size"),
    [([80] * 8, 32, 1), ([48] * 3, 32, 2), ([24] * 8, 32, 4), ([24] * 3, 32, 2), ([24] * 8, 14, 2)],
)
def test_smallest_tensor_parallel_group_is_selected(gibibytes, head_count, expected_size):
    gemma_27b = {"hidden_size": 5376, "intermediate_size": 21504, "num_hidden_layers": 62}
    config = {"text_config": gemma_27b | {"num_attention_heads": head_count}}
    assert len(select_gpus(config, 262_144, list(map(make_gpu, gibibytes)))) == expected_size
