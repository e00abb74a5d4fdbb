"""CUDA graph capture and replay of the decoder's forward and backward passes.

A prefix tree has so few tokens that kernel launch overhead exceeds the compute time.
`torch.cuda.make_graphed_callables` is not usable here: it overwrites gradients under gradient
accumulation, and cannot capture parameters that an earlier step's autograd graph still references.
"""

import gc
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from tooltune.train.patches import make_checkpointing_capturable

# Longer rows are compute-bound, and need the memory that the graphs would hold.
_MAX_GRAPHED_TOKENS = 12288

DecoderForward = Callable[[torch.Tensor], torch.Tensor]
"""Maps the result of `pack_and_pad_tree` to hidden states, `[token, hidden]`."""


class GraphedDecoder:
    """Runs `forward` as CUDA graphs, captured once per row length in one shared memory pool.

    Args:
        decoder: The module whose trainable parameters receive gradients.
        forward: Runs `decoder` without any host-device synchronization.
    """

    def __init__(self, decoder: Any, forward: DecoderForward) -> None:
        self._decoder, self._forward = decoder, forward
        self._weights = [weight for weight in decoder.parameters() if weight.requires_grad]
        self._stream = torch.cuda.Stream()
        self._captures: dict[int, _GraphCapture] = {}
        self._max_length = 0

    def __call__(self, row: torch.Tensor) -> torch.Tensor:
        """Return `forward(row)`. It runs eagerly if `row` is long or a backward pass is pending."""
        if any(capture.is_backward_pending() for capture in self._captures.values()):
            return self._forward(row)
        length = row.shape[-1]
        if length > self._max_length:
            # A longer row cannot reuse the memory blocks of shorter ones, so start a new pool.
            self._max_length, self._captures = length, {}
        if self._max_length > _MAX_GRAPHED_TOKENS:
            return self._forward(row)
        if length not in self._captures:
            self._captures[length] = self._capture_graphs(row)
        replay: Callable[..., torch.Tensor] = _GraphReplay.apply
        return replay(self._captures[length], row, *self._weights)

    def _capture_graphs(self, row: torch.Tensor) -> "_GraphCapture":
        make_checkpointing_capturable(self._decoder)
        with _use_detached_parameters(self._decoder) as weights:
            if self._captures:
                pool = self._captures[self._max_length].forward.pool()
            else:
                pool = None
                self._warm_up(row, weights)
            return _GraphCapture(self._forward, row, weights, pool, self._stream)

    def _warm_up(self, row: torch.Tensor, weights: list[torch.Tensor]) -> None:
        """Compile and autotune the kernels, which is not allowed during a capture."""
        # Neither is freeing the graphs of an earlier model.
        gc.collect()
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        with torch.cuda.stream(self._stream):
            output = self._forward(row)
            _compute_flat_gradients(output, weights, torch.zeros_like(output))


class _GraphCapture:
    """The forward and backward graphs for one row length, with their static buffers."""

    def __init__(
        self, forward: DecoderForward, row: torch.Tensor, weights: list[Any], pool: Any, stream: Any
    ) -> None:
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        self.row = row.clone()
        self.shapes = [weight.shape for weight in weights]
        self.pending: weakref.ref[Any] | None = None
        # "thread_local" lets other threads, such as a data loader's, keep calling CUDA.
        with torch.cuda.graph(self.forward, pool, stream, "thread_local"):
            output = forward(self.row)
        self.output, self.output_gradient = output.detach(), torch.empty_like(output)
        with torch.cuda.graph(self.backward, self.forward.pool(), stream, "thread_local"):
            self.gradients = _compute_flat_gradients(output, weights, self.output_gradient)

    def is_backward_pending(self) -> bool:
        return self.pending is not None and self.pending() is not None


class _GraphReplay(torch.autograd.Function):
    """Replays a capture. Results are cloned, since any later replay overwrites them."""

    @staticmethod
    def forward(
        ctx: Any, capture: _GraphCapture, row: torch.Tensor, *_weights: Any
    ) -> torch.Tensor:
        ctx.capture, capture.pending = capture, weakref.ref(ctx)
        capture.row.copy_(row)
        capture.forward.replay()
        return capture.output.clone()

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        capture = ctx.capture
        ctx.capture = capture.pending = None
        capture.output_gradient.copy_(gradient)
        capture.backward.replay()
        gradients = capture.gradients.clone().split([shape.numel() for shape in capture.shapes])
        return None, None, *map(torch.Tensor.view, gradients, capture.shapes)


def _compute_flat_gradients(
    output: torch.Tensor, weights: list[Any], output_gradient: torch.Tensor
) -> torch.Tensor:
    with torch.autocast("cuda", enabled=False):
        gradients = torch.autograd.grad(output, weights, output_gradient)
        return torch.cat([gradient.flatten() for gradient in gradients])


@contextmanager
def _use_detached_parameters(decoder: Any) -> Iterator[list[torch.Tensor]]:
    """Swap in new leaf parameters with the same storage, but no autograd tie to another stream."""
    originals = [
        (decoder.get_submodule(path.rpartition(".")[0]), path.rpartition(".")[2], weight)
        for path, weight in decoder.named_parameters()
        if weight.requires_grad
    ]
    for module, name, weight in originals:
        setattr(module, name, torch.nn.Parameter(weight.detach()))
    try:
        yield [getattr(module, name) for module, name, _ in originals]
    finally:
        for module, name, weight in originals:
            setattr(module, name, weight)
