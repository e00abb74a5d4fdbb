"""A prefix tree (trie) of token sequences, packed into one row for shared-prefix attention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

IndexArray = NDArray[np.int64]


def get_common_prefix_length(
    first: Sequence[int] | IndexArray, second: Sequence[int] | IndexArray
) -> int:
    """Return the number of leading tokens that `first` and `second` have in common."""
    length = min(len(first), len(second))
    differences = np.flatnonzero(np.not_equal(first[:length], second[:length]))
    return int(differences[0]) if len(differences) else length


@dataclass(frozen=True)
class PrefixTree:
    """Token sequences in which every shared prefix is stored once.

    Nodes are in depth-first order, so node `i` is in the subtree of node `j` exactly when
    `j <= i < ends[j]`.

    Attributes:
        tokens: Each node's token id.
        positions: Each node's position within its sequences.
        ends: The index after the last node of each node's subtree.
        paths: For each input sequence, the node of each of its tokens.
    """

    tokens: IndexArray
    positions: IndexArray
    ends: IndexArray
    paths: list[IndexArray]

    @classmethod
    def from_sequences(cls, sequences: Sequence[list[int] | IndexArray]) -> "PrefixTree":
        """Return the tree of `sequences`, each of which has at least one token."""
        rows = [np.asarray(sequence, np.int64) for sequence in sequences]
        # Big-endian bytes sort in numeric order.
        order = sorted(range(len(rows)), key=lambda index: rows[index].astype(">u4").tobytes())
        previous = path = np.empty(0, np.int64)
        tokens, positions, paths = [path], [path], [path] * len(rows)
        size = 0
        for index in order:
            row = rows[index]
            shared = get_common_prefix_length(previous, row)
            tokens.append(row[shared:])
            positions.append(np.arange(shared, len(row)))
            start, size = size, size + len(row) - shared
            path = paths[index] = np.concatenate([path[:shared], np.arange(start, size)])
            previous = row
        ends = np.empty(size, np.int64)
        for index in order:
            ends[paths[index]] = paths[index][-1] + 1
        return cls(np.concatenate(tokens), np.concatenate(positions), ends, paths)
