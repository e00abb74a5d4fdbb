"""Prefix-tree attention on CUDA, as one FlexAttention kernel compiled once for all row lengths."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.attention.flex_attention import BlockMask, flex_attention
from torch.utils._triton import has_triton

from tooltune.model.attention.packed import AttentionOptions
from tooltune.model.prefix_tree import PrefixTree

_BLOCK_SIZE = 128
_LENGTH_BUCKETS_PER_DOUBLING = 16
_NO_WINDOW = 2**30
_MIN_HEAD_DIM = 16
# torch's tiles for head_dim > 128 need more shared memory than consumer GPUs have.
_MIN_SHARED_MEMORY_BYTES = 160 * 1024
_SMALL_TILE_OPTIONS = {
    **{f"BLOCK_{axis}": 32 for axis in ("M", "N", "M1", "N1", "M2", "N2")},
    "num_stages": 1,
}


def is_flex_attention_supported(device: torch.device, head_dim: int) -> bool:
    """Return whether the FlexAttention kernel can run on `device` with heads of `head_dim`."""
    return (
        device.type == "cuda"
        and torch.cuda.get_device_capability(device) >= (8, 0)
        and head_dim >= _MIN_HEAD_DIM
        and has_triton()
    )


def pack_and_pad_tree(tree: PrefixTree, device: torch.device) -> torch.Tensor:
    """Return the tokens, positions and ends of `tree` as one `[3, length]` tensor on `device`.

    The length is rounded up to one of a few buckets, because each needs its own CUDA graph.
    """
    size = len(tree.tokens)
    step = max(_BLOCK_SIZE, 2 ** (size.bit_length() - 1) // _LENGTH_BUCKETS_PER_DOUBLING)
    # The compiler would specialize on a row of a single block.
    length = max(size + -size % step, 2 * _BLOCK_SIZE)
    row = np.pad([tree.tokens, tree.positions, tree.ends], [(0, 0), (0, length - size)], "edge")
    # A padding token attends only to itself.
    row[2, size:] = np.arange(size, length) + 1
    return torch.from_numpy(row).to(device)


class FlexTreeAttention:
    """An `AttentionBackend` for the `positions` and `ends` from `pack_and_pad_tree`.

    It never synchronizes with the device, so it can be captured in a CUDA graph.
    """

    def __init__(self, positions: torch.Tensor, ends: torch.Tensor) -> None:
        self._positions, self._ends = positions.int(), ends.int()
        self._masks: dict[int, list[torch.Tensor]] = {}

    def attend(
        self,
        layer: int,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        options: AttentionOptions,
    ) -> torch.Tensor:
        """See `AttentionBackend.attend`."""
        window = options.window or _NO_WINDOW
        if window not in self._masks:
            self._masks[window] = self._build_mask_tensors(window)
        # The backward kernel parallelizes over key heads, and Gemma 3 has as few as one. Repeating
        # them per query head keeps the GPU fully occupied on the long prefix.
        states = [
            state.transpose(0, 1).repeat_interleave(len(query) // len(state), dim=1)
            for state in (query, key, value)
        ]
        for state in states:
            torch._dynamo.maybe_mark_dynamic(state, 0)
        attend = _get_compiled_attention()
        return attend(states, self._masks[window], options.scale, _get_kernel_options(query))

    def _build_mask_tensors(self, window: int) -> list[torch.Tensor]:
        """Build the mask for `_attend`. The window is data, so that all layers share one kernel."""
        starts = torch.arange(0, len(self._ends), _BLOCK_SIZE, device=self._ends.device)
        min_end, max_end = self._ends.view(-1, _BLOCK_SIZE).aminmax(dim=1)
        min_position, max_position = self._positions.view(-1, _BLOCK_SIZE).aminmax(dim=1)
        # [query block, key block]: whether any pair may be visible, and whether all pairs are.
        queries = starts[:, None]
        nonempty = (starts <= queries) & (queries < max_end)
        nonempty &= min_position[:, None] - max_position < window
        full = (starts < queries) & (queries + _BLOCK_SIZE <= min_end)
        full &= max_position[:, None] - min_position < window
        partial = nonempty & ~full
        tables = []
        for blocks in (partial, full, partial.T, full.T):
            flags = blocks.int().contiguous()[None, None]
            tables += [flags.sum(-1).int(), flags.argsort(descending=True, stable=True).int()]
        per_token = [self._ends, self._positions, self._positions + window]
        for tensor in per_token:
            torch._dynamo.maybe_mark_dynamic(tensor, 0)
        for table in tables:
            torch._dynamo.maybe_mark_dynamic(table, list(range(2, table.dim())))
        return per_token + tables


def _get_kernel_options(query: torch.Tensor) -> dict[str, int] | None:
    if not query.is_cuda or query.shape[-1] <= 128:
        return None
    memory = torch.cuda.get_device_properties(query.device).shared_memory_per_multiprocessor
    return None if memory >= _MIN_SHARED_MEMORY_BYTES else _SMALL_TILE_OPTIONS


def _attend(
    states: Sequence[torch.Tensor], mask_tensors: Any, scale: float, kernel_options: Any
) -> torch.Tensor:
    ends, positions, window_ends, *tables = mask_tensors

    def is_visible(_batch: Any, _head: Any, query: Any, key: Any) -> Any:
        return (key <= query) & (query < ends[key]) & (positions[query] < window_ends[key])

    query, key, value = (state.transpose(0, 1)[None] for state in states)
    layout: Any = ((query.shape[2], key.shape[2]), *tables, (_BLOCK_SIZE, _BLOCK_SIZE), is_visible)
    output: Any = flex_attention(
        query, key, value, block_mask=BlockMask(*layout), scale=scale, kernel_options=kernel_options
    )
    token_major_output: torch.Tensor = output.squeeze(0).transpose(0, 1)
    return token_major_output


@functools.cache
def _get_compiled_attention() -> Callable[..., torch.Tensor]:
    return torch.compile(_attend)
