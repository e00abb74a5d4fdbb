"""Continued training of a run's adapter on the rows of a mining round, with SFT or DPO."""

from functools import partial
from pathlib import Path
from typing import Any

from datasets import Dataset
from peft import PeftModel
from safetensors.torch import load, save_file

from tooltune.errors import InputError
from tooltune.model.hardware import release_memory
from tooltune.runs.distillation_targets import read_distillation_targets
from tooltune.runs.recipe import Recipe
from tooltune.runs.rounds import RoundDirectory
from tooltune.runs.run_directory import WEIGHTS_FILE
from tooltune.runs.trained import TrainedRun
from tooltune.train.checkpointing import save_adapter
from tooltune.train.config import build_sft_config
from tooltune.train.dataset import tokenize_conversations, tokenize_preference_pairs
from tooltune.train.dpo import build_dpo_config, build_dpo_trainer
from tooltune.train.memory import (
    configure_gradient_checkpointing,
    is_fsdp_launch,
    translate_oom_error,
)
from tooltune.train.model_card import render_model_card
from tooltune.train.sft import build_trainer, get_max_length, load_base_for_training, load_tokenizer

_WARMUP_RATIO = 0.1


def build_round_config(run: TrainedRun) -> Any:
    """Return the `SFTConfig` or `DPOConfig` for a round of `run`, according to `mining_method`.

    A round is one epoch at `mining_lr_factor` times the learning rate, with linear decay to 0
    regardless of the recipe's schedule.

    Raises:
        InputError: DPO is combined with FSDP, or TRL rejects an option.
    """
    recipe = run.recipe
    if recipe.mining_method == "dpo" and is_fsdp_launch():
        # TRL computes the reference log-probabilities before the model is sharded.
        raise InputError(
            "mining_method 'dpo' is not supported with FSDP: launch with train/ddp.yaml, or use "
            "mining_method 'sft'"
        )
    build_config = build_dpo_config if recipe.mining_method == "dpo" else build_sft_config
    return build_config(
        recipe,
        run.directory.checkpoints,
        learning_rate=recipe.learning_rate * recipe.mining_lr_factor,
        lr_scheduler_type="linear",
        lr_scheduler_kwargs={},
        num_train_epochs=1,
        max_steps=-1,
        save_strategy="no",
        eval_strategy="no",
        load_best_model_at_end=False,
    )


def continue_training(
    run: TrainedRun, config: Any, round_directory: RoundDirectory, update_ratio: float
) -> None:
    """Train a copy of the run's adapter on a round's rows, and save it in the round's directory.

    Args:
        run: The run, whose own adapter is not modified.
        config: The result of `build_round_config`.
        round_directory: Holds the rows, and receives the new adapter.
        update_ratio: The fraction of the weight update to keep.

    Raises:
        InputError: A row or option is invalid, or the model cannot fit in memory.
        StageError: The loss diverged, or the device memory or the disk is exhausted.
    """
    recipe, tokenizer = run.recipe, load_tokenizer(run.recipe)
    if recipe.mining_method == "dpo":
        dataset = tokenize_preference_pairs(run.directory, round_directory, run.renderer)
        build: Any = build_dpo_trainer
    else:
        dataset = tokenize_conversations(
            run.directory, [round_directory.rows_file], run.renderer, get_max_length(recipe)
        )
        targets = read_distillation_targets(run.directory.distillation_targets_file)
        build = partial(build_trainer, distillation_targets=targets)
    configure_round(recipe, config, round_directory, dataset)
    with translate_oom_error(recipe, config):
        model = load_adapter_for_training(run, config)
        trainer = build(recipe, config, model, dataset, tokenizer=tokenizer)
        trainer.train()
    save_round_adapter(trainer, run, round_directory, update_ratio)


def configure_round(
    recipe: Recipe, config: Any, round_directory: RoundDirectory, dataset: Dataset
) -> None:
    """Complete `config` with the settings that depend on the round.

    Args:
        recipe: The run's settings.
        config: Receives the output directory, the warmup steps and gradient checkpointing.
        round_directory: The output directory.
        dataset: The round's tokenized rows or pairs.

    Raises:
        InputError: The batches cannot fit in memory.
    """
    config.output_dir = str(round_directory.path)
    # The trainer rounds a warmup ratio up, so a one-step round would have a learning rate of 0.
    rows_per_step = config.train_batch_size * config.gradient_accumulation_steps * config.world_size
    config.warmup_steps = int(_WARMUP_RATIO * len(dataset) / rows_per_step)
    # The engine that mined the hard examples may still hold its copy of the model.
    release_memory()
    configure_gradient_checkpointing(recipe, config, dataset)


def load_adapter_for_training(run: TrainedRun, config: Any) -> PeftModel:
    """Return the base model of `run` with its adapter trainable, loaded for `config.device`."""
    base_model = load_base_for_training(run.recipe, config)
    return PeftModel.from_pretrained(
        base_model, run.directory.adapter, is_trainable=True, torch_device="cpu"
    )


def save_round_adapter(
    trainer: Any, run: TrainedRun, round_directory: RoundDirectory, update_ratio: float
) -> None:
    """Save a linear interpolation of the run's adapter and the trained one.

    Args:
        trainer: Holds the trained adapter.
        run: Holds the adapter that training started from.
        round_directory: Receives the result.
        update_ratio: The interpolation weight: 0 is the run's adapter, and 1 the trained one.

    Raises:
        StageError: The disk is full.
    """
    interpolate = partial(_interpolate_adapters, update_ratio, run.directory.adapter)
    model_card = render_model_card(run.recipe, run.tools)
    save_adapter(trainer, round_directory.adapter, run.renderer, model_card, interpolate)


def _interpolate_adapters(ratio: float, initial_adapter: Path, trained_adapter: Path) -> None:
    """Overwrite `trained_adapter`. Works on files, since under FSDP no rank has full weights."""
    initial, trained = (
        load((adapter / WEIGHTS_FILE).read_bytes())
        for adapter in (initial_adapter, trained_adapter)
    )
    weights = {name: initial[name].to(end).lerp(end, ratio) for name, end in trained.items()}
    save_file(weights, trained_adapter / WEIGHTS_FILE, {"format": "pt"})
