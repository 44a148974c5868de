"""Tokens and repetitions that are barred for some sentences of a search, and not for others."""

from typing import NamedTuple

import tensorflow as tf

from keras_transformer.decoding.branching import seldom
from keras_transformer.decoding.candidates import Offer
from keras_transformer.decoding.rules import without


class Bans(NamedTuple):
    """They rule out some of the tokens that each beam proposes, so the beam must be above 1.

    Attributes:
        ids: (sentences, any number), which the sentence may not write. 0 pads.
        most_repeats: (sentences,), how often it may write the same three tokens. 0 is no limit.
    """

    ids: tf.Tensor
    most_repeats: tf.Tensor

    def applied(self, offer: Offer, written: tf.Tensor, rows: tf.Tensor) -> Offer:
        """`written` is (sentences, beams, length). `rows` are the sentences still open."""

        def narrowed() -> tuple[tf.Tensor, tf.Tensor]:
            ids, most = (tf.gather(column, rows)[:, None, None] for column in self)
            is_barred = tf.reduce_any(tf.equal(offer.tokens[..., None], ids), 3)
            is_barred |= (most > 0) & (_repeats(written, offer.tokens) >= most)
            return without(is_barred, offer.log_probs, offer.tokens)

        has_any = tf.reduce_any(self.ids > 0) | tf.reduce_any(self.most_repeats > 0)
        log_probs, tokens = seldom(has_any, narrowed, lambda: (offer.log_probs, offer.tokens))
        return offer._replace(log_probs=log_probs, tokens=tokens)


def _repeats(written: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """How often each of `tokens` has already followed the two that were written last."""
    written = tf.pad(written, [[0, 0], [0, 0], [2, 0]], constant_values=-1)
    first, second, third = written[..., :-2], written[..., 1:-1], written[..., 2:]
    same_start = tf.equal(first, second[..., -1:]) & tf.equal(second, third[..., -1:])
    repeats = same_start[:, :, None] & tf.equal(third[:, :, None], tokens[..., None])
    return tf.math.count_nonzero(repeats, 3, dtype=tf.int32)
