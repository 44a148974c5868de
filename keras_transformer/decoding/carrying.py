"""What the loop carries from step to step: tensors whose rows come and go."""

from typing import Any

import tensorflow as tf


def loop_shape(tensor: tf.Tensor) -> tf.TensorShape:
    """What stays known of a shape from step to step: rows come and go, and empty axes grow."""
    return tf.TensorShape(
        [size or None if axis else None for axis, size in enumerate(tensor.shape)]
    )


def of_any_size(tensor: tf.Tensor) -> tf.TensorShape:
    return tf.TensorShape([None] * tensor.shape.rank)


def with_size_hidden(tensor: tf.Tensor) -> tf.Tensor:
    """Or TensorFlow's optimizer takes the `tf.size` of the first step for that of every step."""
    return tf.compat.v1.placeholder_with_default(tensor, of_any_size(tensor))


def rows_of(nest: Any, rows: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), nest)


def only(wanted: tf.Tensor, nest: Any) -> Any:
    """The wanted rows, with no copy when that is all of them."""
    return tf.cond(
        tf.reduce_all(wanted), lambda: nest, lambda: rows_of(nest, tf.where(wanted)[:, 0])
    )
