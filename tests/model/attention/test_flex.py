"""FlexAttention's block mask and padding, which can be checked without a GPU."""

import pytest
import torch

from tests.helpers.training import SLIDING_WINDOW, make_branching_sequences
from tooltune.model.attention import flex
from tooltune.model.attention.packed import AttentionOptions
from tooltune.model.prefix_tree import PrefixTree

CPU = torch.device("cpu")


def expand_block_table(counts, indices):
    """Return the `[token, token]` mask of the pairs that a table of blocks covers."""
    blocks = torch.zeros(indices.shape[2:], dtype=torch.bool)
    for row, (count, columns) in enumerate(zip(counts[0, 0], indices[0, 0], strict=True)):
        blocks[row, columns[:count]] = True
    return blocks.repeat_interleave(128, 0).repeat_interleave(128, 1)


@pytest.mark.parametrize("window", [None, 1, 128, 129, 255, 256, SLIDING_WINDOW])
@pytest.mark.parametrize("prefix_length", [0, 128, 255, 900])
def test_block_mask_exposes_exactly_the_ancestors_in_the_window(prefix_length, window, monkeypatch):
    tree = PrefixTree.from_sequences(make_branching_sequences(prefix_length))
    _, positions, ends = flex.pack_and_pad_tree(tree, CPU)
    expected = torch.eye(len(ends), dtype=torch.bool)
    for path in tree.paths:
        for position, node in enumerate(path):
            expected[node, path[: position + 1][-(window or len(path)) :]] = True
    masks = []

    def record_mask(*states, block_mask, **options):
        masks.append(block_mask)
        return states[0]

    monkeypatch.setattr(flex, "_get_compiled_attention", lambda: flex._attend)
    monkeypatch.setattr(flex, "flex_attention", record_mask)
    states = torch.zeros(3, 1, len(ends), 16)
    flex.FlexTreeAttention(positions, ends).attend(0, *states, AttentionOptions(1, window))

    (mask,) = masks
    nodes = torch.arange(len(ends))
    partial = expand_block_table(mask.kv_num_blocks, mask.kv_indices)
    full = expand_block_table(mask.full_kv_num_blocks, mask.full_kv_indices)
    assert torch.equal(full | partial & mask.mask_mod(0, 0, nodes[:, None], nodes), expected)
    assert not (full & partial).any()
    assert torch.equal(expand_block_table(mask.q_num_blocks, mask.q_indices), partial.T)
    assert torch.equal(expand_block_table(mask.full_q_num_blocks, mask.full_q_indices), full.T)
    if prefix_length == 900:
        assert (full | partial).float().mean() < (0.5 if window else 0.6)


def test_padding_uses_few_length_buckets_and_adds_under_7_percent():
    sizes = range(2048, 4096, 37)
    trees = [PrefixTree.from_sequences([[1] * size]) for size in sizes]
    lengths = [flex.pack_and_pad_tree(tree, CPU).shape[1] for tree in trees]

    assert len(set(lengths)) <= 17
    assert all(size <= length < 1.07 * size for size, length in zip(sizes, lengths, strict=True))
