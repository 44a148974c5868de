"""The very last step: from the translations of segments to whole rows."""

import tensorflow as tf

from keras_transformer.protection.codes import with_safe_apostrophes
from keras_transformer.protection.finding import Segments
from keras_transformer.protection.markup import PARAGRAPH
from keras_transformer.protection.spans import split_on
from keras_transformer.protection.stand_ins import resolved
from keras_transformer.text.sentences import join_sentences
from keras_transformer.text.tables import ByRow


def rejoined(
    translations: tf.Tensor, segments: Segments, originals: ByRow, count: tf.Tensor
) -> tf.Tensor:
    """Each of `count` rows, with its layout, its blocks and all that was to be copied."""
    texts = join_sentences(translations + segments.layout, segments.rows, count)
    pieces, rows, is_block = split_on(texts, PARAGRAPH)
    pieces = segments.blocks.fill(pieces, rows, is_block)
    texts = tf.strings.unsorted_segment_join(pieces, rows, count)
    return with_safe_apostrophes(resolved(texts[:, None], originals)[:, 0])
