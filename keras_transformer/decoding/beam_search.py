"""Beam search with a length penalty (section 6.1 of the paper)."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

from keras_transformer.decoding.rules import IMPOSSIBLE, TokenRules
from keras_transformer.decoding.scoring import penalised

Step: TypeAlias = Callable[[tf.Tensor, tf.Tensor, Any, Any], tuple[tf.Tensor, Any]]

_BLOCK = 32  # Tokens in each block of `_top_by_blocks`.


class Hypotheses(NamedTuple):
    """Token sequences for each sentence, best first.

    Attributes:
        ids: (sentences, hypotheses, length), without start and end tokens, padded with 0.
        scores: (sentences, hypotheses). -inf marks a place that nothing filled.
    """

    ids: tf.Tensor
    scores: tf.Tensor


class _Open(NamedTuple):
    """The sentences that are still being searched."""

    rows: tf.Tensor
    max_lengths: tf.Tensor
    prefix: tf.Tensor
    context: Any


def beam_search(
    step: Step,
    cache: Any,
    context: Any = (),
    *,
    rules: TokenRules,
    max_lengths: tf.Tensor,
    beam_size: int = 4,
    length_penalty: float = 0.6,
    n_best: int | tf.Tensor = 1,
    prefix: tf.Tensor | None = None,
) -> Hypotheses:
    """The `n_best` best outputs for each sentence. It runs eagerly or inside a `tf.function`.

    Args:
        step: `step(ids, position, cache, context) -> (logits, cache)`. `ids` has one entry for
            each hypothesis, a sentence's hypotheses side by side, and `logits` one row.
        cache: Any nest of tensors with a row for each sentence. From then on its rows follow the
            hypotheses. An axis that is to grow must start empty, or of unknown size.
        context: Any nest of tensors that has, and keeps, one row for each sentence.
        rules: The special ids.
        max_lengths: (sentences,), the most tokens in each output. There the end is forced.
        beam_size: How many hypotheses stay live. 1 is greedy decoding.
        length_penalty: The exponent alpha of ((5 + length) / 6)^alpha, at least 0.
        n_best: At most `beam_size`. It changes how long the search goes on, never the winner.
        prefix: (sentences, any length), ids that each output must start with, padded with 0.
    """
    if (
        beam_size < 1
        or length_penalty < 0
        or (isinstance(n_best, int) and not 1 <= n_best <= beam_size)
    ):
        raise ValueError(
            "Expected 1 <= n_best <= beam_size and length_penalty >= 0. Received "
            f"n_best={n_best}, beam_size={beam_size} and length_penalty={length_penalty}."
        )
    max_lengths = tf.cast(max_lengths, tf.int32)
    size = tf.shape(max_lengths)[0]
    width = tf.maximum(tf.reduce_max(max_lengths), 0)
    prefix = tf.zeros((size, 0), tf.int32) if prefix is None else tf.cast(prefix, tf.int32)
    # Twice the beam, so that enough stay live however many end. Greedy takes the best alone.
    candidates = 2 * beam_size if beam_size > 1 else 1

    def advance(
        position: tf.Tensor, sentences: _Open, live: Hypotheses, cache: Any, finished: Hypotheses
    ) -> tuple[tf.Tensor, _Open, Hypotheses, Any, Hypotheses]:
        last_ids = live.ids[:, :, -1]
        logits, cache = step(tf.reshape(last_ids, [-1]), position, cache, sentences.context)
        count, beams = tf.unstack(tf.shape(last_ids))
        log_probs = rules.apply(
            tf.reshape(
                tf.nn.log_softmax(tf.cast(logits, tf.float32)), (count, beams, logits.shape[-1])
            ),
            position=position,
            last_ids=last_ids,
            max_lengths=sentences.max_lengths,
            prefix=sentences.prefix,
        )
        totals, parents, tokens = _best_continuations(live.scores, log_probs, candidates)
        ids = _pick(live.ids, parents)
        ended = tf.equal(tokens, rules.end_id)

        new = Hypotheses(
            tf.pad(ids[:, :, 1:], [[0, 0], [0, 0], [0, width - position]]),
            tf.where(ended, penalised(totals, position + 1, length_penalty), IMPOSSIBLE),
        )
        best = _best_of(_rows(finished, sentences.rows), new, beam_size)
        finished = tf.nest.map_structure(
            lambda old, rows: tf.tensor_scatter_nd_update(old, sentences.rows[:, None], rows),
            finished,
            best,
        )

        scores, kept = _top(tf.where(ended, IMPOSSIBLE, totals), beam_size)
        live = Hypotheses(_pick(tf.concat([ids, tokens[..., None]], axis=2), kept), scores)
        cache_rows = tf.range(count)[:, None] * beams + _pick(parents, kept)

        # A log-probability only falls, so no hypothesis can beat its own at the longest length.
        bound = penalised(scores[:, 0], sentences.max_lengths + 1, length_penalty)
        going_on = bound > best.scores[:, n_best - 1]
        remaining = (sentences, live, cache_rows)
        sentences, live, cache_rows = tf.cond(
            tf.reduce_all(going_on),
            lambda: remaining,
            lambda: _rows(remaining, tf.where(going_on)[:, 0]),
        )
        return position + 1, sentences, live, _rows(cache, tf.reshape(cache_rows, [-1])), finished

    start = (
        tf.constant(0),
        _Open(tf.range(size), max_lengths, prefix, context),
        Hypotheses(tf.fill((size, 1, 1), rules.start_id), tf.zeros((size, 1))),
        cache,
        Hypotheses(
            tf.zeros((size, beam_size, width), tf.int32), tf.fill((size, beam_size), IMPOSSIBLE)
        ),
    )
    start = tf.nest.map_structure(tf.convert_to_tensor, start)
    shapes = list(tf.nest.map_structure(loop_shape, start))
    shapes[2] = shapes[4] = Hypotheses(tf.TensorShape([None] * 3), tf.TensorShape([None] * 2))
    *_, finished = tf.while_loop(
        lambda _, sentences, *rest: tf.size(sentences.rows) > 0,
        advance,
        start,
        shape_invariants=tuple(shapes),
        parallel_iterations=1,
    )
    scores = finished.scores[:, :n_best]
    return Hypotheses(tf.where(scores[..., None] > IMPOSSIBLE, finished.ids[:, :n_best], 0), scores)


def loop_shape(tensor: tf.Tensor) -> tf.TensorShape:
    """What stays known of a shape from step to step: rows come and go, and empty axes grow."""
    return tf.TensorShape(
        [size or None if axis else None for axis, size in enumerate(tensor.shape)]
    )


def _best_continuations(
    scores: tf.Tensor, log_probs: tf.Tensor, count: int
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Each sentence's `count` best totals, the beams that they continue, and their tokens."""
    best, tokens = _top_by_blocks(log_probs, count)
    sentences, _, per_beam = tf.unstack(tf.shape(best))
    totals, chosen = _top(tf.reshape(scores[..., None] + best, (sentences, -1)), count)
    return totals, chosen // per_beam, _pick(tf.reshape(tokens, (sentences, -1)), chosen)


