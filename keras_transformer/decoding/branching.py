"""A branch that costs nothing until it is taken."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def seldom(condition: tf.Tensor, rare: Callable[[], Any], usual: Callable[[], Any]) -> Any:
    """`tf.cond`, whose `rare` branch is one node until it is taken.

    TensorFlow would make kernels for all its ops at the start, and visit each on every pass.
    """
    apart = tf.function(rare, autograph=False, experimental_attributes={"_noinline": True})
    return tf.cond(condition, rare if tf.executing_eagerly() else apart, usual)
