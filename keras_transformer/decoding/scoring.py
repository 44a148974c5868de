"""The score that hypotheses are ranked by (section 6.1 of the paper)."""

import tensorflow as tf


def penalised(log_probability: tf.Tensor, length: tf.Tensor, alpha: float) -> tf.Tensor:
    """log P / ((5 + length) / 6)^alpha. The length counts the end token."""
    return log_probability / ((5.0 + tf.cast(length, tf.float32)) / 6.0) ** alpha


def log_probability_of(score: tf.Tensor, length: tf.Tensor, alpha: float) -> tf.Tensor:
    """Undoes `penalised`."""
    return score / penalised(1.0, length, alpha)


def score_labels(logits: tf.Tensor, labels: tf.Tensor, alpha: float) -> tf.Tensor:
    """The score of each row of `labels` (batch, length), which ends in the end token and 0s."""
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, tf.cast(logits, tf.float32))
    log_probability = -tf.reduce_sum(tf.where(labels > 0, losses, 0.0), axis=1)
    return penalised(log_probability, tf.math.count_nonzero(labels, axis=1), alpha)
