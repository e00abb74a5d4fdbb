"""Translating a recipe into TRL's training arguments (`SFTConfig` or `DPOConfig`)."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from trl import SFTConfig

from tooltune.errors import InputError
from tooltune.model.hardware import get_default_device, resolve_dtype
from tooltune.runs.recipe import Recipe, TrainerOptions
from tooltune.train.patches import disable_data_parallel

# The other ranks wait while rank 0 downloads the model and generates the data.
_DDP_TIMEOUT_SECONDS = 4 * 3600


def build_sft_config(recipe: Recipe, output_dir: Path, **overrides: Any) -> SFTConfig:
    """Build the `SFTConfig` for `recipe`. Arguments and errors are those of `build_trl_config`.

    Unless the recipe sets an evaluation or save strategy, every checkpoint is evaluated, and the
    one with the lowest validation loss becomes the adapter.
    """
    # The dataset is already tokenized.
    overrides["dataset_kwargs"] = {"skip_prepare_dataset": True}
    options = recipe.get_trainer_options()
    if not {"eval_strategy", "eval_steps", "save_strategy"} & options.keys():
        defaults = {
            "eval_strategy": "steps",
            "eval_steps": recipe.save_steps,
            "load_best_model_at_end": options.get("load_best_model_at_end", True),
        }
        overrides = defaults | overrides
    return build_trl_config(SFTConfig, recipe, output_dir, **overrides)


def build_trl_config(config_class: Any, recipe: Recipe, output_dir: Path, **overrides: Any) -> Any:
    """Build a TRL config. Under a launcher, this also initializes the process group.

    Args:
        config_class: `SFTConfig` or `DPOConfig`.
        recipe: Supplies the trainer options. Those that `config_class` lacks are skipped.
        output_dir: The directory for checkpoints.
        **overrides: Options that take precedence over the recipe.

    Returns:
        An instance of `config_class`.

    Raises:
        InputError: TRL rejects an option.
    """
    device = get_training_device(recipe)
    field_names = {field.name for field in dataclasses.fields(config_class)}
    options = {
        "use_cpu": device.type == "cpu",
        "dataloader_pin_memory": device.type == "cuda",
        "report_to": "none",
        "disable_tqdm": True,
        "logging_nan_inf_filter": False,
        "pad_to_multiple_of": None,
        "ddp_find_unused_parameters": False,
        "ddp_timeout": _DDP_TIMEOUT_SECONDS,
        **{
            key: value
            for key, value in recipe.get_trainer_options().items()
            if key in field_names or key in TrainerOptions.model_fields
        },
        "output_dir": str(output_dir),
        "bf16": resolve_dtype(recipe.dtype, device) == torch.bfloat16,
        # A row that is too long is an error, and is never truncated.
        "max_length": None,
        **overrides,
    }
    # `configure_gradient_checkpointing` resolves "auto" once the rows are known.
    use_checkpointing = options.pop("gradient_checkpointing") is True
    options[get_checkpointing_option_name(config_class)] = use_checkpointing
    with translate_config_errors():
        config = config_class(**options)
    disable_data_parallel(config)
    # An accelerate config may request fp16, in which Gemma 3 overflows.
    config.mixed_precision = "bf16" if config.bf16 else "no"
    return config


def get_training_device(recipe: Recipe) -> torch.device:
    """Return the CPU if `recipe` sets `use_cpu`, and otherwise the default device."""
    return (
        torch.device("cpu") if recipe.get_trainer_options().get("use_cpu") else get_default_device()
    )


def get_checkpointing_option_name(config: Any) -> str:
    """Return the name of the gradient checkpointing field of `config`, a config or its class.

    It is `activation_checkpointing` from transformers 5.23 on.
    """
    names = {field.name for field in dataclasses.fields(config)}
    is_renamed = "activation_checkpointing" in names
    return "activation_checkpointing" if is_renamed else "gradient_checkpointing"


@contextmanager
def translate_config_errors() -> Iterator[None]:
    """Convert the errors that TRL and PEFT raise for invalid options into `InputError`."""
    try:
        yield
    except (ValueError, TypeError, ImportError, RuntimeError) as error:
        # A logger named in `report_to` raises this RuntimeError when its package is missing.
        if isinstance(error, RuntimeError) and "Callback requires" not in str(error):
            raise
        raise InputError(f"TRL or PEFT rejected the recipe's options: {error}") from None
