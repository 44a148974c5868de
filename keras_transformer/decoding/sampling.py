"""Drawing outputs at random, with any of keras-nlp's samplers that pick one token at a time."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.decoding.beam_search import Hypotheses, Step, loop_shape
from keras_transformer.decoding.rules import IMPOSSIBLE, TokenRules
from keras_transformer.decoding.scoring import penalised


class _Open(NamedTuple):
    """The sentences that have not ended."""

    rows: tf.Tensor
    max_lengths: tf.Tensor
    prefix: tf.Tensor
    context: Any
    cache: Any
    last_ids: tf.Tensor
    totals: tf.Tensor


def sample(
    step: Step,
    cache: Any,
    context: Any = (),
    *,
    sampler: Any,
    rules: TokenRules,
    max_lengths: tf.Tensor,
    length_penalty: float = 0.6,
    prefix: tf.Tensor | None = None,
) -> Hypotheses:
    """One output for each sentence. It runs eagerly or inside a `tf.function`.

    The score is the one that `beam_search` would give that output, whatever the temperature.

    Args:
        sampler: From `keras_nlp.samplers`: a `TopKSampler`, `TopPSampler`, `RandomSampler` or
            `GreedySampler`, or a subclass of `Sampler` with a `get_next_token` of its own. It
            chooses among the tokens that `rules` allow. Its seed advances with each token.
        step, cache, context, rules, max_lengths, length_penalty, prefix: As for `beam_search`.
    """
    max_lengths = tf.cast(max_lengths, tf.int32)
    size = tf.shape(max_lengths)[0]
    width = tf.maximum(tf.reduce_max(max_lengths), 0)
    prefix = tf.zeros((size, 0), tf.int32) if prefix is None else tf.cast(prefix, tf.int32)

    def advance(
        position: tf.Tensor, sentences: _Open, ids: tf.Tensor, scores: tf.Tensor
    ) -> tuple[tf.Tensor, _Open, tf.Tensor, tf.Tensor]:
        logits, cache = step(sentences.last_ids, position, sentences.cache, sentences.context)
        log_probs = rules.apply(
            tf.nn.log_softmax(tf.cast(logits, tf.float32))[:, None],
            position=position,
            last_ids=sentences.last_ids[:, None],
            max_lengths=sentences.max_lengths,
            prefix=sentences.prefix,
        )[:, 0]
        tokens = _draw(sampler, log_probs, rules.end_id)
        totals = sentences.totals + tf.gather(log_probs, tokens, batch_dims=1)
        going_on = tf.not_equal(tokens, rules.end_id)

        places = tf.stack([sentences.rows, tf.fill(tf.shape(tokens), position)], axis=1)
        ids = tf.tensor_scatter_nd_update(ids, places, tf.where(going_on, tokens, 0))
        scores = tf.tensor_scatter_nd_update(
            scores, sentences.rows[:, None], penalised(totals, position + 1, length_penalty)
        )
        grown = sentences._replace(cache=cache, last_ids=tokens, totals=totals)

        def without_the_ended() -> _Open:
            kept = tf.where(going_on)[:, 0]
            return tf.nest.map_structure(lambda tensor: tf.gather(tensor, kept), grown)

        remaining = tf.cond(tf.reduce_all(going_on), lambda: grown, without_the_ended)
        return position + 1, remaining, ids, scores

    start_ids, zeros = tf.fill([size], rules.start_id), tf.zeros([size])
    sentences = _Open(tf.range(size), max_lengths, prefix, context, cache, start_ids, zeros)
    # The last column of the ids is for the end token that follows the longest output.
    start = (0, sentences, tf.zeros((size, width + 1), tf.int32), zeros)
    start = tf.nest.map_structure(tf.convert_to_tensor, start)
    *_, ids, scores = tf.while_loop(
        lambda _, sentences, *rest: tf.size(sentences.rows) > 0,
        advance,
        start,
        shape_invariants=tf.nest.map_structure(loop_shape, start),
        parallel_iterations=1,
    )
    found = scores[:, None] > IMPOSSIBLE
    return Hypotheses(
        tf.where(found, ids[:, :width], 0)[:, None], tf.where(found, scores[:, None], IMPOSSIBLE)
    )


def _draw(sampler: Any, log_probs: tf.Tensor, end_id: int) -> tf.Tensor:
    """A token for each row. Where none is possible, the end."""
    best = tf.reduce_max(log_probs, axis=-1, keepdims=True)
    only_the_end = tf.one_hot(end_id, log_probs.shape[-1], 0.0, IMPOSSIBLE)
    # With the best at 0, no temperature is so low that every token overflows.
    logits = tf.where(best > IMPOSSIBLE, log_probs - best, only_the_end)
    return tf.cast(sampler.get_next_token(sampler.compute_probabilities(logits)), tf.int32)
