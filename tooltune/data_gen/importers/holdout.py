"""The grouped train, validation and holdout split of imported conversations.

Conversations that share a request, ignoring case and punctuation, go to the same split, which
prevents leakage from training into evaluation.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

from tooltune.data_gen.splits import compute_split_sizes
from tooltune.errors import InputError
from tooltune.formats.messages import Message
from tooltune.runs.deduplication import compute_request_keys

MAX_HOLDOUT_CASES = 500

Messages = Sequence[Message]


@dataclass(frozen=True)
class DatasetSplit:
    """The sorted conversation indices of `train`, `validation` and the held-out `cases`."""

    train: list[int]
    validation: list[int]
    cases: list[int]


def split_dataset(
    conversations: Sequence[Messages], holdout_ratio: float, seed: int, with_validation: bool
) -> DatasetSplit:
    """Split conversations so that no request occurs in two splits.

    Args:
        conversations: The messages of each conversation.
        holdout_ratio: The fraction to hold out as cases, up to `MAX_HOLDOUT_CASES`.
        seed: Seeds the assignment.
        with_validation: Whether to make a validation split, for a run that generates no rows.

    Returns:
        Indices into `conversations`.

    Raises:
        InputError: If `with_validation` is set and all conversations form one group.
    """
    groups = _group_by_request(conversations)
    if with_validation and len(groups) < 2:
        raise InputError("with `rows: 0`, the data needs at least two different requests")
    Random(f"{seed} holdout").shuffle(groups)
    total = len(conversations)
    case_count = min(int(holdout_ratio * total + 1e-9), MAX_HOLDOUT_CASES)
    cases, groups = _take_groups(groups, case_count, min_remaining=1 + with_validation)
    validation_count = 0
    if with_validation:
        validation_count = max(min(compute_split_sizes(total)["validation"], total // 10), 1)
    validation, groups = _take_groups(groups, validation_count, min_remaining=1)
    return DatasetSplit(sorted(index for group in groups for index in group), validation, cases)


def collect_single_turn_requests(conversations: Iterable[Messages]) -> set[str]:
    """Return the request keys of those `conversations` that have exactly one request."""
    return {keys[0] for keys in map(compute_request_keys, conversations) if len(keys) == 1}


def _group_by_request(conversations: Sequence[Messages]) -> list[list[int]]:
    """Return the connected components of conversations that share a request, by union-find."""
    single_turn_requests = collect_single_turn_requests(conversations)
    parents = list(range(len(conversations)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first_indices: dict[str, int] = {}
    for index, messages in enumerate(conversations):
        for key in compute_request_keys(messages, single_turn_requests):
            parents[find_root(index)] = find_root(first_indices.setdefault(key, index))
    groups: dict[int, list[int]] = {}
    for index in range(len(conversations)):
        groups.setdefault(find_root(index), []).append(index)
    return list(groups.values())


def _take_groups(
    groups: list[list[int]], target_size: int, min_remaining: int
) -> tuple[list[int], list[list[int]]]:
    """Take complete groups up to `target_size` conversations, or the smallest if none fits.

    Returns:
        The taken indices, and the remaining groups, of which there are at least `min_remaining`.
    """
    capacity = max(target_size, min(map(len, groups))) if target_size else 0
    taken: list[int] = []
    remaining, available_group_count = [], len(groups) - min_remaining
    for group in groups:
        if available_group_count > 0 and len(taken) + len(group) <= capacity:
            taken += group
            available_group_count -= 1
        else:
            remaining.append(group)
    return sorted(taken), remaining
