"""Grouped heads (Ainslie et al., 2023): consecutive query heads share one of keys and values."""

from keras import ops

from keras_transformer.common.checks import check_positive
from keras_transformer.common.tensors import Tensor


def check_groups(num_heads: int, num_kv_heads: int | None) -> None:
    check_positive(num_kv_heads=num_kv_heads)
    if num_kv_heads and num_heads % num_kv_heads:
        raise ValueError(
            "`num_kv_heads` must divide `num_heads`. "
            f"Received num_kv_heads={num_kv_heads} and num_heads={num_heads}."
        )


def grouped_matmul(x: Tensor, shared: Tensor) -> Tensor:
    """(batch, heads, n, m) times (batch, groups, m, k), with no copy of `shared` for each head."""
    heads, groups = x.shape[1], shared.shape[1]
    if heads == groups:
        return ops.matmul(x, shared)
    batch, _, rows, inner = ops.shape(x)
    product = ops.matmul(ops.reshape(x, (batch, groups, heads // groups * rows, inner)), shared)
    return ops.reshape(product, (batch, heads, rows, ops.shape(shared)[3]))
