"""Training survives SIGKILL, a full disk, divergence and an upgrade without losing work."""

import functools
import os
import pkgutil
import shutil
import signal
from unittest import mock

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors import SafetensorError
from safetensors.torch import load_file

from tests.helpers.commands import read_json, run_cli, write_json
from tests.helpers.processes import needs_fork, run_cli_forked
from tooltune.train.trainer import ToolCallSFTTrainer

WEIGHTS_FILE = "adapter_model.safetensors"


@pytest.fixture(scope="module")
def make_command(tiny_model, garden_file):
    """Five steps at three per epoch, with dropout so that resuming must restore the RNG state."""
    options = ["--tools", garden_file, "--model", tiny_model("gemma3"), "--dtype", "float32"]
    options += ["--rows", 10, "--base_replies", 0.2, "--tool_listing", "names", "--use_cpu", True]
    options += ["--per_device_train_batch_size", 2, "--gradient_accumulation_steps", 2]
    options += ["--max_steps", 5, "--save_steps", 1, "--lora_dropout", 0.1]
    return lambda output_directory: ["train", "gemma3-1b", *options, "--out", output_directory]


@pytest.fixture(scope="module")
def reference_run(make_command, tmp_path_factory):
    run = tmp_path_factory.mktemp("reference_run")
    assert run_cli(*make_command(run)) == 0
    return run


def assert_same_adapter(run, expected_run):
    actual, expected = (load_file(path / "adapter" / WEIGHTS_FILE) for path in (run, expected_run))
    torch.testing.assert_close(actual, expected)
    assert read_json(run / "adapter" / "trainer_state.json")["global_step"] == 5


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def kill_on_call(target, call_number):
    original, calls = pkgutil.resolve_name(target), iter(range(1, call_number))

    def call_or_kill(*args, **kwargs):
        if next(calls, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **kwargs)

    mock.patch(target, call_or_kill).start()


@needs_fork
@pytest.mark.parametrize(
    ("target", "call_number", "resume_step"),
    [
        pytest.param("tooltune.pipeline.distillation.write_json_lines", 1, None, id="base replies"),
        pytest.param("torch.save", 2, None, id="writing the first checkpoint"),
        pytest.param("accelerate.Accelerator.backward", 6, 2, id="gradient accumulation"),
        pytest.param(
            "tooltune.train.checkpointing.remove_directory_atomically",
            1,
            3,
            id="rotating checkpoints",
        ),
        pytest.param("transformers.Trainer._save_rng_state", 5, 4, id="writing a checkpoint"),
        pytest.param(
            "tooltune.train.checkpointing.replace_directory_atomically",
            6,
            5,
            id="writing the adapter",
        ),
    ],
)
def test_killed_run_resumes_to_same_weights(
    target, call_number, resume_step, make_command, reference_run, tmp_path, capsys
):
    run = tmp_path / "run"
    exit_statuses = run_cli_forked(
        make_command(run), setup=functools.partial(kill_on_call, target, call_number)
    )
    assert exit_statuses == [-signal.SIGKILL]
    assert not (run / "adapter").exists()
    for checkpoint in run.glob("checkpoints/checkpoint-*"):
        assert list_names(checkpoint) == list_names(reference_run / "checkpoints" / "checkpoint-5")

    run = run.rename(tmp_path / "moved")
    assert run_cli(*make_command(run)) == 0
    stderr = capsys.readouterr().err
    assert f"checkpoint-{resume_step}\n" in stderr if resume_step else "Resuming" not in stderr
    assert_same_adapter(run, reference_run)


@pytest.mark.parametrize(
    ("writer", "error", "free_bytes"),
    [
        ("torch.save", RuntimeError("unexpected pos 704 vs 598"), 0),
        ("peft.PeftModel.save_pretrained", SafetensorError("No space left on device"), 10**9),
    ],
)
def test_full_disk_is_reported_and_keeps_checkpoints(
    writer, error, free_bytes, make_command, reference_run, tmp_path, capsys
):
    run = shutil.copytree(reference_run, tmp_path / "run")
    for directory in ("adapter", "checkpoints/checkpoint-5"):
        shutil.rmtree(run / directory)
    before = list_names(run / "checkpoints")
    usage = shutil.disk_usage(run)._replace(free=free_bytes)
    with mock.patch(writer, side_effect=error), mock.patch("shutil.disk_usage", lambda _: usage):
        assert run_cli(*make_command(run)) == 1
    assert "the disk is full" in capsys.readouterr().err
    assert list_names(run / "checkpoints") == before

    assert run_cli(*make_command(run)) == 0
    assert_same_adapter(run, reference_run)


def test_adapter_is_checkpoint_with_lowest_validation_loss(
    make_command, tmp_path, monkeypatch, capsys
):
    evaluate = ToolCallSFTTrainer.evaluation_loop

    def evaluate_with_minimum_at_step_2(trainer, *args, **kwargs):
        output = evaluate(trainer, *args, **kwargs)
        output.metrics["eval_loss"] = 1 + abs(trainer.state.global_step - 2)
        return output

    monkeypatch.setattr(ToolCallSFTTrainer, "evaluation_loop", evaluate_with_minimum_at_step_2)
    assert run_cli(*make_command(tmp_path)) == 0

    assert "Validation loss: 1.000, at step 2 of 5" in capsys.readouterr().err
    best, last = sorted(tmp_path.glob("checkpoints/checkpoint-*"))
    assert (best.name, last.name) == ("checkpoint-2", "checkpoint-5")
    adapter = (tmp_path / "adapter" / WEIGHTS_FILE).read_bytes()
    assert (best / WEIGHTS_FILE).read_bytes() == adapter != (last / WEIGHTS_FILE).read_bytes()


def test_nan_gradient_norm_saves_no_checkpoint(make_command, tmp_path, capsys):
    with mock.patch("accelerate.Accelerator.clip_grad_norm_", return_value=torch.nan):
        assert run_cli(*make_command(tmp_path), "--eval_strategy", "no") == 1
    assert "grad_norm is nan at step 1" in capsys.readouterr().err
    assert not list(tmp_path.glob("checkpoints/checkpoint-*"))


def test_legacy_manifest_does_not_invalidate_adapter(make_command, reference_run, tmp_path, capsys):
    run = shutil.copytree(reference_run, tmp_path / "run")
    stages = read_json(run / "stages.json")
    del stages["launch"], stages["train"]["inputs"]["load_in_4bit"]
    stages["train"]["inputs"]["gradient_checkpointing"] = False
    write_json(run / "stages.json", stages)

    assert run_cli(*make_command(run), "--report_to", "none") == 0
    assert "Keeping the adapter" in capsys.readouterr().err
    assert run_cli(*make_command(run), "--load_in_4bit", True) == 2
    assert "other settings (load_in_4bit)" in capsys.readouterr().err


def test_model_card_has_no_local_paths(reference_run, tiny_model):
    card = ModelCard.load(reference_run / "adapter" / "README.md")
    assert card.data.library_name == "peft"
    assert "`water_plants`" in card.text
    assert "| `format` | hermes |" in card.text
    assert str(tiny_model("gemma3").parent) not in card.content
