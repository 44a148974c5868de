"""The search from ids to ids: what `Transformer.generate` runs, and a bare model's export holds."""

from typing import Any, Literal

import tensorflow as tf

from keras_transformer.architecture import Architecture
from keras_transformer.decoding import Hypotheses, Restraints, TokenRules, arguments, beam_search
from keras_transformer.engine.batching import Batching, one_for_each_core
from keras_transformer.engine.choosing import Model, network_of
from keras_transformer.engine.starting import quick_start
from keras_transformer.engine.tracing import traced_once


class Generator:
    """Takes the arguments of `Transformer.generate`. One graph serves every shape and limit."""

    def __init__(
        self,
        model: Model,
        rules: TokenRules,
        *,
        beam_size: int,
        length_penalty: float,
        stopping: Literal["exact", "early"],
        n_best: int = 1,
        no_repeat_ngram_size: int = 0,
        repetition_penalty: float = 1.0,
        batching: Batching | None = None,
        is_fixed: bool = False,
        quantize: Literal["int8"] | None = None,
    ) -> None:
        self._architecture, self._rules = model.architecture, rules
        self._batching = batching or Batching(parallel=one_for_each_core())
        _check_rules(rules, self._architecture)
        self._beam_size = arguments.as_integer("beam_size", beam_size, least=1)
        self._n_best = arguments.as_integer("n_best", n_best, least=1)
        self._options: dict[str, Any] = {
            "length_penalty": length_penalty,
            "stopping": stopping,
            "no_repeat_ngram_size": no_repeat_ngram_size,
            "repetition_penalty": repetition_penalty,
        }
        self._network = network_of(model, is_fixed=is_fixed, quantize=quantize)
        self._search = traced_once(self._search_all)

    def __call__(
        self, source: Any, max_length: Any = None, *, min_length: Any = 0, first_ids: Any = None
    ) -> Hypotheses:
        source = arguments.as_id_rows("source", source)
        arguments.check_in_vocabulary(self._architecture.vocab_size, source=source)
        source = arguments.without_spare_padding(source)
        if (source.shape[1] or 0) > (positions := self._architecture.most_positions):
            raise ValueError(
                f"`source` may have {positions} ids in a row, where the learned positions end. "
                f"Received {source.shape[1]}."
            )
        by_row = {}
        if Restraints(min_length=min_length).has_min_length:
            by_row["min_length"] = arguments.as_max_lengths("min_length", min_length, source=source)
        if max_length is None:
            max_length = tf.math.count_nonzero(source, 1, dtype=tf.int32) + arguments.EXTRA_LENGTH
            max_length = tf.maximum(max_length, by_row.get("min_length", 0))
        limits = arguments.as_max_lengths("max_length", max_length, source=source)
        # The start token takes a position, and so does a first id.
        by_row["max_lengths"] = tf.minimum(limits, positions - 1 - (first_ids is not None))
        if first_ids is not None:
            by_row["first_ids"] = arguments.as_first_ids(first_ids, source=source)
            arguments.check_in_vocabulary(self._architecture.output_size, first_ids=first_ids)
        with quick_start():
            return self._search(source, by_row)

    def _search_all(self, source: tf.Tensor, by_row: dict[str, tf.Tensor]) -> Hypotheses:
        """An empty row gets an empty output, with a score of 0."""
        if self._architecture.position_scheme:  # Such positions do not count padding.
            source = arguments.padded_on_the_right(source)
        lengths = arguments.extents(source)
        width = tf.maximum(tf.reduce_max(tf.where(lengths > 0, by_row["max_lengths"], 0)), 0)

        def search(rows: tf.Tensor) -> Hypotheses:
            sources = arguments.without_spare_padding(tf.gather(source, rows))
            step, cache, context = self._network.start_decoding(sources, self._beam_size)
            ids, scores = beam_search(
                step,
                cache,
                context,
                rules=self._rules,
                beam_size=self._beam_size,
                n_best=self._n_best,
                **self._options,
                **{name: tf.gather(values, rows) for name, values in by_row.items()},
            )
            return Hypotheses(tf.pad(ids, [[0, 0], [0, 0], [0, width - tf.shape(ids)[2]]]), scores)

        shape = (tf.size(lengths), self._n_best)
        certain = tf.broadcast_to([0.0] + [float("-inf")] * (self._n_best - 1), shape)
        empty = Hypotheses(tf.zeros((*shape, width), tf.int32), certain)
        return self._batching.for_beam(self._beam_size).map(search, lengths, empty)


def _check_rules(rules: TokenRules, architecture: Architecture) -> None:
    if rules.start_id == 0:
        raise ValueError("`start_id` cannot be 0, which a Transformer masks as padding.")
    if min(rules.banned_ids, default=0) < 0 or rules.end_id in rules.banned_ids:
        raise arguments.refusal("banned_ids", "ids from 0, other than `end_id`", rules.banned_ids)
    arguments.check_in_vocabulary(
        architecture.output_size,
        start_id=rules.start_id,
        end_id=rules.end_id,
        banned_ids=rules.banned_ids,
    )
