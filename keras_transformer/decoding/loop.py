"""The one decoding loop. Beam search and sampling differ only in the tokens that they propose."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

from keras_transformer.decoding import arguments
from keras_transformer.decoding.prompts import reading_first
from keras_transformer.decoding.rules import IMPOSSIBLE, Progress, TokenRules, vocabulary_size
from keras_transformer.decoding.scoring import penalised

Step: TypeAlias = Callable[[tf.Tensor, tf.Tensor, Any, Any], tuple[tf.Tensor, Any]]

# From logits (sentences, beams, vocabulary), a few tokens for each beam: log-probabilities and ids.
Propose: TypeAlias = Callable[[tf.Tensor, TokenRules, Progress, int], tuple[tf.Tensor, tf.Tensor]]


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


def decode(
    step: Step,
    cache: Any,
    context: Any,
    propose: Propose,
    *,
    rules: TokenRules,
    max_lengths: Any,
    length_penalty: float,
    prefix: Any,
    prompt: Any,
    beam_size: int = 1,
    n_best: int | tf.Tensor = 1,
    stop_early: bool = False,
) -> Hypotheses:
    """Grows hypotheses by the tokens of `propose`. The other arguments are `beam_search`'s."""
    if not isinstance(rules, TokenRules):
        raise arguments.refusal("rules", "a `TokenRules(start_id=..., end_id=...)`", rules)
    arguments.check_length_penalty(length_penalty)
    if context is None:
        step, context = _without_context(step), ()
    cache, context = tf.nest.map_structure(tf.convert_to_tensor, (cache, context))
    given = {
        name: arguments.as_id_rows(name, rows)
        for name, rows in {"prefix": prefix, "prompt": prompt}.items()
        if rows is not None
    }
    max_lengths = arguments.as_max_lengths(
        "max_lengths", max_lengths, cache=cache, context=context, **given
    )
    if "prompt" in given:
        step, cache, context = reading_first(given["prompt"], rules.start_id, step, cache, context)
    size = tf.shape(max_lengths)[0]
    width = tf.maximum(tf.reduce_max(max_lengths), 0)
    prefix = given.get("prefix", tf.zeros((size, 0), tf.int32))
    # Twice the beam, so that enough stay live however many end. Greedy takes the best alone.
    candidates = 2 * beam_size if beam_size > 1 else 1

    def advance(
        position: tf.Tensor, sentences: _Open, live: Hypotheses, cache: Any, finished: Hypotheses
    ) -> tuple[tf.Tensor, _Open, Hypotheses, Any, Hypotheses]:
        last_ids = live.ids[:, :, -1]
        count, beams = tf.unstack(tf.shape(last_ids))
        logits, cache = step(tf.reshape(last_ids, [-1]), position, cache, sentences.context)
        logits = tf.cast(logits, tf.float32)
        vocabulary = vocabulary_size(logits)
        arguments.check_in_vocabulary(
            vocabulary, start_id=rules.start_id, end_id=rules.end_id, prefix=prefix
        )
        progress = Progress(position, last_ids, sentences.max_lengths, sentences.prefix)
        logits = tf.reshape(logits, (count, beams, vocabulary))
        log_probs, tokens = propose(logits, rules, progress, candidates)

        totals, chosen = _top(_side_by_side(live.scores[..., None] + log_probs), candidates)
        parents, tokens = chosen // tf.shape(tokens)[2], _pick(_side_by_side(tokens), chosen)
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
        length = position + 1 if stop_early else sentences.max_lengths
        going_on = penalised(scores[:, 0], length + 1, length_penalty) > best.scores[:, n_best - 1]
        if beam_size == 1:  # Each row continues itself, so the cache moves only when one ends.
            sentences, live, cache = _only(going_on, (sentences, live, cache))
        else:
            sentences, live, cache_rows = _only(going_on, (sentences, live, cache_rows))
            cache = _rows(cache, tf.reshape(cache_rows, [-1]))
        return position + 1, sentences, live, cache, finished

    start = (
        tf.constant(0),
        _Open(tf.range(size), max_lengths, arguments.padded_on_the_right(prefix), context),
        Hypotheses(tf.fill((size, 1, 1), rules.start_id), tf.zeros((size, 1))),
        cache,
        Hypotheses(
            tf.zeros((size, beam_size, width), tf.int32), tf.fill((size, beam_size), IMPOSSIBLE)
        ),
    )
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
    filled = scores > IMPOSSIBLE
    return Hypotheses(
        tf.where(filled[..., None], finished.ids[:, :n_best], 0),
        tf.where(filled, scores, IMPOSSIBLE),
    )


def _without_context(step: Step) -> Step:
    """A loop cannot carry None."""
    return lambda ids, position, cache, _: step(ids, position, cache, None)


def loop_shape(tensor: tf.Tensor) -> tf.TensorShape:
    """What stays known of a shape from step to step: rows come and go, and empty axes grow."""
    return tf.TensorShape(
        [size or None if axis else None for axis, size in enumerate(tensor.shape)]
    )


def _best_of(old: Hypotheses, new: Hypotheses, count: int) -> Hypotheses:
    scores, chosen = _top(tf.concat([old.scores, new.scores], axis=1), count)
    return Hypotheses(_pick(tf.concat([old.ids, new.ids], axis=1), chosen), scores)


def _side_by_side(per_beam: tf.Tensor) -> tf.Tensor:
    return tf.reshape(per_beam, (tf.shape(per_beam)[0], -1))


def _top(values: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.math.top_k(values, tf.minimum(count, tf.shape(values)[-1]))


def _pick(values: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    return tf.gather(values, columns, batch_dims=1)


def _rows(nest: Any, rows: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), nest)


def _only(wanted: tf.Tensor, nest: Any) -> Any:
    """The wanted rows, with no copy when that is all of them."""
    return tf.cond(tf.reduce_all(wanted), lambda: nest, lambda: _rows(nest, tf.where(wanted)[:, 0]))
