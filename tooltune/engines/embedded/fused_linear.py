"""Fusing linear layers with the same input (QKV, gate and up) into one matmul, with their LoRA."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Semaphore

import torch

from tooltune.model.int8_linear import CHUNK_ELEMENTS, Int8Linear

# Packing takes most of the loading time and uses one core, so several weights are packed at once.
# The semaphore bounds the fp32 copies that wait for it.
_PACKING_THREAD_COUNT = 4
_PACKING_POOL = ThreadPoolExecutor(_PACKING_THREAD_COUNT, "tooltune-packing")
_PACKING_SLOTS = Semaphore(_PACKING_THREAD_COUNT)


@dataclass(frozen=True)
class LinearWeights:
    """A linear layer's tensors. `lora` is A as `[rank, input]` and scaled B as `[output, rank]`."""

    weight: torch.Tensor
    bias: torch.Tensor | None
    lora: tuple[torch.Tensor, torch.Tensor] | None


class FusedLinear:
    """Computes the concatenated outputs of several linear layers, for inference.

    The base and tuned models share one copy of the weights. In floating point the adapter is not
    merged, so that its update is not lost to rounding. In int8 it is merged before quantization,
    whose error is the same either way, and the base model subtracts it.

    Args:
        layers: Linear layers with the same input, each with or without LoRA.
        dtype: The dtype of the activations, or int8 for `Int8Linear` with fp32 activations.
        device: The device to compute on.
    """

    def __init__(
        self, layers: Sequence[LinearWeights], dtype: torch.dtype, device: torch.device
    ) -> None:
        self._is_merged = dtype == torch.int8
        dtype = get_activation_dtype(dtype)
        self._lora: tuple[torch.Tensor, torch.Tensor] | None = None
        if any(layer.lora for layer in layers):
            downs, ups = zip(*map(_get_lora_factors, layers), strict=True)
            self._lora = (
                torch.cat(downs).T.to(device, dtype).contiguous(),
                torch.block_diag(*(up.T for up in ups)).to(device, dtype),
            )
        biases = [layer.bias.to(device, dtype) for layer in layers if layer.bias is not None]
        bias = torch.cat(biases) if biases else None
        weights = [layer.weight for layer in layers]
        weight = torch.cat(weights) if len(weights) > 1 else weights[0]
        self._multiply = (
            Int8Linear(weight, bias, self._lora)
            if self._is_merged
            else _build_matmul(weight.to(device), bias, dtype)
        )

    def __call__(self, inputs: torch.Tensor, tuned: bool) -> torch.Tensor:
        """Map `inputs` from `[token, input]` to `[token, output]`, with LoRA if `tuned` is set."""
        output = self._multiply(inputs)
        if self._lora and tuned != self._is_merged:
            down, up = self._lora
            output.addmm_(inputs.mm(down), up, alpha=1 if tuned else -1)
        return output


def get_activation_dtype(dtype: torch.dtype) -> torch.dtype:
    """Return the dtype of the activations and the KV cache, for weights in `dtype`."""
    return torch.float32 if dtype == torch.int8 else dtype


def _get_lora_factors(layer: LinearWeights) -> tuple[torch.Tensor, torch.Tensor]:
    output_size, input_size = layer.weight.shape
    return layer.lora or (torch.empty(0, input_size), torch.empty(output_size, 0))


def _build_matmul(
    weight: torch.Tensor, bias: torch.Tensor | None, dtype: torch.dtype
) -> Callable[[torch.Tensor], torch.Tensor]:
    weight = weight.to(dtype)
    if _can_store_in_fp16(weight):
        _PACKING_SLOTS.acquire()
        packed = _PACKING_POOL.submit(torch.ops.quantized.linear_prepack_fp16, weight, bias)
        packed.add_done_callback(lambda _: _PACKING_SLOTS.release())
        multiply = torch.ops.quantized.linear_dynamic_fp16.default
        return lambda inputs: multiply(inputs, packed.result())
    return lambda inputs: torch.nn.functional.linear(inputs, weight, bias)


def _can_store_in_fp16(weight: torch.Tensor) -> bool:
    """Return whether FBGEMM can store these fp32 weights in fp16 within fp32's rounding error.

    Weights published in 16 bits qualify. FBGEMM still computes in fp32 but reads half as much
    memory, and a decode step of a few tokens is bound by memory bandwidth.
    """
    if not (weight.is_cpu and weight.dtype == torch.float32):
        return False
    # On ARM Linux, torch 2.11 also reports its engine as "x86".
    has_avx = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not has_avx or torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return False
    # Temporaries of the whole size would cost more in page faults than in arithmetic.
    chunks = weight.flatten().split(CHUNK_ELEMENTS)
    error = torch.stack([chunk.half().float().sub_(chunk).norm() for chunk in chunks]).norm()
    return bool(error <= torch.finfo(torch.float32).eps * weight.norm())
