"""Merging a run's LoRA adapter into its base model, and saving the result for transformers."""

import shutil
from pathlib import Path
from typing import Any

import torch
from peft import PeftConfig, PeftModel
from peft.tuners.tuners_utils import check_target_module_exists
from safetensors import SafetensorError
from transformers import GenerationConfig

from tooltune.errors import InputError, StageError
from tooltune.model.hardware import get_total_memory
from tooltune.model.hub import fetch_model_files
from tooltune.model.loading import load_base_model, load_config
from tooltune.model.memory import MemoryEstimate
from tooltune.model.vocabulary import trim_tokenizer
from tooltune.runs.run_directory import TEMPLATE_FILE
from tooltune.runs.trained import TrainedRun
from tooltune.storage.json_io import read_json, write_json
from tooltune.terminal import log_info

# Other tools require files that transformers does not, such as `tokenizer.model`.
_BASE_FILE_PATTERNS = (
    "tokenizer*",
    "*tokens*.json",
    "vocab.json",
    "merges.txt",
    "*processor_config.json",
)
_ADAPTER_FILES = ("tokenizer.json", "tokenizer_config.json", TEMPLATE_FILE)


def load_unquantized_config(run: TrainedRun) -> Any:
    """Return the transformers config of the base model of `run`.

    Raises:
        InputError: The base model is stored quantized.
    """
    name = run.recipe.model_name_or_path
    config = load_config(name, run.recipe.model_revision)
    if getattr(config, "quantization_config", None):
        raise InputError(
            f"model {name!r} has quantized weights, so rounding would discard the merged adapter "
            f"update; set `model` to the unquantized 16-bit model in {run.directory.recipe_file}"
        )
    return config


def select_merge_dtype(run: TrainedRun, config: Any) -> torch.dtype:
    """Return the dtype in the base's `config`, or float32 if the recipe of `run` sets that.

    A QLoRA adapter is also merged into these unquantized weights.

    Raises:
        InputError: The weights do not fit in the machine's memory.
    """
    stored_dtype: torch.dtype = config.dtype or torch.bfloat16
    dtype = torch.float32 if run.recipe.dtype == "float32" else stored_dtype
    required_bytes = MemoryEstimate.from_config(config, dtype, False).weight_bytes
    total_bytes = get_total_memory(torch.device("cpu"))
    if required_bytes > total_bytes:
        raise InputError(
            f"merging needs {required_bytes / 1e9:.0f} GB of memory, and this machine has "
            f"{total_bytes / 1e9:.0f}; copy the run directory to a larger one"
        )
    return dtype


def merge_adapter(run: TrainedRun, dtype: torch.dtype) -> Any:
    """Return the base model of `run` in `dtype`, with the adapter merged into its weights.

    It is loaded on the CPU, because the GPU of a QLoRA run may not fit the 16-bit weights.

    Raises:
        InputError: The adapter does not match the base model, or has non-finite weights.
    """
    recipe, adapter = run.recipe, run.directory.adapter
    base = load_base_model(recipe.model_name_or_path, recipe.model_revision, dtype)
    _untie_adapted_embeddings(base, PeftConfig.from_pretrained(adapter))
    try:
        peft_model = PeftModel.from_pretrained(base, adapter, torch_device="cpu")
        return peft_model.merge_and_unload(safe_merge=True)
    except (RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"{adapter}: cannot be merged into its base model: {reason}") from None


def _untie_adapted_embeddings(model: Any, lora_config: Any) -> None:
    """With tied embeddings, merging into the embedding or the LM head would change both."""
    embedding, lm_head = model.get_input_embeddings(), model.get_output_embeddings()
    if any(
        module in (embedding, lm_head) and check_target_module_exists(lora_config, name)
        for name, module in model.named_modules()
    ):
        lm_head.weight = torch.nn.Parameter(lm_head.weight.detach().clone())
        model.config.tie_word_embeddings = False
        model.config.get_text_config().tie_word_embeddings = False


def save_merged_model(model: Any, run: TrainedRun, directory: Path) -> None:
    """Write the merged `model`, with the tokenizer and chat template of `run`, to `directory`.

    Raises:
        StageError: The weights could not be written.
    """
    stop_ids = list(run.renderer.stop_ids)
    # The base's generation config may enable sampling or a repetition penalty, which harm calls.
    model.generation_config = GenerationConfig(eos_token_id=stop_ids, pad_token_id=stop_ids[0])
    try:
        model.save_pretrained(directory)
    except SafetensorError as error:
        raise StageError(f"{directory}: the weights could not be written: {error}") from None
    copy_base_files(run, _BASE_FILE_PATTERNS, directory)
    vocab_size = model.config.get_text_config().vocab_size
    # The base's files may name a token that the adapter's tokenizer no longer has.
    trim_tokenizer(directory, vocab_size)
    for name in _ADAPTER_FILES:
        shutil.copyfile(run.directory.adapter / name, directory / name)
    trim_tokenizer(directory, vocab_size)
    # This file would override the adapter's tokenizer, whose EOS is the end-of-turn token.
    if (legacy_file := directory / "special_tokens_map.json").exists():
        write_json(
            legacy_file, read_json(legacy_file) | {"eos_token": run.renderer.family.stop_tokens[0]}
        )


def copy_base_files(run: TrainedRun, patterns: tuple[str, ...], directory: Path) -> None:
    """Copy the files of `run`'s base model that match the glob `patterns` to `directory`.

    If they cannot be downloaded, a warning is logged and only cached files are copied.
    """
    name, revision = run.recipe.model_name_or_path, run.recipe.model_revision
    try:
        # Training does not download these files.
        base = fetch_model_files(name, revision, extra_patterns=patterns).directory
    except InputError as error:
        log_info(f"The export may lack the base model's {', '.join(patterns)}: {error}")
        base = fetch_model_files(name, revision).directory
    for pattern in patterns:
        for path in filter(Path.is_file, base.glob(pattern)):
            shutil.copyfile(path, directory / path.name)
