"""Loading a model into the fastest runner that is proven equal to transformers' forward pass.

1. `FusedModelRunner`, for the architectures that it implements, with plain LoRA.
2. `PackedModelRunner`, for other models whose only state is keys and values.
3. `StockModelRunner`, for any causal language model.

transformers takes seconds to import, so the fused runner's proof is cached on disk, and this
module imports transformers only when it has no proof or needs another runner.
"""

import hashlib
import math
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import torch
from huggingface_hub import constants as hub_constants
from pydantic import TypeAdapter, ValidationError

from tooltune.engines.embedded.decoder_spec import DecoderSpec, UnsupportedModelError
from tooltune.engines.embedded.decoder_weights import open_checkpoint, read_lora_factors
from tooltune.engines.embedded.equivalence import compute_probe
from tooltune.engines.embedded.fused_model_runner import FusedModelRunner
from tooltune.engines.embedded.kv_cache import can_fit_weights
from tooltune.engines.embedded.model_runner import ModelRunner
from tooltune.engines.embedded.stock_model_runner import StockModelRunner
from tooltune.errors import InputError
from tooltune.model.hardware import resolve_dtype
from tooltune.model.hub import fetch_model_files
from tooltune.model.int8_linear import has_int8_kernels
from tooltune.storage.atomic import write_text
from tooltune.storage.limits import read_text
from tooltune.terminal import log_info

_SPEC_ADAPTER = TypeAdapter(DecoderSpec)


@dataclass(frozen=True)
class LoadedModel:
    """A model's `runner`, its number of logits and its maximum number of positions."""

    runner: ModelRunner | StockModelRunner
    vocab_size: int
    context_length: int


def load_model(
    base_model: str,
    revision: str | None,
    dtype: str,
    load_in_4bit: bool,
    adapter_directory: Path | None,
    device: torch.device,
) -> LoadedModel:
    """Load a model on `device`, and log why if it cannot use the fused runner.

    See `EmbeddedEngine` for the arguments and errors.
    """
    if dtype == "int8" and not has_int8_kernels(device):
        raise InputError("dtype int8 requires that the model runs on an x86 CPU with AVX2")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    float_dtype = resolve_dtype("auto" if dtype == "int8" else dtype, device)
    try:
        if load_in_4bit:
            raise UnsupportedModelError("it is quantized to 4 bits")
        fused_dtype = torch.int8 if dtype == "int8" else float_dtype
        return _load_fused_model(base_model, revision, fused_dtype, adapter_directory, device)
    except UnsupportedModelError as error:
        notice = f"Not using the fused forward pass{' or int8' * (dtype == 'int8')}: {error}"

    from tooltune.engines.embedded.packed_model_runner import PackedModelRunner
    from tooltune.engines.embedded.transformers_model import load_transformers_model
    from tooltune.model.loading import read_context_length

    model = load_transformers_model(
        base_model, revision, float_dtype, load_in_4bit, adapter_directory, device
    )
    probe = compute_probe(model.get_module(tuned=False))
    runner: ModelRunner | StockModelRunner
    try:
        runner = PackedModelRunner(model, probe)
        log_info(f"{notice}. Running transformers' layers, with batching")
    except UnsupportedModelError as error:
        runner = StockModelRunner(model, probe)
        log_info(
            f"Not batching requests for {base_model}: {error}. Running transformers' stock forward "
            f"pass{'' if runner.max_cached_step else ' without a cache'}, in {float_dtype}"
        )
    config = model.get_module(tuned=True).config.get_text_config()
    return LoadedModel(runner, config.vocab_size, read_context_length(config))


def _load_fused_model(
    base_model: str,
    revision: str | None,
    dtype: torch.dtype,
    adapter_directory: Path | None,
    device: torch.device,
) -> LoadedModel:
    spec = _get_proven_spec(base_model, revision, device)
    # Embeddings stay on the CPU, and the LM head has the size of one table.
    parameter_count = sum(
        math.prod(shape)
        for name, shape in spec.tensor_shapes.items()
        if name != "embed_tokens_per_layer.weight"
    )
    if device.type == "cuda" and not can_fit_weights(parameter_count * dtype.itemsize, device):
        raise UnsupportedModelError("it does not fit on one GPU")
    directory = fetch_model_files(base_model, revision, weights=True).directory
    lora = read_lora_factors(adapter_directory, spec) if adapter_directory else {}
    runner = FusedModelRunner(spec, open_checkpoint(directory, spec), lora, dtype, device)
    return LoadedModel(runner, spec.vocab_size, spec.context_length)


def _get_proven_spec(base_model: str, revision: str | None, device: torch.device) -> DecoderSpec:
    """Return the result of `inspect_decoder`, cached under everything that it depends on."""
    config_text = read_text(fetch_model_files(base_model, revision).directory / "config.json")
    versions = [version(package) for package in ("tooltune", "torch", "transformers")]
    digest = hashlib.sha256(ascii((config_text, versions, device.type)).encode())
    for source_file in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source_file.read_bytes())
    cache_file = Path(hub_constants.HF_ASSETS_CACHE, "tooltune", f"{digest.hexdigest()}.json")
    with suppress(OSError, ValidationError):
        return _SPEC_ADAPTER.validate_json(cache_file.read_bytes())

    from tooltune.engines.embedded.decoder_inspection import inspect_decoder
    from tooltune.model.loading import load_config

    spec = inspect_decoder(load_config(base_model, revision), device)
    # With a read-only cache, the proof is repeated at each start.
    with suppress(OSError):
        write_text(cache_file, _SPEC_ADAPTER.dump_json(spec).decode())
    return spec
