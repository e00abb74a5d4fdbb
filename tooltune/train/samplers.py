"""Batch sampling: grouping rows by toolset, and balancing micro-batches by token count.

An optimizer step has `per_device_train_batch_size * world_size * gradient_accumulation_steps`
rows. They list the same tools, and so share a prefix, except where one toolset's rows run out.
Which rows form a step depends only on the seed and the step size, so any number of processes and
any gradient accumulation give the same gradients.
"""

import functools
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice, pairwise
from math import ceil
from random import Random
from typing import Any

from accelerate.data_loader import prepare_data_loader
from datasets import Dataset
from torch.utils.data import DataLoader, Sampler

from tooltune.model.prefix_tree import IndexArray, get_common_prefix_length
from tooltune.train.dataset import IGNORE_INDEX


class ToolsetSampler(Sampler[int]):
    """Shuffles row indices so that consecutive groups of `batch_size` share a toolset.

    Args:
        toolsets: The toolset name of each row.
        batch_size: The number of rows in an optimizer step.
        seed: Determines the order, together with the epoch.
    """

    def __init__(self, toolsets: Sequence[str], batch_size: int, seed: int) -> None:
        self._toolsets, self._batch_size, self._seed = toolsets, batch_size, seed
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Select the order for `epoch`."""
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._toolsets)

    def __iter__(self) -> Iterator[int]:
        rng, size = Random(f"{self._seed} {self._epoch}"), self._batch_size
        groups: dict[str, list[int]] = {}
        for index in rng.sample(range(len(self)), len(self)):
            groups.setdefault(self._toolsets[index], []).append(index)
        order = [index for group in groups.values() for index in group]
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        # A partial batch must stay last, or it would misalign every batch after it.
        full_count = len(order) // size
        for batch in rng.sample(batches[:full_count], full_count) + batches[full_count:]:
            yield from batch


def partition_by_tokens(
    rows: Sequence[IndexArray], count: int, shared_prefix: bool
) -> list[list[int]]:
    """Split rows into micro-batches, minimizing the token count of the largest.

    Args:
        rows: The token ids of each row.
        count: The number of micro-batches.
        shared_prefix: Whether a prefix that rows of one micro-batch share is counted once.

    Returns:
        `count` lists of row indices. Some are empty if there are fewer rows than that.
    """
    # Sorting makes rows with the longest common prefix adjacent, so each row costs only the tokens
    # that its predecessor lacks.
    order = sorted(range(len(rows)), key=lambda index: rows[index].tobytes())
    added_tokens = {
        index: len(rows[index])
        - (get_common_prefix_length(rows[previous], rows[index]) if shared_prefix else 0)
        for previous, index in pairwise(order)
    }

    def partition_greedily(max_tokens: int) -> list[list[int]]:
        parts, token_count = [[order[0]]], len(rows[order[0]])
        for position, index in enumerate(order[1:], 1):
            is_full = token_count + added_tokens[index] > max_tokens
            if is_full or len(order) - position <= count - len(parts):
                parts.append([index])
                token_count = len(rows[index])
            else:
                parts[-1].append(index)
                token_count += added_tokens[index]
        return parts

    limits = range(max(map(len, rows)), sum(map(len, rows)) + 1)
    smallest = bisect_left(limits, True, key=lambda limit: len(partition_greedily(limit)) <= count)
    parts = partition_greedily(limits[smallest])
    return parts + [[] for _ in range(count - len(parts))]


class TokenBalancedBatchSampler(Sampler[list[int]]):
    """Yields one process's micro-batches, as lists of row indices.

    SFT micro-batches are balanced by tokens, so they differ in row count, and one is empty if the
    last step has fewer rows than micro-batches. DPO micro-batches have equal numbers of pairs.

    Args:
        dataset: Tokenized conversations or preference pairs.
        config: The training arguments, for batch sizes, seed, world size and rank.
        shared_prefix: Whether shared prefixes are computed once.
        training: Whether to use the training batch size and gradient accumulation.
    """

    def __init__(
        self, dataset: Dataset, config: Any, shared_prefix: bool, training: bool = True
    ) -> None:
        self._world_size, self._rank = config.world_size, config.process_index
        size = config.per_device_train_batch_size if training else config.per_device_eval_batch_size
        self._rows_per_pass: int = size * self._world_size
        accumulation_steps = config.gradient_accumulation_steps if training else 1
        self._rows_per_step = self._rows_per_pass * accumulation_steps
        self._dataset, self._shared_prefix = dataset.with_format("numpy"), shared_prefix
        has_toolsets = "toolset" in dataset.column_names
        toolsets = list(dataset["toolset"]) if has_toolsets else [""] * len(dataset)
        # accelerate calls `set_epoch` on the attribute with this name.
        self.sampler = ToolsetSampler(toolsets, self._rows_per_step, config.seed)

    def __len__(self) -> int:
        return ceil(len(self.sampler) / self._rows_per_pass)

    def __iter__(self) -> Iterator[list[int]]:
        order = iter(self.sampler)
        while step := list(islice(order, self._rows_per_step)):
            count = self._world_size * ceil(len(step) / self._rows_per_pass)
            yield from self._split_step(step, count)[self._rank :: self._world_size]

    def _split_step(self, step: list[int], count: int) -> list[list[int]]:
        # The DPO loss is a mean over pairs, so its micro-batches must be of equal size.
        if count == 1 or "input_ids" not in self._dataset.column_names:
            if self._world_size > 1:
                # Repeat pairs to make the sizes exactly equal: TRL gathers per-pair metrics.
                step = list(islice(cycle(step), count * ceil(len(step) / count)))
            boundaries = (len(step) * part // count for part in range(count + 1))
            return [step[start:end] for start, end in pairwise(boundaries)]
        parts = partition_by_tokens(self._dataset[step]["input_ids"], count, self._shared_prefix)
        return [[step[index] for index in part] for part in parts]


def build_dataloader(
    dataset: Dataset,
    config: Any,
    collator: Callable[[list[Any]], Any],
    shared_prefix: bool,
    training: bool,
) -> Any:
    """Return a data loader that applies `collator` to this process's micro-batches.

    The other arguments are those of `TokenBalancedBatchSampler`.
    """
    batch_sampler = TokenBalancedBatchSampler(dataset, config, shared_prefix, training)
    # Arrays are much faster to read than lists of ints, but the DPO collator concatenates lists.
    if "input_ids" in dataset.column_names:
        dataset = dataset.with_format("numpy")
    dataloader = DataLoader(
        dataset,
        batch_sampler=batch_sampler,
        collate_fn=functools.partial(_collate_rows, collator, dataset[0]),
        num_workers=config.dataloader_num_workers,
        pin_memory=config.dataloader_pin_memory,
    )
    # The sampler has already sharded the batches, so accelerate must not shard them again.
    return prepare_data_loader(dataloader, num_processes=1, process_index=0)


def _collate_rows(
    collator: Callable[[list[Any]], Any], placeholder_row: dict[str, Any], rows: list[Any]
) -> Any:
    """A process without rows must still join the collectives, so it gets a fully masked row."""
    batch = collator(rows or [placeholder_row])
    if not rows and "labels" in batch:
        batch["labels"].fill_(IGNORE_INDEX)
    return batch
