"""Relative positions as T5 has them (Raffel et al., 2020)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.base import Layer


class RelativeBias(Layer):
    """A learnt number for each head and each bucket of distances, to add to the scores.

    From the positions of queries and keys, each (batch or 1, length), it gives
    (batch or 1, heads, queries, keys). Its `table` is (buckets, heads).
    """

    def __init__(self, num_heads: int, buckets: int, max_distance: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_heads = num_heads
        self.buckets = buckets
        self.max_distance = max_distance

    def build(self, queries_shape: Shape | None = None) -> None:
        self.table = self.add_weight(
            name="table",
            shape=(self.buckets, self.num_heads),
            # As large as the scores, so that heads tell places apart from the first update.
            initializer=keras.initializers.RandomNormal(stddev=1.0),
        )

    def call(self, queries: Tensor, keys: Tensor, *, causal: bool) -> Tensor:
        return by_distance(self.table, queries, keys, self.max_distance, causal)


def by_distance(table: Tensor, queries: Tensor, keys: Tensor, limit: int, causal: bool) -> Tensor:
    """The entry of `table` for each head, query and key. Distances past `limit` count as it."""
    buckets = bucket_of(np.arange(-limit, limit + 1), table.shape[0], limit, causal)
    by_offset = ops.take(table, buckets, axis=0)
    offsets = ops.clip(ops.expand_dims(keys, 1) - ops.expand_dims(queries, 2), -limit, limit)
    return ops.transpose(ops.take(by_offset, offsets + limit, axis=0), (0, 3, 1, 2))


def bucket_of(offsets: np.ndarray, buckets: int, max_distance: int, causal: bool) -> np.ndarray:
    """The bucket of each key's position minus its query's.

    Unless `causal`, the upper half of the buckets is for later keys. In each direction, half hold
    one distance each, and the rest widen logarithmically up to `max_distance`.
    """
    count = buckets if causal else buckets // 2
    distances = np.maximum(-offsets, 0) if causal else np.abs(offsets)
    exact = count // 2
    share = np.log(np.maximum(distances, exact) / exact) / np.log(max_distance / exact)
    wide = exact + np.floor(share * (count - exact) + 1e-9)  # A bucket's edge belongs to it.
    bucket = np.where(distances < exact, distances, np.minimum(wide, count - 1))
    return (bucket if causal else bucket + count * (offsets > 0)).astype("int32")
