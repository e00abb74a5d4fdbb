"""`tooltune train` on a device with limited memory."""

import re
from unittest import mock

import pytest
import torch

from tests.helpers.commands import run_cli
from tooltune.train import memory, sft
from tooltune.train.config import get_checkpointing_option_name

ONE_STEP_OPTIONS = ["--rows", 8, "--base_replies", 0, "--max_steps", 1, "--use_cpu", True]


@pytest.fixture
def train_with_memory(tiny_model, garden_file, tmp_path, monkeypatch):
    """A function that trains with `byte_count` bytes of memory.

    It returns the exit status, and the trainer's gradient checkpointing setting (None if no trainer
    was built).
    """

    def run_training(byte_count, *extra_options):
        for name in ("get_total_memory", "get_free_memory"):
            monkeypatch.setattr(memory, name, lambda _: byte_count)
        options = ["--tools", garden_file, "--model", tiny_model("gemma3"), "--dtype", "float32"]
        options += [*ONE_STEP_OPTIONS, *extra_options, "--out", tmp_path]
        with mock.patch.object(sft, "build_trainer", wraps=sft.build_trainer) as build_trainer:
            status = run_cli("train", "gemma3-1b", *options)
        config = build_trainer.call_args.args[1] if build_trainer.called else None
        return status, config and getattr(config, get_checkpointing_option_name(config))

    return run_training


def test_insufficient_memory_fails_early_and_suggests_options(train_with_memory, tmp_path, capsys):
    assert train_with_memory(10**5) == (2, None)
    assert re.search("weights alone.*--load_in_4bit true", capsys.readouterr().err)
    assert not (tmp_path / "data").exists()

    assert train_with_memory(10**6, "--gradient_checkpointing", False) == (2, None)
    advice = "--gradient_checkpointing true; or --per_device_train_batch_size 16 --gradient_acc"
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize(("byte_count", "expected"), [(10**9, False), (4 * 10**6, True)])
def test_gradient_checkpointing_is_enabled_only_if_needed(byte_count, expected, train_with_memory):
    assert train_with_memory(byte_count) == (0, expected)


def test_out_of_memory_error_suggests_options(train_with_memory, capsys):
    with mock.patch("accelerate.Accelerator.backward", side_effect=torch.OutOfMemoryError):
        assert train_with_memory(10**9)[0] == 1
    assert "out of memory. Try --gradient_checkpointing true" in capsys.readouterr().err
