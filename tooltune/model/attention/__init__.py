"""Attention backends for packed rows, in which each token attends only to its own sequence.

`packed` defines the interface and a portable SDPA backend. `cpu` and `flex` (FlexAttention, for
CUDA) are faster backends for a prefix tree.
"""
