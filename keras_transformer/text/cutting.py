"""Cuts a sentence that is too long for the model, inside the graph."""

import tensorflow as tf

from keras_transformer.text.vocabulary import Vocabulary


def cut_to_limit(
    ids: tf.RaggedTensor, limit: int, vocabulary: Vocabulary
) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Cuts rows of more than `limit` tokens before a word, or else before a character.

    Returns the parts, and the row splits that group them by the row that they came from.
    """

    def latest(wanted_ids: list[int]) -> tf.Tensor:
        """For each token, the place of the last wanted one up to it, or -1."""
        wanted = tf.gather(vocabulary.flags(wanted_ids), ids.values)
        places = tf.concat([tf.constant([-1], tf.int64), tf.where(wanted)[:, 0]], 0)
        return tf.gather(places, tf.cumsum(tf.cast(wanted, tf.int32)))

    boundaries = [latest(vocabulary.character_start_ids), latest(vocabulary.word_start_ids)]

    def cut_once(starts: tf.Tensor, ends: tf.Tensor, cuts: tf.Tensor) -> tuple[tf.Tensor, ...]:
        too_long = tf.where(ends - starts > limit)[:, 0]
        starts, ends = tf.gather(starts, too_long), tf.gather(ends, too_long)
        cut = starts + limit
        for boundary in boundaries:
            place = tf.gather(boundary, starts + limit)
            cut = tf.where(place > starts, place, cut)
        return cut, ends, tf.concat([cuts, cut], 0)

    _, _, cuts = tf.while_loop(
        lambda starts, ends, _: tf.reduce_any(ends - starts > limit),
        cut_once,
        (ids.row_starts(), ids.row_limits(), tf.zeros([0], tf.int64)),
        shape_invariants=(tf.TensorShape([None]),) * 3,
    )
    splits = tf.sort(tf.concat([ids.row_splits, cuts], 0))
    cuts_before = tf.searchsorted(tf.sort(cuts), ids.row_splits, out_type=tf.int64)
    parts = tf.RaggedTensor.from_row_splits(ids.values, splits, validate=False)
    return parts, tf.range(ids.nrows() + 1) + cuts_before
