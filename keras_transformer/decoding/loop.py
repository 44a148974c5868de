"""The one decoding loop. Beam search and sampling differ only in the tokens that they propose."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

from keras_transformer.decoding import arguments
from keras_transformer.decoding.bans import Bans
from keras_transformer.decoding.candidates import Candidates, Constraints, Offer, pick, top
from keras_transformer.decoding.carrying import (
    loop_shape,
    of_any_size,
    only,
    rows_of,
    with_size_hidden,
)
from keras_transformer.decoding.prompts import aligned, reading_first
from keras_transformer.decoding.restraints import Restraints
from keras_transformer.decoding.rules import IMPOSSIBLE, Progress, TokenRules, vocabulary_size
from keras_transformer.decoding.scoring import penalised

Step: TypeAlias = Callable[[tf.Tensor, tf.Tensor, Any, Any], tuple[tf.Tensor, Any]]

# From logits (sentences, beams, vocabulary), a few tokens for each beam: log-probabilities and ids.
# The last two arguments are how many, and the ids that each beam is barred from.
Propose: TypeAlias = Callable[
    [tf.Tensor, TokenRules, Progress, int, tf.Tensor | None], tuple[tf.Tensor, tf.Tensor]
]


class Hypotheses(NamedTuple):
    """Token sequences for each sentence, best first.

    Attributes:
        ids: (sentences, hypotheses, length), without start and end tokens, padded with 0.
        scores: (sentences, hypotheses). -inf marks a place that nothing filled.
    """

    ids: tf.Tensor
    scores: tf.Tensor


class SharedCache(NamedTuple):
    """A cache of which only a part must be reordered.

    Attributes:
        own: Any nest of tensors whose rows follow the hypotheses, as a plain cache's do.
        shared: Any nest that starts with a row for each sentence, and is left to the step.
    """

    own: Any
    shared: Any


class _Open(NamedTuple):
    """The sentences that are still being searched."""

    rows: tf.Tensor
    max_lengths: tf.Tensor
    prefix: tf.Tensor
    context: Any


class _Live(NamedTuple):
    """Their hypotheses, from the start token on, with the states that the constraints keep."""

    ids: tf.Tensor
    scores: tf.Tensor
    states: Any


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
    first_ids: Any,
    restraints: Restraints,
    beam_size: int = 1,
    n_best: int | tf.Tensor = 1,
    stop_early: bool = False,
    constraints: Constraints | None = None,
    bans: Bans | None = None,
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
    size, restraints = tf.shape(max_lengths)[0], restraints.for_each(max_lengths)
    opening = None  # What the model is fed before the output, if that is not just the start token.
    if prompt is not None:
        if first_ids is not None:
            raise ValueError("A `prompt` takes no `first_ids`. Put them in the prompt.")
        opening = aligned(given["prompt"], rules.start_id)
        step, cache, context = reading_first(opening, step, cache, context)
    if first_ids is not None:
        first_ids = arguments.as_first_ids(first_ids, max_lengths=max_lengths)
        opening = tf.stack([tf.fill([size], rules.start_id), first_ids], axis=1)
    width = tf.maximum(tf.reduce_max(max_lengths), 0)
    prefix = given.get("prefix", tf.zeros((size, 0), tf.int32))
    # Twice the beam, so that enough stay live however many end. Greedy takes the best alone.
    candidates = 2 * beam_size if beam_size > 1 else 1

    def history_of(live: _Live, rows: tf.Tensor) -> tf.Tensor:
        if opening is None or not restraints.reads_history:
            return live.ids
        of_beams = tf.gather(opening, rows[:, None] + tf.zeros_like(live.ids[:, :, 0]))
        return tf.concat([of_beams, live.ids[:, :, 1:]], 2)

    def choose(logits: tf.Tensor, progress: Progress, rows: tf.Tensor, live: _Live) -> Candidates:
        history = history_of(live, rows)
        logits = restraints.penalised(logits, history)
        barred = restraints.barred(history, rows, progress, rules.end_id, logits.shape[-1])
        proposed = propose(logits, rules.of(rows), progress, candidates, barred)
        offer = Offer(live.scores, logits, *proposed)
        if bans is not None:
            offer = bans.applied(offer, live.ids, rows)
        best = offer.best(candidates, rules.end_id, live.states)
        if constraints is None:
            return best
        return constraints.revise(best, offer, live.states, rows, progress)

    def advance(
        position: tf.Tensor, sentences: _Open, live: _Live, cache: Any, finished: Hypotheses
    ) -> tuple[tf.Tensor, _Open, _Live, Any, Hypotheses]:
        last_ids = live.ids[:, :, -1]
        count, beams = tf.unstack(tf.shape(last_ids))
        ids, place = tf.reshape(last_ids, [-1]), position
        if first_ids is not None:  # Up to position 0, each sentence has one hypothesis.
            ids = tf.cond(tf.equal(position, 0), lambda: first_ids, lambda: ids)
            place = position + 1
        logits, cache = step(ids, place, cache, sentences.context)
        vocabulary = vocabulary_size(logits)
        arguments.check_in_vocabulary(
            vocabulary, start_id=rules.start_id, end_id=rules.end_id, prefix=prefix
        )
        logits = tf.reshape(tf.cast(logits, tf.float32), (count, beams, vocabulary))
        progress = Progress(position, last_ids, sentences.max_lengths, sentences.prefix)
        chosen = functools.partial(choose, logits, progress, sentences.rows, live)
        if first_ids is None:
            best = chosen()
        else:
            best = tf.cond(position < 0, lambda: _unchanged(live), chosen)
        ended = tf.equal(best.tokens, rules.end_id)

        def with_those_that_end() -> Hypotheses:
            new = Hypotheses(
                tf.pad(pick(live.ids, best.parents), [[0, 0], [0, 0], [0, width - position]]),
                tf.where(ended, penalised(best.totals, position + 1, length_penalty), IMPOSSIBLE),
            )
            return _with_the_best(finished, sentences.rows, new, beam_size)

        all_ended = tf.cond(tf.reduce_any(ended), with_those_that_end, lambda: finished)

        _, kept = top(best.priorities, beam_size)
        parents, tokens, scores, states = pick(
            (best.parents, best.tokens, tf.where(ended, IMPOSSIBLE, best.totals), best.states), kept
        )
        ids = tf.concat([pick(live.ids, parents), tokens[..., None]], 2)
        grown = _Live(ids if first_ids is None else ids[:, :, : position + 2], scores, states)
        cache_rows = tf.range(count)[:, None] * beams + parents

        # A log-probability only falls, so no hypothesis can beat its own at the longest length.
        length = position + 1 if stop_early else sentences.max_lengths
        to_beat = tf.gather(all_ended.scores[:, n_best - 1], sentences.rows)
        going_on = penalised(scores[:, 0], length + 1, length_penalty) > to_beat
        own, shared = cache if isinstance(cache, SharedCache) else (cache, ())
        if beam_size == 1:  # Each row continues itself, so the cache moves only when one ends.
            still_open, grown, own = only(going_on, (sentences, grown, own))
        else:
            still_open, grown, cache_rows = only(going_on, (sentences, grown, cache_rows))
            own = rows_of(own, tf.reshape(cache_rows, [-1]))
        cache = SharedCache(own, shared) if isinstance(cache, SharedCache) else own
        return position + 1, still_open, grown, cache, all_ended

    start = (
        tf.constant(0 if first_ids is None else -1),  # At -1 the start token is only read.
        _Open(tf.range(size), max_lengths, arguments.padded_on_the_right(prefix), context),
        _Live(
            with_size_hidden(tf.fill((size, 1, 1), rules.start_id)),
            with_size_hidden(tf.zeros((size, 1))),
            () if constraints is None else constraints.start(),
        ),
        cache,
        Hypotheses(
            tf.zeros((size, beam_size, 1 + width), tf.int32), tf.fill((size, beam_size), IMPOSSIBLE)
        ),
    )
    shapes = list(tf.nest.map_structure(loop_shape, start))
    for growing in (2, 4):
        shapes[growing] = tf.nest.map_structure(of_any_size, start[growing])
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
        tf.where(filled[..., None], finished.ids[:, :n_best, 1:], 0),
        tf.where(filled, scores, IMPOSSIBLE),
    )


def _unchanged(live: _Live) -> Candidates:
    """Each sentence's one hypothesis goes on, with padding for a token."""
    zeros = tf.zeros_like(live.scores, tf.int32)
    return Candidates(zeros, zeros, live.scores, live.scores, live.states)


def _without_context(step: Step) -> Step:
    """A loop cannot carry None."""
    return lambda ids, position, cache, _: step(ids, position, cache, None)


def _with_the_best(old: Hypotheses, rows: tf.Tensor, new: Hypotheses, count: int) -> Hypotheses:
    """`old`, in which those rows hold the `count` best of their own and the `new`."""
    ids, scores = (tf.concat(pair, axis=1) for pair in zip(rows_of(old, rows), new, strict=True))
    scores, chosen = top(scores, count)
    return Hypotheses(
        tf.tensor_scatter_nd_update(old.ids, rows[:, None], pick(ids, chosen)),
        tf.tensor_scatter_nd_update(old.scores, rows[:, None], scores),
    )
