import torch
from hypothesis import given
from hypothesis import strategies as st

from tooltune.model.attention.cpu import CPUTreeAttention
from tooltune.model.attention.packed import AttentionOptions
from tooltune.model.prefix_tree import PrefixTree


@given(
    trunk_length=st.sampled_from([0, 1, 32, 150]),
    branches=st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=60), min_size=1, max_size=9),
    window=st.sampled_from([None, 5, 160]),
    precision=st.sampled_from([(torch.float32, 1e-5), (torch.bfloat16, 2e-2)]),
)
def test_partitioned_attention_equals_dense_attention(trunk_length, branches, window, precision):
    dtype, tolerance = precision
    tree = PrefixTree.from_sequences([[7] * trunk_length + branch for branch in branches])
    nodes, positions = torch.arange(len(tree.tokens)), torch.from_numpy(tree.positions)
    visible = (nodes <= nodes[:, None]) & (nodes[:, None] < torch.from_numpy(tree.ends))
    visible &= positions[:, None] - positions < (window or torch.inf)
    generator = torch.Generator().manual_seed(0)
    *inputs, grad_output = (
        torch.randn(head_count, len(nodes), 16, generator=generator).to(dtype).requires_grad_()
        for head_count in (6, 2, 2, 6)
    )
    dense = torch.nn.functional.scaled_dot_product_attention(
        *(state.double() for state in inputs), visible, scale=0.3, enable_gqa=True
    )
    partitioned = CPUTreeAttention(tree).attend(0, *inputs, AttentionOptions(0.3, window))

    expected, actual = (
        torch.cat([output, *torch.autograd.grad(output, inputs, grad_output.to(output))])
        for output in (dense, partitioned.transpose(0, 1))
    )
    assert (actual - expected).norm() < tolerance * expected.norm()
