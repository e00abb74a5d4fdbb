from hypothesis import given
from hypothesis import strategies as st

from tooltune.model.prefix_tree import PrefixTree


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=7), min_size=1, max_size=8))
def test_tree_stores_each_prefix_once_and_ends_identify_ancestors(sequences):
    tree = PrefixTree.from_sequences(sequences)

    prefixes = {tuple(row[:size]) for row in sequences for size in range(1, len(row) + 1)}
    assert len(tree.tokens) == len(prefixes)
    for sequence, path in zip(sequences, tree.paths, strict=True):
        assert tree.tokens[path].tolist() == sequence
        for position, node in enumerate(path):
            assert tree.positions[node] == position
            ancestors = [index for index in range(node + 1) if node < tree.ends[index]]
            assert ancestors == path[: position + 1].tolist()
