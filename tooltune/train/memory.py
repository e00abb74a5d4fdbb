"""Memory planning for training: automatic gradient checkpointing and out-of-memory (OOM) errors.

Estimates come from the model's config and the token counts of the first batches. Only a lower
bound rejects a run, so an accepted run can still run out of memory. A run that offloads to the CPU
is never rejected.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import torch
from datasets import Dataset

from tooltune.errors import InputError, StageError
from tooltune.model.hardware import get_free_memory, get_total_memory, resolve_dtype
from tooltune.model.loading import load_config, require_bitsandbytes
from tooltune.model.memory import MemoryEstimate
from tooltune.model.prefix_tree import PrefixTree
from tooltune.runs.recipe import Recipe
from tooltune.terminal import log_info
from tooltune.train.config import get_checkpointing_option_name
from tooltune.train.forward_selection import check_fast_paths
from tooltune.train.int8_base import uses_int8
from tooltune.train.samplers import TokenBalancedBatchSampler

_MAX_SAMPLED_BATCHES = 32
# The remainder is headroom for longer batches, allocator fragmentation and estimation error.
_MAX_MEMORY_UTILIZATION = 0.7


def is_fsdp_launch() -> bool:
    """Return whether the launcher enabled FSDP. This is known before a trainer exists."""
    return _is_any_flag_set("ACCELERATE_USE_FSDP")


def check_weights_fit_memory(recipe: Recipe, config: Any) -> None:
    """Check, before downloading them, that the weights of `recipe` fit on `config.device`.

    Raises:
        InputError: They do not fit, or `load_in_4bit` lacks bitsandbytes or is used with FSDP.
    """
    if recipe.load_in_4bit:
        require_bitsandbytes()
        if is_fsdp_launch():
            raise InputError(
                "load_in_4bit is not supported with FSDP: launch with train/ddp.yaml, or unset "
                "load_in_4bit"
            )
    _check_memory(recipe, config, _estimate_memory(recipe, config), token_count=0)


def configure_gradient_checkpointing(recipe: Recipe, config: Any, dataset: Dataset) -> None:
    """Resolve `gradient_checkpointing: auto`, and check that the batches can fit in memory.

    Args:
        recipe: The run's settings.
        config: The training arguments, in which checkpointing is enabled if it is needed.
        dataset: The tokenized training rows or preference pairs.

    Raises:
        InputError: The lower bound on the memory use exceeds the device's memory.
    """
    estimate = _estimate_memory(recipe, config)
    token_count = _count_max_batch_tokens(recipe, config, dataset)
    expected_bytes = estimate.estimate_training_bytes(
        token_count, False, _get_shard_count(config), recipe.lora_r
    )
    # Each fp32 weight gets two int8 copies.
    expected_bytes += estimate.weight_bytes / 2 if uses_int8(recipe, config) else 0
    free_bytes = get_free_memory(config.device)
    if (
        recipe.gradient_checkpointing == "auto"
        and not _is_checkpointing_enabled(config)
        and expected_bytes > _MAX_MEMORY_UTILIZATION * free_bytes
    ):
        setattr(config, get_checkpointing_option_name(config), True)
        if config.process_index == 0:
            log_info(
                "Using gradient checkpointing: training would need an estimated "
                f"{_format_gb(expected_bytes)} without it, and {_format_gb(free_bytes)} is free"
            )
    _check_memory(recipe, config, estimate, token_count)


@contextmanager
def translate_oom_error(recipe: Recipe, config: Any) -> Iterator[None]:
    """Convert `torch.OutOfMemoryError` into a `StageError` that lists the options to change.

    Options that `recipe` and `config` already use are not suggested.
    """
    try:
        yield
    except torch.OutOfMemoryError:
        hints = _suggest_activation_savings(config) + _suggest_weight_savings(recipe, config)
        raise StageError(f"{config.device} ran out of memory. Try {'; or '.join(hints)}") from None


def _check_memory(recipe: Recipe, config: Any, estimate: MemoryEstimate, token_count: int) -> None:
    if config.activation_offloading or _is_any_flag_set(
        "FSDP_OFFLOAD_PARAMS", "ACCELERATE_USE_DEEPSPEED"
    ):
        return
    min_bytes = estimate.estimate_min_training_bytes(
        token_count, _is_checkpointing_enabled(config), _get_shard_count(config)
    )
    total_bytes = get_total_memory(config.device)
    if min_bytes > total_bytes:
        usage = f"batches of {token_count} tokens" if token_count else "its weights alone"
        hints = _suggest_activation_savings(config) if token_count else []
        hints += _suggest_weight_savings(recipe, config)
        raise InputError(
            f"{recipe.model_name_or_path} needs at least {_format_gb(min_bytes)} for {usage}, and "
            f"{config.device} has {_format_gb(total_bytes)}. Try {'; or '.join(hints)}"
        )


def _suggest_activation_savings(config: Any) -> list[str]:
    hints = [] if _is_checkpointing_enabled(config) else ["--gradient_checkpointing true"]
    if (batch_size := config.per_device_train_batch_size) > 1:
        hints.append(
            f"--per_device_train_batch_size {batch_size // 2} "
            f"--gradient_accumulation_steps {2 * config.gradient_accumulation_steps}"
        )
    return [*hints, "a shorter prompt, with --tools_per_row or --tool_listing names"]


def _suggest_weight_savings(recipe: Recipe, config: Any) -> list[str]:
    hints = [] if recipe.load_in_4bit or is_fsdp_launch() else ["--load_in_4bit true"]
    if config.device.type == "cuda" and not recipe.load_in_4bit:
        hints.append("more GPUs, with train/fsdp.yaml")
    return [*hints, "a smaller --model"]


def _count_max_batch_tokens(recipe: Recipe, config: Any, dataset: Dataset) -> int:
    """Return the most tokens that one of this rank's first batches runs through the decoder."""
    is_short_run = 0 < config.max_steps < _MAX_SAMPLED_BATCHES
    batch_count = config.max_steps if is_short_run else _MAX_SAMPLED_BATCHES
    model_config = load_config(recipe.model_name_or_path, recipe.model_revision)
    shared_prefix = recipe.shared_prefix and not check_fast_paths(model_config).prefix_tree
    batches = islice(TokenBalancedBatchSampler(dataset, config, shared_prefix), batch_count)
    max_tokens = 0
    for batch in filter(None, batches):
        columns = dataset.with_format("numpy")[batch]
        sequences = list(columns.get("input_ids", ())) or [
            [*prompt, *reply]
            for column in ("chosen_ids", "rejected_ids")
            for prompt, reply in zip(columns["prompt_ids"], columns[column], strict=True)
        ]
        if shared_prefix:
            token_count = len(PrefixTree.from_sequences(sequences).tokens)
        else:
            token_count = sum(map(len, sequences))
        max_tokens = max(max_tokens, token_count)
    return max_tokens


def _estimate_memory(recipe: Recipe, config: Any) -> MemoryEstimate:
    model_config = load_config(recipe.model_name_or_path, recipe.model_revision)
    dtype = resolve_dtype(recipe.dtype, config.device)
    return MemoryEstimate.from_config(model_config, dtype, recipe.load_in_4bit)


def _is_checkpointing_enabled(config: Any) -> bool:
    is_in_config = getattr(config, get_checkpointing_option_name(config))
    return is_in_config or _is_any_flag_set("FSDP_ACTIVATION_CHECKPOINTING")


def _get_shard_count(config: Any) -> int:
    return config.world_size if is_fsdp_launch() else 1


def _is_any_flag_set(*variables: str) -> bool:
    """Return whether the launcher set any of these environment variables to true."""
    return any(os.environ.get(variable, "").lower() == "true" for variable in variables)


def _format_gb(byte_count: float) -> str:
    return f"{byte_count / 1e9:.3g} GB"
