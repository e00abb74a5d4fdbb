import sys

import pytest
from transformers import Gemma3TextConfig

from eval.benchmarks import training
from eval.benchmarks.training_cases import (
    CASES,
    MODELS,
    TrainingCase,
    compute_max_speedup,
    scale_down_config,
)
from tests.helpers.tiny_models import TINY_MODEL_CONFIG


def test_all_trainers_report_the_same_first_loss_and_a_table_row(monkeypatch, capsys):
    monkeypatch.setitem(MODELS, "tiny", Gemma3TextConfig(**TINY_MODEL_CONFIG, vocab_size=200))
    monkeypatch.setitem(CASES, "short", TrainingCase(40, ((5, 5),)))
    monkeypatch.setattr(training.gc, "freeze", lambda: None)
    monkeypatch.setattr(sys, "argv", ["training", "--model", "tiny", "--cases", "short"])
    training.main()

    printed = capsys.readouterr()
    [line] = [text.split() for text in printed.out.splitlines() if text.startswith("short")]
    assert float(line[1]) == pytest.approx(32 * 50 / (40 + 32 * 10), rel=0.05)
    losses = [text.split()[-1] for text in printed.err.splitlines() if "batches of 32" in text]
    assert len(losses) >= 3
    assert list(map(float, losses)) == pytest.approx([float(losses[0])] * len(losses), rel=1e-2)


def test_scaled_config_keeps_the_lm_head_ratio_and_unshared_rows_have_no_speedup():
    full = MODELS["gemma3-270m"]
    scaled = scale_down_config(full, 6)

    assert (scaled.hidden_size, scaled.vocab_size) == (full.hidden_size, full.vocab_size // 3)
    assert scaled.layer_types == ["sliding_attention"] * 5 + ["full_attention"]
    assert compute_max_speedup(
        CASES["unshared"].generate_rows(1, scaled.vocab_size)
    ) == pytest.approx(1, rel=1e-3)
