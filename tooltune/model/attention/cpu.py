"""Prefix-tree attention on a CPU, as partial attentions merged by log-sum-exp (cascade attention).

Every token attends to the trunk, the prefix that all rows share, so the trunk needs no mask and no
copy of its keys. Only the branches run in masked blocks. Memory therefore grows with the number of
tokens, not with tokens times prefix length. A layer whose sliding window is shorter than the rows
uses masked blocks only.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from tooltune.model.attention.packed import AttentionOptions, iter_attention_blocks
from tooltune.model.prefix_tree import PrefixTree

# The kernels behind `scaled_dot_product_attention`, which does not return the log-sum-exp.
_FLASH_FORWARD = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default
_FLASH_BACKWARD = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward.default
# Separate kernel calls for a shorter trunk cost more than its columns in the masked blocks.
_MIN_TRUNK_LENGTH = 32


@dataclass(frozen=True)
class _Partition:
    """A range of queries and a subset of their keys, computed by one kernel call."""

    queries: slice
    keys: slice | torch.Tensor
    mask: torch.Tensor | None = None
    causal: bool = False

    def select_queries(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._cast(tensor[:, :, self.queries])

    def select_inputs(
        self, query: torch.Tensor, *key_and_value: torch.Tensor
    ) -> list[torch.Tensor]:
        # The backward kernel runs one thread per key head, so each query head gets its own view.
        selected = (self._cast(state[:, None, self.keys]) for state in key_and_value)
        expanded = (state.expand(-1, query.shape[1], -1, -1) for state in selected)
        return [self.select_queries(query), *expanded]

    def _cast(self, tensor: torch.Tensor) -> torch.Tensor:
        # Masked blocks are small, and at that size the bf16 kernels are slower than fp32.
        return tensor if self.mask is None else tensor.float()


@dataclass
class CPUTreeAttention:
    """An `AttentionBackend` for `tree` on a CPU. It does not support attention dropout."""

    tree: PrefixTree
    _partitions: dict[int | None, list[_Partition]] = field(default_factory=dict)

    def attend(
        self,
        layer: int,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        options: AttentionOptions,
    ) -> torch.Tensor:
        """See `AttentionBackend.attend`."""
        window = options.window
        if window is not None and self.tree.positions.max() < window:
            window = None
        if window not in self._partitions:
            self._partitions[window] = list(self._iter_partitions(window))
        grouped_query = query.unflatten(0, (len(key), -1))
        output: torch.Tensor = _PartitionedAttention.apply(
            grouped_query, key, value, self._partitions[window], options.scale
        )
        return output.flatten(0, 1).transpose(0, 1)

    def _iter_partitions(self, window: int | None) -> Iterator[_Partition]:
        size, cpu = len(self.tree.tokens), torch.device("cpu")
        # The last token of a single row counts as a branch, so that no partition is empty.
        trunk_length = 0 if window else int(np.argmin([*(self.tree.ends[:-1] == size), False]))
        if trunk_length < _MIN_TRUNK_LENGTH:
            trunk_length = 0
        else:
            yield _Partition(slice(trunk_length), slice(trunk_length), causal=True)
            yield _Partition(slice(trunk_length, size), slice(trunk_length))
        start = trunk_length
        for block in iter_attention_blocks(self.tree, cpu, trunk_length):
            keys, mask = block.build_mask(window, cpu)
            yield _Partition(slice(start, start + len(mask)), keys, mask)
            start += len(mask)


class _PartitionedAttention(torch.autograd.Function):
    """Queries are `[kv_head, group, token, head_dim]`; keys and values lack the group axis."""

    @staticmethod
    def forward(
        ctx: Any,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        partitions: Sequence[_Partition],
        scale: float,
    ) -> torch.Tensor:
        output = torch.zeros_like(query, dtype=torch.float32)
        logsumexp = output.new_full(query.shape[:-1], -torch.inf)
        for partition in partitions:
            partial_output, partial_logsumexp = _FLASH_FORWARD(
                *partition.select_inputs(query, key, value),
                0,
                partition.causal,
                attn_mask=partition.mask,
                scale=scale,
            )
            merged_logsumexp = logsumexp[:, :, partition.queries]
            torch.logaddexp(merged_logsumexp, partial_logsumexp, out=merged_logsumexp)
            weight = (partial_logsumexp - merged_logsumexp).exp_()[..., None]
            output[:, :, partition.queries].lerp_(partial_output.float(), weight)
        output = output.to(query.dtype)
        ctx.save_for_backward(query, key, value, output, logsumexp)
        ctx.partitions, ctx.scale = partitions, scale
        return output

    @staticmethod
    def backward(ctx: Any, grad_output: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        # Given the merged output and log-sum-exp, the kernel returns a partition's contribution.
        *inputs, output, logsumexp = ctx.saved_tensors
        grad_query, *grad_kv = (torch.zeros_like(state, dtype=torch.float32) for state in inputs)
        for partition in ctx.partitions:
            partial_grad_query, *partial_grad_kv = _FLASH_BACKWARD(
                partition.select_queries(grad_output),
                *partition.select_inputs(*inputs),
                partition.select_queries(output),
                logsumexp[:, :, partition.queries],
                0,
                partition.causal,
                attn_mask=partition.mask,
                scale=ctx.scale,
            )
            grad_query[:, :, partition.queries] += partial_grad_query
            for grad, partial_grad in zip(grad_kv, partial_grad_kv, strict=True):
                grad[:, partition.keys] += partial_grad.sum(1, dtype=torch.float32)
        return grad_query, *grad_kv, None, None
