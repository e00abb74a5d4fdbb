from itertools import combinations, pairwise
from random import Random
from types import SimpleNamespace

import numpy as np
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from tooltune.model.prefix_tree import PrefixTree
from tooltune.train.samplers import TokenBalancedBatchSampler, ToolsetSampler, partition_by_tokens


@given(st.lists(st.sampled_from("abc"), max_size=60), st.integers(1, 8))
def test_order_is_a_permutation_and_mixes_toolsets_only_at_group_boundaries(toolsets, size):
    order = list(ToolsetSampler(toolsets, size, seed=0))

    assert sorted(order) == list(range(len(toolsets)))
    batches = [
        {toolsets[i] for i in order[start : start + size]} for start in range(0, len(order), size)
    ]
    assert sum(len(batch) - 1 for batch in batches) <= max(len(set(toolsets)) - 1, 0)


def test_order_depends_on_seed_and_epoch_and_interleaves_toolsets():
    toolsets = ["a", "b"] * 64

    def get_order(seed, epoch):
        sampler = ToolsetSampler(toolsets, 4, seed)
        sampler.set_epoch(epoch)
        return list(sampler)

    assert get_order(0, 0) == get_order(0, 0)
    assert get_order(0, 0) not in (get_order(1, 0), get_order(0, 1))
    assert {toolsets[index] for index in get_order(0, 0)[:64]} == {"a", "b"}


def count_tree_tokens(rows):
    return len(PrefixTree.from_sequences(rows).tokens)


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1, max_size=7),
    st.integers(1, 4),
)
def test_partition_minimizes_the_max_token_count_over_splits_of_sorted_rows(rows, count):
    parts = partition_by_tokens([np.array(row) for row in rows], count, shared_prefix=True)

    assert len(parts) == count
    assert sorted(index for part in parts for index in part) == list(range(len(rows)))
    nonempty_count = min(count, len(rows))
    assert all(parts[:nonempty_count])
    optimum = min(
        max(count_tree_tokens(sorted(rows)[a:b]) for a, b in pairwise([0, *boundaries, len(rows)]))
        for boundaries in combinations(range(1, len(rows)), nonempty_count - 1)
    )
    assert (
        max(count_tree_tokens([rows[index] for index in part]) for part in parts[:nonempty_count])
        == optimum
    )


def test_ranks_share_one_toolset_per_step_and_get_balanced_token_counts():
    rng = Random(0)
    prefixes = {"short": [1] * 50, "long": [2] * 900}
    toolsets = [*prefixes] * 128
    ids = [
        prefixes[toolset] + rng.choices(range(3, 999), k=rng.choice([5, 90]))
        for toolset in toolsets
    ]
    rows = Dataset.from_dict({"input_ids": ids, "toolset": toolsets})
    config = {"world_size": 4, "per_device_train_batch_size": 16, "seed": 0}
    config |= {"gradient_accumulation_steps": 1}
    ranks = [
        TokenBalancedBatchSampler(rows, SimpleNamespace(**config, process_index=rank), True)
        for rank in range(4)
    ]

    steps = list(zip(*ranks, strict=True))
    assert sorted(index for step in steps for batch in step for index in batch) == list(range(256))
    for step in steps:
        assert len({toolsets[index] for batch in step for index in batch}) == 1
        token_counts = [count_tree_tokens([ids[index] for index in batch]) for batch in step]
        assert max(token_counts) <= sum(token_counts) / 4 + 90


@given(st.integers(1, 40), st.integers(2, 4), st.integers(1, 3))
def test_ranks_get_equal_pair_counts_and_every_pair_is_used(count, processes, accumulation):
    pairs = Dataset.from_dict({"prompt_ids": [[1]] * count})
    config = {"world_size": processes, "per_device_train_batch_size": 4, "seed": 0}
    config |= {"gradient_accumulation_steps": accumulation}
    ranks = [
        TokenBalancedBatchSampler(pairs, SimpleNamespace(**config, process_index=rank), True)
        for rank in range(processes)
    ]

    passes = list(zip(*ranks, strict=True))
    assert all(len({*map(len, batches)}) == 1 and batches[0] for batches in passes)
    assert {index for batches in passes for batch in batches for index in batch} == {*range(count)}
