"""Attention between tokens that are kept as the rows of a matrix, with no padding among them."""

from typing import NamedTuple

import tensorflow as tf

from keras_transformer.engine.matrices import Arithmetic

HIDDEN = -1e9  # Added to a score, it leaves the key no weight.


class Grid:
    """Lays rows out as (sentences, heads, places, width), and back.

    Args:
        present: (sentences, places), True where a row belongs. Rows are in that order.
        tile: The last row is repeated until their number is a multiple of this.
    """

    def __init__(self, present: tf.Tensor, tile: int = 1) -> None:
        where = tf.cast(tf.where(present), tf.int32)
        self._tile, self._count = tile, tf.shape(where)[0]
        where = self.tiled(where)
        self.sentences, self.places = tf.unstack(where, axis=1)
        self._length = tf.shape(present)[1]
        counts = tf.cumsum(tf.reshape(tf.cast(present, tf.int32), [-1]))
        self.rows = tf.reshape(tf.maximum(counts - 1, 0), tf.shape(present))[:, None]
        self._into: dict[int, tf.Tensor] = {}
        self._out_of: dict[int, tf.Tensor] = {}

    def tiled(self, rows: tf.Tensor) -> tf.Tensor:
        """One row for each place that is present, and then the repeats."""
        if self._tile == 1:
            return rows
        places = tf.range(self._count + -self._count % self._tile)
        return tf.gather(rows, tf.minimum(places, self._count - 1))

    def real(self, rows: tf.Tensor) -> tf.Tensor:
        """Undoes `tiled`."""
        return rows if self._tile == 1 else rows[: self._count]

    def split(self, rows: tf.Tensor, width: int) -> tf.Tensor:
        """From (rows, heads * `width`). A place without a row repeats the one before."""
        heads = rows.shape[1] // width
        if heads not in self._into:
            self._into[heads] = self.rows * heads + tf.range(heads)[:, None]
        return tf.gather(tf.reshape(rows, (-1, width)), self._into[heads])

    def joined(self, split: tf.Tensor) -> tf.Tensor:
        _, heads, _, width = split.shape
        if heads not in self._out_of:
            head = self.sentences[:, None] * heads + tf.range(heads)
            self._out_of[heads] = head * self._length + self.places[:, None]
        rows = tf.gather(tf.reshape(split, (-1, width)), self._out_of[heads])
        return tf.reshape(rows, (-1, heads * width))


class Memory(NamedTuple):
    """Keys and values, each (sentences, key heads, slots, width)."""

    keys: tf.Tensor
    values: tf.Tensor


def hiding(visible: tf.Tensor) -> tf.Tensor:
    return tf.where(visible, 0.0, HIDDEN)


def attend(
    queries: tf.Tensor, memory: Memory, bias: tf.Tensor, arithmetic: Arithmetic
) -> tuple[tf.Tensor, tf.Tensor]:
    """softmax(QKᵀ + bias) V, and the weights. `queries` are (sentences, heads, places, d_k)."""

    def product(x: tf.Tensor, shared: tf.Tensor, transposed: bool) -> tf.Tensor:
        """Consecutive heads of `x` share one of `shared`."""
        heads, groups = x.shape[1], shared.shape[1]
        if heads == groups:
            return arithmetic.product(x, shared, transposed)
        sentences, _, places, inner = tf.unstack(tf.shape(x))
        x = tf.reshape(x, (sentences, groups, heads // groups * places, inner))
        shape = (sentences, heads, places, -1 if transposed else shared.shape[3])
        return tf.reshape(arithmetic.product(x, shared, transposed), shape)

    weights = arithmetic.softmax(product(queries, memory.keys, True) + bias)
    return product(weights, memory.values, False), weights
