"""An output layer that scores only the tokens which a sentence is likely to need."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_transformer.engine.heads import Grid
from keras_transformer.engine.shapes import in_common_shape
from keras_transformer.engine.weights import Weights


class Shortlist(NamedTuple):
    """Attributes:
    ids: The target ids that every sentence may write.
    as_target: For each source id, the target id that a sentence which holds it may write too.
    """

    ids: Sequence[int]
    as_target: Sequence[int]


class ListedOutput:
    """The listed ids, and for each sentence those of its source and those that it must write."""

    def __init__(self, shortlist: Shortlist, weights: Weights) -> None:
        arch = weights.architecture
        # With padding always listed, a sentence's list is the same beside any other.
        self._ids = np.unique([0, *shortlist.ids]).astype(np.int32)
        self._places = np.full(arch.output_size, len(self._ids), np.int32)
        self._places[self._ids] = np.arange(len(self._ids))
        self._as_target = np.array(shortlist.as_target, np.int32)
        self._listed_logits = weights.logits_of(self._ids)
        self._rows = weights.rows(arch.output_table)
        self._product = weights.arithmetic.product
        self._bias = weights.reader("output/bias") if arch.output_bias else None

    def own(self, source: tf.Tensor, required: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        """The ids that each sentence adds, and their rows: (sentences, 1, tokens, d_model)."""
        ids = tf.gather(self._as_target, source)
        ids = ids if required is None else tf.concat([ids, required], axis=1)
        ids = in_common_shape(ids)[: tf.shape(ids)[0]]
        rows = self._rows(tf.reshape(ids, [-1]))
        return ids, tf.reshape(rows, (*tf.unstack(tf.shape(ids[:, None])), rows.shape[1]))

    def logits(
        self, x: tf.Tensor, grid: Grid, own_ids: tf.Tensor, own_rows: tf.Tensor
    ) -> tf.Tensor:
        """Of the whole vocabulary, at -inf for what is not listed."""
        listed = self._biased(self._listed_logits(x), self._ids)
        # Gathering whole rows is several times faster than gathering columns.
        by_token = tf.pad(tf.transpose(listed), [[0, 1], [0, 0]], constant_values=-np.inf)
        by_sentence = self._product(grid.split(x, x.shape[1]), own_rows, True)[:, 0]
        scores = tf.gather_nd(by_sentence, tf.stack([grid.sentences, grid.places], axis=1))
        ids = tf.gather(own_ids, grid.sentences)
        hypotheses = tf.broadcast_to(tf.range(tf.shape(x)[0])[:, None], tf.shape(ids))
        return tf.tensor_scatter_nd_update(
            tf.transpose(tf.gather(by_token, self._places)),
            tf.stack([hypotheses, ids], axis=2),
            self._biased(scores, ids),
        )

    def _biased(self, scores: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        return scores if self._bias is None else scores + tf.gather(self._bias(), ids)
