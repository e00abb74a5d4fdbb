"""The attention backend interface for packed rows, and block-sparse attention on SDPA.

A packed row holds several sequences, or a prefix tree of them. `enable_packed_attention` selects
an attention function, registered with transformers' `AttentionInterface`, that delegates to the
backend passed to `compute_hidden_states`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch

from tooltune.model.prefix_tree import IndexArray, PrefixTree

_ATTENTION_IMPLEMENTATION = "tooltune_packed"
# Small blocks waste less work on masked pairs; large ones launch fewer kernels.
_CPU_BLOCK_SIZE, _ACCELERATOR_BLOCK_SIZE = 64, 1024
# A soft cap, attention sinks and an additive bias on the attention logits.
_UNSUPPORTED_OPTIONS = ("softcap", "s_aux", "position_bias")


@dataclass(frozen=True)
class AttentionOptions:
    """One layer's softmax scale, sliding window (None for full attention) and dropout rate."""

    scale: float
    window: int | None
    dropout: float = 0.0


class AttentionBackend(Protocol):
    """Computes attention for one forward pass, and determines which keys each query sees."""

    def attend(
        self,
        layer: int,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        options: AttentionOptions,
    ) -> torch.Tensor:
        """Compute one layer's attention.

        Args:
            layer: The layer's index.
            query: `[head, token, head_dim]`.
            key: `[kv_head, token, head_dim]`.
            value: `[kv_head, token, head_dim]`.
            options: The layer's settings.

        Returns:
            The output, `[token, head, head_dim]`.
        """


@dataclass(frozen=True)
class AttentionBlock:
    """A range of consecutive queries, with the keys that at least one of them attends to.

    Attributes:
        keys: The indices of those keys in the packed row.
        distances: `[query, key]`: the query's position minus the key's, or -1 if it is masked.
    """

    keys: IndexArray
    distances: IndexArray

    def build_mask(
        self, window: int | None, device: torch.device
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the keys within `window` of any query and their additive mask, on `device`."""
        visible = self.distances >= 0
        if window is not None:
            visible &= self.distances < window
        needed = visible.any(axis=0)
        mask = np.where(visible[:, needed], np.float32(0), np.float32("-inf"))
        return torch.from_numpy(self.keys[needed]).to(device), torch.from_numpy(mask).to(device)


def iter_attention_blocks(
    tree: PrefixTree, device: torch.device, first_node: int = 0
) -> Iterator[AttentionBlock]:
    """Yield the blocks in which each node attends to itself and its ancestors.

    Args:
        tree: The packed sequences.
        device: Determines the block size.
        first_node: Earlier nodes are omitted, both as queries and as keys.
    """
    size = _CPU_BLOCK_SIZE if device.type == "cpu" else _ACCELERATOR_BLOCK_SIZE
    for start in range(first_node, len(tree.tokens), size):
        queries = np.arange(start, min(start + size, len(tree.tokens)))
        ancestors = first_node + np.flatnonzero(tree.ends[first_node:start] > start)
        keys = np.concatenate([ancestors, queries])
        visible = (keys <= queries[:, None]) & (queries[:, None] < tree.ends[keys])
        distances = tree.positions[queries][:, None] - tree.positions[keys]
        yield AttentionBlock(keys, np.where(visible, distances, -1))


@dataclass
class BlockSparseAttention:
    """An `AttentionBackend` for any device, with one SDPA call for each of `blocks`.

    A block gathers only the keys that it attends to, so the cost grows with the number of visible
    pairs and not with the square of the row length.
    """

    blocks: Sequence[AttentionBlock]
    _masks: dict[object, list[tuple[torch.Tensor, torch.Tensor]]] = field(default_factory=dict)

    def attend(
        self,
        layer: int,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        options: AttentionOptions,
    ) -> torch.Tensor:
        """See `AttentionBackend.attend`."""
        head_count, _, head_dim = query.shape
        masks = self._get_masks(options.window, head_count // len(key), query)
        queries = query.split([len(block.distances) for block in self.blocks], dim=1)
        outputs = []
        for block_query, (keys, mask) in zip(queries, masks, strict=True):
            # Grouped-query attention: the heads of a group are concatenated along the token axis,
            # so that their keys are not copied per head.
            output = torch.nn.functional.scaled_dot_product_attention(
                block_query.reshape(1, len(key), -1, head_dim),
                key.index_select(1, keys)[None],
                value.index_select(1, keys)[None],
                attn_mask=mask,
                dropout_p=options.dropout,
                scale=options.scale,
            )
            outputs.append(output.reshape(head_count, -1, head_dim).transpose(0, 1))
        return torch.cat(outputs)

    def _get_masks(
        self, window: int | None, group_size: int, query: torch.Tensor
    ) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Return each block's keys and additive mask, cached for all layers with this window."""
        # A large model's layers may be on several devices.
        cache_key = window, query.device
        if cache_key not in self._masks:
            masks = (block.build_mask(window, query.device) for block in self.blocks)
            self._masks[cache_key] = [
                (keys, mask.to(query).repeat(group_size, 1)) for keys, mask in masks
            ]
        return self._masks[cache_key]


def _packed_attention_forward(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    attention_backend: AttentionBackend | None = None,
    **kwargs: Any,
) -> Any:
    if attention_backend is None:
        from transformers.integrations.sdpa_attention import sdpa_attention_forward

        return sdpa_attention_forward(module, query, key, value, attention_mask, **kwargs)
    for option in _UNSUPPORTED_OPTIONS:
        if kwargs.get(option) is not None:
            raise ValueError(f"packed attention does not support the option {option}")
    # The backward pass of `squeeze` is free, while that of indexing fills a new tensor.
    query, key, value = (state.squeeze(0).to(value.dtype) for state in (query, key, value))
    options = AttentionOptions(
        kwargs["scaling"], kwargs.get("sliding_window"), kwargs.get("dropout", 0.0)
    )
    return attention_backend.attend(module.layer_idx, query, key, value, options)[None], None


def enable_packed_attention(model: Any) -> None:
    """Prepare `model` for `compute_hidden_states`. Other calls to it use SDPA."""
    # Imported late, because the embedded engine uses this module without transformers.
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import sdpa_mask

    AttentionInterface.register(_ATTENTION_IMPLEMENTATION, _packed_attention_forward)
    AttentionMaskInterface.register(_ATTENTION_IMPLEMENTATION, sdpa_mask)
    model.set_attn_implementation(_ATTENTION_IMPLEMENTATION)


def compute_hidden_states(
    model: Any,
    tokens: IndexArray | torch.Tensor,
    positions: IndexArray | torch.Tensor,
    backend: AttentionBackend,
    **layer_options: Any,
) -> torch.Tensor:
    """Run the decoder over one packed row.

    Args:
        model: A causal LM, after `enable_packed_attention`.
        tokens: The row's token ids.
        positions: Each token's position within its own sequence.
        backend: Computes the attention.
        **layer_options: Passed to every layer.

    Returns:
        The last hidden states, `[token, hidden]`.
    """
    device = model.device
    output = model.get_decoder()(
        input_ids=torch.as_tensor(tokens, device=device)[None],
        position_ids=torch.as_tensor(positions, device=device)[None],
        # transformers passes any 4D mask through unread, instead of building a dense one.
        attention_mask=torch.empty((1, 1, 0, 0), device=device),
        use_cache=False,
        attention_backend=backend,
        **layer_options,
    )
    hidden_states: torch.Tensor = output.last_hidden_state.squeeze(0)
    return hidden_states