def _top_by_blocks(log_probs: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
    """`_top`, faster: the best `count` tokens lie in the `count` blocks with the best maxima."""
    vocab_size, (sentences, beams, _) = log_probs.shape[-1], tf.unstack(tf.shape(log_probs))
    if vocab_size < 4 * count * _BLOCK:
        return _top(log_probs, count)
    if spare := -vocab_size % _BLOCK:
        log_probs = tf.pad(log_probs, [[0, 0], [0, 0], [0, spare]], constant_values=IMPOSSIBLE)
    blocks = tf.reshape(log_probs, (sentences * beams, (vocab_size + spare) // _BLOCK, _BLOCK))
    _, chosen = tf.math.top_k(tf.reduce_max(blocks, axis=2), count)
    best, places = tf.math.top_k(tf.reshape(_pick(blocks, chosen), (-1, count * _BLOCK)), count)
    tokens = _pick(chosen, places // _BLOCK) * _BLOCK + places % _BLOCK
    shape = (sentences, beams, count)
    return tf.reshape(best, shape), tf.reshape(tf.minimum(tokens, vocab_size - 1), shape)


def _best_of(old: Hypotheses, new: Hypotheses, count: int) -> Hypotheses:
    scores, chosen = _top(tf.concat([old.scores, new.scores], axis=1), count)
    return Hypotheses(_pick(tf.concat([old.ids, new.ids], axis=1), chosen), scores)


def _top(values: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.math.top_k(values, tf.minimum(count, tf.shape(values)[-1]))


def _pick(values: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    return tf.gather(values, columns, batch_dims=1)


def _rows(nest: Any, rows: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), nest)
