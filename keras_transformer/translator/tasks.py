"""What a search is asked, and what it answers."""

from typing import NamedTuple, Self

import tensorflow as tf

from keras_transformer.engine import emptied

NO_SCORE = -1e9  # Of a refused row or an empty n-best place. JSON has no infinity.


class Tasks(NamedTuple):
    """A row for each search. A sentence may have several, or none.

    Attributes:
        source: The ids that the model reads.
        sentences: The sentence that each is a search for.
        directions: The direction of each, as `Cues` numbers them.
        banned, most_repeats: What it may not write, as in `Bans`.
        are_second: Whether these are second attempts. One for all.
    """

    source: tf.RaggedTensor
    sentences: tf.Tensor
    directions: tf.Tensor
    banned: tf.RaggedTensor
    most_repeats: tf.Tensor
    are_second: tf.Tensor

    @classmethod
    def first(cls, source: tf.RaggedTensor, directions: tf.Tensor) -> Self:
        sentences = tf.range(source.nrows(tf.int32))
        nothing = emptied(source, sentences >= 0)
        no_limit = tf.zeros_like(sentences)
        return cls(source, sentences, directions, nothing, no_limit, tf.constant(False))


class Found(NamedTuple):
    """Each is (rows, beam size), best first. `tokens` counts the end too."""

    texts: tf.Tensor
    scores: tf.Tensor
    unfinished: tf.Tensor
    tokens: tf.Tensor

    @classmethod
    def blank(cls, rows: tf.Tensor, width: int) -> Self:
        shape = (rows, width)
        scores = tf.broadcast_to([0.0] + [NO_SCORE] * (width - 1), shape)
        return cls(tf.fill(shape, ""), scores, tf.fill(shape, False), tf.fill(shape, 0))
