"""The consistency loss of R-Drop (Liang et al., 2021): two dropout masks should predict alike."""

from typing import Any

import tensorflow as tf

from keras_transformer.fitting.losses import flatten_tokens


def twice(batch: Any) -> Any:
    """The batch's rows, and then the same again. Dropout gives each copy a mask of its own."""
    return tf.nest.map_structure(lambda t: None if t is None else tf.concat([t, t], 0), batch)


def disagreement(labels: tf.Tensor, logits: tf.Tensor, sample_weight: Any) -> tf.Tensor:
    """(KL(p‖q) + KL(q‖p)) / 2 between the halves of a batch made by `twice`, as a token's mean."""
    labels, logits, weights = flatten_tokens(labels, logits, sample_weight, "float32")
    first, second = tf.split(logits, 2)
    # The sum is Σ(p - q)(log p - log q), in which the logarithms' normalisers cancel.
    of_token = tf.reduce_sum((tf.nn.softmax(first) - tf.nn.softmax(second)) * (first - second), 1)
    total = tf.reduce_sum(of_token * tf.split(weights, 2)[0])
    return tf.math.divide_no_nan(total, tf.math.count_nonzero(labels, dtype=tf.float32))
