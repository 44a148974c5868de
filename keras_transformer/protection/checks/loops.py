"""A translation that says the same thing over and over, where its source does not."""

import tensorflow as tf

from keras_transformer.protection.checks.words import Words
from keras_transformer.text.tables import earlier_equals

_RUN = 3


def loops(source: Words, result: Words, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Which results loop, and how often each source holds its commonest run of words."""
    most_in_source, repeated_in_source = _repeats(source, count)
    most, repeated = _repeats(result, count)
    stutters = (most >= most_in_source + 2) & (5 * repeated > result.sum(result.text != "", count))
    says_twice = repeated >= 2 * repeated_in_source + 8
    return stutters | says_twice, most_in_source


def _repeats(words: Words, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The count of each sentence's commonest run, and how many of its runs are repeats."""
    earlier, _ = earlier_equals(words.runs(_RUN))
    most = tf.maximum(tf.math.unsorted_segment_max(earlier, words.owner, count), 0) + 1
    return most, words.sum(earlier > 0, count)
