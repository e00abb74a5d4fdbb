"""Running the frozen weights of a LoRA model in int8 on an x86 CPU, forward and backward.

Nearly all of a step is multiplication by frozen weights, which needs no weight gradient. The
adapter, the residual stream and the optimizer stay in fp32, and the saved adapter is an ordinary
one for the unquantized base.
"""

from typing import Any

import torch
from peft.tuners import lora

from tooltune.model.int8_linear import Int8Linear, has_int8_kernels
from tooltune.runs.recipe import Recipe


def uses_int8(recipe: Recipe, config: Any) -> bool:
    """Return whether `recipe` asks for int8, and the training arguments in `config` allow it."""
    is_plain_fp32 = not (config.bf16 or recipe.load_in_4bit) and config.world_size == 1
    return recipe.int8_training and is_plain_fp32 and has_int8_kernels(config.device)


def quantize_frozen_layers(model: Any) -> None:
    """Make the LM head and the layers under the adapter of the fp32 `model` compute in int8."""
    layers: list[Any] = [m.base_layer for m in model.modules() if isinstance(m, lora.Linear)]
    for layer in filter(_is_plain_linear, layers):
        layer.forward = Int8FrozenLinear(layer)
    if _is_plain_linear(head := model.get_output_embeddings()):
        # `losses` multiplies by the head's weights without calling the module.
        head.int8 = Int8FrozenLinear(head)


def _is_plain_linear(module: torch.nn.Module) -> bool:
    return type(module) is torch.nn.Linear and not module.weight.requires_grad


class Int8FrozenLinear:
    """The function of `layer`, which is differentiable with respect to its inputs only.

    Attributes:
        multiply: Maps `[token, input]` to `[token, output]`.
        multiply_transposed: Maps a gradient from `[token, output]` to `[token, input]`.
    """

    def __init__(self, layer: torch.nn.Linear) -> None:
        self.multiply = Int8Linear(layer.weight.detach(), layer.bias)
        self.multiply_transposed = Int8Linear(layer.weight.detach().T.contiguous(), None)

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        """Map `inputs` from `[..., input]` to `[..., output]`."""
        rows: torch.Tensor = _StraightThroughLinear.apply(inputs.flatten(0, -2), self)
        return rows if inputs.ndim == 2 else rows.unflatten(0, inputs.shape[:-1])


class _StraightThroughLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, layer: Int8FrozenLinear) -> torch.Tensor:
        ctx.layer = layer
        return layer.multiply(inputs)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return ctx.layer.multiply_transposed(gradient), None
