"""An output layer that scores only the tokens which a sentence is likely to need."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.engine.heads import Grid
from keras_transformer.engine.weights import LiveWeights
from keras_transformer.model import Transformer
from keras_transformer.text.tokenizer import Tokenizer

_TEXTS_AT_ONCE = 10_000


def ids_in(texts: Iterable[str], tokenizer: Tokenizer) -> list[int]:
    """The target ids that occur in `texts`, with all single characters, numbers and punctuation.

    Those are few, and a sample may well lack the very quotation marks that the model writes.
    """
    if isinstance(texts, str | bytes):
        raise TypeError("`texts` must hold sentences. Received a single string.")
    ids: set[int] = set()
    remaining = iter(texts)
    while some := list(itertools.islice(remaining, _TEXTS_AT_ONCE)):
        ids.update(*tokenizer.encode(some, side="target"))
    if not ids:
        raise InputError("There is no text to make a shortlist from.")
    for id_, piece in enumerate(tokenizer.target.pieces):
        if len(text := piece.lstrip("▁")) == 1 or not any(map(str.isalpha, text)):
            ids.add(id_)
    return sorted(ids)


class Own(NamedTuple):
    """What each sentence adds to the shortlist."""

    ids: tf.Tensor  # (sentences, tokens).
    rows: tf.Tensor  # Theirs of the output matrix: (sentences, 1, tokens, d_model).


class Shortlist:
    """The listed ids, and for each sentence those of its source and those that it must write."""

    def __init__(
        self, listed: Sequence[int], tokenizer: Tokenizer, model: Transformer, weights: LiveWeights
    ) -> None:
        target, layer = tokenizer.target, model.logits
        if max(listed) >= len(target):
            raise InputError(f"The shortlist has id {max(listed)}, of {len(target)} target ids.")
        # With padding always listed, a sentence's list is the same beside any other.
        self._ids = np.unique([0, target.end_id, *listed]).astype(np.int32)
        self._places = np.full(layer.matrix.shape[0], len(self._ids), np.int32)
        self._places[self._ids] = np.arange(len(self._ids))
        target_ids = {piece: i for i, piece in enumerate(target.pieces)}
        self._as_target = np.array([target_ids.get(p, 0) for p in tokenizer.source.pieces], "int32")
        self._listed_logits = weights.output_of_some(layer, self._ids)
        self._rows = weights.output_rows(layer, model.target_embedding)
        self._product = weights.arithmetic.product
        self._bias = layer.bias.value if layer.use_bias else None
        if layer.use_bias:
            weights.variables.append(self._bias)

    def own(self, source: tf.Tensor, required: tf.Tensor) -> Own:
        ids = tf.concat([tf.gather(self._as_target, source), required], axis=1)
        rows = self._rows(tf.reshape(ids, [-1]))
        return Own(ids, tf.reshape(rows, (*tf.unstack(tf.shape(ids[:, None])), rows.shape[1])))

    def logits(self, x: tf.Tensor, grid: Grid, own: Own) -> tf.Tensor:
        """Of the whole vocabulary, at -inf for what is not listed."""
        listed = self._biased(self._listed_logits(x), self._ids)
        # Gathering whole rows is several times faster than gathering columns.
        by_token = tf.pad(tf.transpose(listed), [[0, 1], [0, 0]], constant_values=-np.inf)
        by_sentence = self._product(grid.split(x, x.shape[1]), own.rows, True)[:, 0]
        scores = tf.gather_nd(by_sentence, tf.stack([grid.sentences, grid.places], axis=1))
        ids = tf.gather(own.ids, grid.sentences)
        hypotheses = tf.broadcast_to(tf.range(tf.shape(x)[0])[:, None], tf.shape(ids))
        return tf.tensor_scatter_nd_update(
            tf.transpose(tf.gather(by_token, self._places)),
            tf.stack([hypotheses, ids], axis=2),
            self._biased(scores, ids),
        )

    def _biased(self, scores: tf.Tensor, ids: Any) -> tf.Tensor:
        return scores if self._bias is None else scores + tf.gather(self._bias, ids)
