"""Supervised fine-tuning (SFT) of a LoRA adapter: load, prepare, train and save.

`train_adapter` runs these steps for `tooltune train`. `train/sft.py` in the repository root calls
the same functions one by one, for `accelerate launch`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from datasets import Dataset
from peft import LoraConfig, PeftModel
from transformers import AutoTokenizer
from trl import SFTConfig

from tooltune.errors import InputError
from tooltune.formats.detection import read_model_family
from tooltune.formats.renderer import Renderer, read_tokenizer
from tooltune.model.hardware import resolve_dtype
from tooltune.model.hub import fetch_model_files
from tooltune.model.loading import get_context_length, load_base_model, load_config
from tooltune.runs.distillation_targets import TopKDistribution, read_distillation_targets
from tooltune.runs.portable import write_portable_files
from tooltune.runs.recipe import Recipe
from tooltune.runs.run_directory import RunDirectory
from tooltune.terminal import log_info
from tooltune.train.checkpointing import list_complete_checkpoints, save_adapter
from tooltune.train.config import translate_config_errors
from tooltune.train.dataset import tokenize_conversations
from tooltune.train.int8_base import quantize_frozen_layers, uses_int8
from tooltune.train.lora_targets import NON_TEXT_MODULES, get_default_target_modules
from tooltune.train.memory import configure_gradient_checkpointing, translate_oom_error
from tooltune.train.model_card import render_model_card
from tooltune.train.starter import load_starter_weights
from tooltune.train.trainer import ToolCallSFTTrainer, configure_trainer


@dataclass(frozen=True)
class TrainingData:
    """A run's tokenized splits, and the distillation targets of the base replies in `train`."""

    train: Dataset
    validation: Dataset
    distillation_targets: Mapping[str, TopKDistribution]


def train_adapter(
    run: RunDirectory, recipe: Recipe, config: SFTConfig, tokenizer: Any, renderer: Renderer
) -> None:
    """Train on a run's data, resuming from its last checkpoint if any, and save the adapter.

    Args:
        run: The run directory, with its data already generated.
        recipe: The run's settings.
        config: The result of `build_sft_config`.
        tokenizer: The result of `load_tokenizer`.
        renderer: Renders conversations with the run's chat template.

    Raises:
        InputError: A row, option or checkpoint is invalid, or the model cannot fit in memory.
        StageError: The loss diverged, or the device memory or the disk is exhausted.
    """
    data = load_training_data(run, recipe, renderer)
    model_card = render_model_card(recipe, run.load_tools())
    configure_gradient_checkpointing(recipe, config, data.train)
    with translate_oom_error(recipe, config):
        model = load_base_for_training(recipe, config)
        trainer = build_trainer(
            recipe, config, model, data.train, data.validation, tokenizer, data.distillation_targets
        )
        run_training(trainer, recipe, renderer)
    make_portable = partial(write_portable_files, recipe, run.load_tools())
    save_adapter(trainer, run.adapter, renderer, model_card, make_portable)


def load_tokenizer(recipe: Recipe) -> Any:
    """Return the base model's tokenizer for `recipe`, or raise `InputError` if it is invalid."""
    directory = fetch_model_files(recipe.model_name_or_path, recipe.model_revision).directory
    try:
        tokenizer = AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
    except Exception as error:  # The libraries raise no narrower type.
        # These raise an error that names the invalid file, which transformers does not.
        read_model_family(directory, read_tokenizer(directory))
        raise InputError(f"{directory}: the tokenizer cannot be loaded: {error}") from None
    if not (directory / "tokenizer.json").is_file():
        # transformers would silently build an empty tokenizer.
        raise InputError(f"{directory / 'tokenizer.json'}: no such file")
    return tokenizer


def load_training_data(run: RunDirectory, recipe: Recipe, renderer: Renderer) -> TrainingData:
    """Return the data of `run`, tokenized by `renderer`.

    Raises:
        InputError: A row is invalid, or longer than `get_max_length(recipe)`.
    """
    max_length, validation_file = get_max_length(recipe), run.get_split_file("validation")
    return TrainingData(
        train=tokenize_conversations(run, run.list_training_files(), renderer, max_length),
        validation=tokenize_conversations(run, [validation_file], renderer, max_length),
        distillation_targets=read_distillation_targets(run.distillation_targets_file),
    )


def get_max_length(recipe: Recipe) -> int:
    """Return the token limit of a row: `recipe.max_length`, capped at the model's context."""
    context_length = get_context_length(recipe.model_name_or_path, recipe.model_revision)
    return min(recipe.max_length or context_length, context_length)


def load_base_for_training(recipe: Recipe, config: Any) -> Any:
    """Return the base model of `recipe`, in the dtype and quantization for `config.device`."""
    dtype = resolve_dtype(recipe.dtype, config.device)
    # Quantized weights cannot be moved after loading. The trainer moves or shards other weights.
    device = config.device if recipe.load_in_4bit else None
    name, revision = recipe.model_name_or_path, recipe.model_revision
    return load_base_model(name, revision, dtype, device, recipe.load_in_4bit)


def build_lora_config(recipe: Recipe) -> LoraConfig:
    """Return the PEFT config for the `lora_*` keys of `recipe`. It adapts only text modules."""
    model_config = load_config(recipe.model_name_or_path, recipe.model_revision)
    is_multimodal = model_config.get_text_config() is not model_config
    return LoraConfig(
        task_type="CAUSAL_LM",
        r=recipe.lora_r,
        lora_alpha=recipe.lora_alpha,
        lora_dropout=recipe.lora_dropout,
        target_modules=recipe.lora_target_modules or get_default_target_modules(model_config),
        # A name such as `q_proj` also matches in the vision tower.
        exclude_modules=NON_TEXT_MODULES if recipe.lora_target_modules and is_multimodal else None,
        revision=recipe.model_revision,
    )


