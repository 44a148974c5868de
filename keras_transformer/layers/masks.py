"""Masks and biases, as tensors that broadcast to the scores: (batch, heads, queries, keys)."""

import functools

from keras import ops

from keras_transformer.common.tensors import Tensor


def causal_mask(queries: Tensor, keys: Tensor, offset: Tensor = 0) -> Tensor:
    """(queries, keys): True where the key is no later than the query's position + `offset`."""
    query_positions = ops.expand_dims(ops.arange(queries, dtype="int32") + offset, 1)
    return ops.arange(keys, dtype="int32") <= query_positions


def over_keys(mask: Tensor) -> Tensor:
    return None if mask is None else ops.expand_dims(mask, (1, 2))


def over_queries(mask: Tensor) -> Tensor:
    return None if mask is None else ops.expand_dims(mask, (1, 3))


def over_heads(pairs: Tensor) -> Tensor:
    """Gives (batch, queries, keys) an axis for the heads. Other ranks broadcast as they are."""
    return ops.expand_dims(pairs, 1) if pairs is not None and len(pairs.shape) == 3 else pairs


def all_of(*masks: Tensor) -> Tensor:
    """True where every mask that is given is. With none given, None."""
    given = [mask for mask in masks if mask is not None]
    return functools.reduce(ops.logical_and, given) if given else None


def sum_of(*biases: Tensor) -> Tensor:
    """The sum of the biases that are given. With none given, None."""
    given = [bias for bias in biases if bias is not None]
    return functools.reduce(ops.add, given) if given else None


def zero_where_blind(x: Tensor, mask: Tensor) -> Tensor:
    """(batch, heads, queries, any), with zeros for each query that `mask` lets see no key."""
    return x if mask is None else x * ops.cast(ops.any(mask, axis=-1, keepdims=True), x.dtype)
