"""Rounds the shapes of attention up to a few common ones.

oneDNN compiles a batched product for each shape that it meets, and keeps a thousand on each thread.
Each takes about 4 ms and 600 kB. Without rounding, a busy server would never run out of new ones.
"""

import tensorflow as tf

# 0 to 8, then 10, 12, 14, 16, 20, 24 and so on. Rounding up to one adds less than a quarter.
_STEPS = sorted({digits << shift for digits in range(9) for shift in range(23)})
_COUNTS = sorted({1, 2, 3, 6, *(4 * step for step in _STEPS)})
# Whole vectors of the processor's, so that padding never changes the order of a sum.
_LENGTHS = [16 * step for step in _STEPS]


def common_count(sentences: tf.Tensor) -> tf.Tensor:
    return _rounded_up(sentences, _COUNTS)


def common_length(length: tf.Tensor) -> tf.Tensor:
    return _rounded_up(length, _LENGTHS)


def in_common_shape(ids: tf.Tensor) -> tf.Tensor:
    """(sentences, length), padded with 0 along both."""
    sentences, length = tf.unstack(tf.shape(ids))
    margins = common_count(sentences) - sentences, common_length(length) - length
    return tf.pad(ids, [[0, margin] for margin in margins])


def _rounded_up(size: tf.Tensor, sizes: list[int]) -> tf.Tensor:
    return tf.gather(sizes, tf.searchsorted(sizes, size[None]))[0]
