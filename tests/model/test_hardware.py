"""Selection of the default dtype."""

import pytest
import torch

from tooltune.model.hardware import resolve_dtype


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("avx512_bf16 sse4a", torch.bfloat16),
        ("avx512_bf16 amx_bf16", torch.bfloat16),
        ("avx512_bf16", torch.float32),
        ("sse4a", torch.float32),
        ("neon bf16", torch.float32),
    ],
)
def test_cpu_uses_bf16_only_where_it_is_faster(flags, expected, monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: dict.fromkeys(flags.split(), True))
    assert resolve_dtype("auto", torch.device("cpu")) == expected