def build_trainer(
    recipe: Recipe,
    config: SFTConfig,
    model: Any,
    train_dataset: Dataset,
    eval_dataset: Dataset | None = None,
    tokenizer: Any = None,
    distillation_targets: Mapping[str, TopKDistribution] | None = None,
) -> ToolCallSFTTrainer:
    """Build the SFT trainer.

    Args:
        recipe: Supplies the LoRA settings, `starter`, `shared_prefix` and `distillation_weight`.
        config: The result of `build_sft_config`.
        model: A base model, which gets a new adapter, or a PEFT model, whose adapter is trained.
        train_dataset: The result of `tokenize_conversations`.
        eval_dataset: The validation split. Without it, evaluation is disabled in `config`.
        tokenizer: The base model's tokenizer, which is loaded if it is not given.
        distillation_targets: The result of `read_distillation_targets`.

    Returns:
        A trainer that is ready for `train()`.

    Raises:
        InputError: TRL or PEFT rejects an option of the recipe.
    """
    if eval_dataset is None:
        config.eval_strategy, config.load_best_model_at_end = "no", False
    tokenizer = tokenizer or load_tokenizer(recipe)
    with translate_config_errors():
        trainer = ToolCallSFTTrainer(
            model=model,
            args=config,
            train_dataset=train_dataset,
            eval_dataset=eval_dataset,
            processing_class=tokenizer,
            peft_config=None if isinstance(model, PeftModel) else build_lora_config(recipe),
            shared_prefix=recipe.shared_prefix,
            distillation_targets=distillation_targets,
            distillation_weight=recipe.distillation_weight,
        )
    if not isinstance(model, PeftModel):
        load_starter_weights(trainer.model, recipe)
    if uses_int8(recipe, config):
        quantize_frozen_layers(trainer.model)
    configure_trainer(trainer)
    return trainer


def run_training(trainer: ToolCallSFTTrainer, recipe: Recipe, renderer: Renderer) -> None:
    """Call `trainer.train()`, resuming from the last complete checkpoint, and log the result.

    Args:
        trainer: The result of `build_trainer`, with a validation split.
        recipe: Names the model and the precision in the log.
        renderer: Supplies the end-of-turn token, to warn about a base that never emits it.

    Raises:
        InputError: The checkpoint cannot be loaded safely.
        StageError: The loss diverged, or the disk is full.
    """
    config = trainer.args
    log = log_info if config.process_index == 0 else lambda _: None
    for warning in _collect_warnings(trainer, renderer):
        log(f"Warning: {warning}")
    row_count, setup = len(trainer.train_dataset), _describe_setup(recipe, config)
    log(f"Training {recipe.model_name_or_path} on {row_count} rows ({setup})")
    checkpoints = list_complete_checkpoints(Path(config.output_dir))
    checkpoint = str(checkpoints[-1]) if checkpoints else None
    if checkpoint:
        log(f"Resuming from {checkpoint}")
    try:
        trainer.train(resume_from_checkpoint=checkpoint)
    except UnpicklingError:
        raise InputError(
            f"{checkpoint}: the checkpoint is corrupt, or contains pickled code, which is never "
            "executed; delete it"
        ) from None
    log(_describe_validation_loss(trainer))


def _collect_warnings(trainer: Any, renderer: Renderer) -> list[str]:
    warnings, model, tokenizer = [], trainer.model, trainer.processing_class
    eos_ids = model.generation_config.eos_token_id
    eos_ids = [tokenizer.eos_token_id, *(eos_ids if isinstance(eos_ids, list) else [eos_ids])]
    if not tokenizer.chat_template or renderer.stop_ids[0] not in eos_ids:
        warnings.append(
            "the base model does not look instruction-tuned, so LoRA may fail to teach it the "
            "end-of-turn token; prefer its -it or -Instruct version"
        )
    default_targets = get_default_target_modules(model.config)
    unsupported = {
        name.rpartition(".")[2]
        for name in model.base_model.targeted_module_names
        if not re.match(default_targets, name)
    }
    if unsupported:
        warnings.append(
            f"lora_target_modules includes {', '.join(sorted(unsupported))}, and vLLM may reject "
            "an adapter on modules other than the decoder's projections"
        )
    return warnings


def _describe_setup(recipe: Recipe, config: SFTConfig) -> str:
    dtype = str(resolve_dtype(recipe.dtype, config.device)).removeprefix("torch.")
    quantization = ["4-bit base"] if recipe.load_in_4bit else []
    quantization += ["int8 base"] * uses_int8(recipe, config)
    processes = [f"{config.world_size} processes"] if config.world_size > 1 else []
    return ", ".join([config.device.type, dtype, *quantization, *processes])


def _describe_validation_loss(trainer: Any) -> str:
    state = trainer.state
    best_step = state.best_global_step if state.best_model_checkpoint else None
    step = best_step if best_step and trainer.args.load_best_model_at_end else state.global_step
    losses = {log["step"]: log["eval_loss"] for log in state.log_history if "eval_loss" in log}
    loss = losses[step] if step in losses else trainer.evaluate()["eval_loss"]
    detail = f", at step {step} of {state.global_step} (the best checkpoint, saved as the adapter)"
    return f"Validation loss: {loss:.3f}{detail if step < state.global_step else ''}"
