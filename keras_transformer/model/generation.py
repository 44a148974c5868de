"""`Transformer.generate`: the search over a model's own step, traced once for all shapes."""

import functools
import weakref
from typing import Any

import tensorflow as tf

from keras_transformer.decoding import Hypotheses, TokenRules, arguments, beam_search

_KEPT_GRAPHS = 8


def generate(
    model: Any,
    source: Any,
    *,
    start_id: int,
    end_id: int,
    banned_ids: Any,
    max_length: Any,
    **options: Any,
) -> Hypotheses:
    rules = TokenRules(start_id=start_id, end_id=end_id, banned_ids=banned_ids)
    _check_rules(rules, model.target_embedding.vocab_size)
    source = arguments.as_id_rows("source", source)
    arguments.check_in_vocabulary(model.source_embedding.vocab_size, source=source)
    source = arguments.without_spare_padding(source)

    lengths = tf.math.count_nonzero(source, axis=1, dtype=tf.int32)
    if max_length is None:
        max_length = lengths + arguments.EXTRA_LENGTH
    limits = arguments.as_max_lengths("max_length", max_length, source=source)
    if positions := model.target_embedding.position_encoding.max_length:
        if (source.shape[1] or 0) > positions:
            raise ValueError(
                f"`source` may have {positions} ids in a row, where the learned positions end. "
                f"Received {source.shape[1]}."
            )
        limits = tf.minimum(limits, positions - 1)  # The start token takes one.
    return _graphs_of(model).traced(rules, **options)(source, limits)


def _search(
    model: Any, rules: TokenRules, source: tf.Tensor, limits: tf.Tensor, **options: Any
) -> Hypotheses:
    """An empty row gets an empty output, with a score of 0."""
    empty = tf.reduce_all(tf.equal(source, 0), axis=1)
    found = beam_search(
        model.decode_step,
        *model.start_decoding(source),
        rules=rules,
        max_lengths=tf.where(empty, 0, limits),
        **options,
    )
    certain = empty[:, None] & tf.math.is_finite(found.scores)
    return found._replace(scores=tf.where(certain, 0.0, found.scores))


class _Graphs:
    """A model's searches. They read its variables, so they last until it gains or loses one."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._weights = [weakref.ref(weight) for weight in model.weights]
        self.traced = functools.lru_cache(_KEPT_GRAPHS, typed=True)(self._trace)

    def are_current(self) -> bool:
        return [id(weight()) for weight in self._weights] == list(map(id, self._model.weights))

    def _trace(self, rules: TokenRules, **options: Any) -> Any:
        return tf.function(
            lambda source, limits: _search(self._model, rules, source, limits, **options),
            input_signature=[tf.TensorSpec([None, None], "int32"), tf.TensorSpec([None], "int32")],
            autograph=False,
        )


def _graphs_of(model: Any) -> _Graphs:
    # Keras neither tracks nor saves a plain object, and it is freed with the model.
    graphs = getattr(model, "_generation_graphs", None)
    if graphs is None or not graphs.are_current():
        graphs = model._generation_graphs = _Graphs(model)
    return graphs


def _check_rules(rules: TokenRules, vocab_size: int) -> None:
    if rules.start_id == 0:
        raise ValueError("`start_id` cannot be 0, which a Transformer masks as padding.")
    if min(rules.banned_ids, default=0) < 0 or rules.end_id in rules.banned_ids:
        raise arguments.refusal("banned_ids", "ids from 0, other than `end_id`", rules.banned_ids)
    arguments.check_in_vocabulary(
        vocab_size, start_id=rules.start_id, end_id=rules.end_id, banned_ids=rules.banned_ids
    )
