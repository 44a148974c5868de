"""Beam search with a length penalty (section 6.1 of the paper)."""

from typing import Any, Literal

import tensorflow as tf

from keras_transformer.decoding.arguments import as_integer, refusal
from keras_transformer.decoding.bans import Bans
from keras_transformer.decoding.candidates import Constraints
from keras_transformer.decoding.likeliest import likeliest_tokens
from keras_transformer.decoding.loop import Hypotheses, Step, decode
from keras_transformer.decoding.restraints import Restraints
from keras_transformer.decoding.rules import TokenRules


def beam_search(
    step: Step,
    cache: Any,
    context: Any = (),
    *,
    rules: TokenRules,
    max_lengths: Any,
    beam_size: int = 4,
    length_penalty: float = 0.6,
    n_best: int | tf.Tensor = 1,
    prefix: Any = None,
    prompt: Any = None,
    first_ids: Any = None,
    min_length: Any = 0,
    no_repeat_ngram_size: int = 0,
    repetition_penalty: float = 1.0,
    stopping: Literal["exact", "early"] = "early",
    constraints: Constraints | None = None,
    bans: Bans | None = None,
) -> Hypotheses:
    """The `n_best` best outputs for each sentence. It runs eagerly or inside a `tf.function`.

    Args:
        step: `step(ids, position, cache, context) -> (logits, cache)`. `ids` has one entry for
            each hypothesis, a sentence's hypotheses side by side, and `logits` one row.
        cache: Any nest of tensors with a row for each sentence. From then on its rows follow the
            hypotheses. An axis that is to grow must start empty, or of unknown size.
            Of a `SharedCache`, only a part follows them.
        context: Any nest of tensors that has, and keeps, one row for each sentence.
        rules: The special ids.
        max_lengths: The most tokens in an output, its prefix included: one number, or one for each
            sentence. There the end is forced.
        beam_size: How many hypotheses stay live. 1 is greedy decoding.
        length_penalty: The exponent alpha of ((5 + length) / 6)^alpha, at least 0.
        n_best: At most `beam_size`. With "exact" stopping it never changes the winner.
        prefix: For each sentence, ids that its output must start with: lists, a ragged tensor, or
            a matrix padded with 0 on either side.
        prompt: For each sentence, ids to continue, in the forms of `prefix`. They take the place
            of the start token, and are no part of the output or its score. `step` then gets ids
            and positions of shape (hypotheses, length): first all the prompts, padded with 0 on
            the left, and then one column at a time. It returns the last column's logits.
        first_ids: A token that is fed after the start token, such as the target language: one id,
            or one for each sentence. It is no part of the output, its score or `prefix`.
        min_length: How many tokens an output holds before the end may come: one number, or one for
            each sentence. `max_lengths` wins.
        no_repeat_ngram_size: No run of so many tokens comes twice, unless `prefix` or `constraints`
            demand it. 0 is off. The start token, `first_ids` and `prompt` count, here and below.
        repetition_penalty: Divides the positive logits of tokens that have come before, and
            multiplies the negative ones. Scores are then those of the changed logits. 1 is off.
        stopping: With "early", a sentence stops when no live hypothesis would beat its `n_best`
            finished ones if it ended now. With "exact", only when none could at any length: that
            takes more steps, and under a high penalty it finds long outputs that ramble.
        constraints: Demands on the outputs, such as `Phrases`.
        bans: What single sentences may not write.
    """
    beam_size = as_integer("beam_size", beam_size, least=1)
    if not tf.is_symbolic_tensor(n_best) and as_integer("n_best", n_best, least=1) > beam_size:
        raise ValueError(
            f"`n_best` cannot exceed `beam_size`. Received n_best={n_best}, beam_size={beam_size}."
        )
    if stopping not in ("exact", "early"):
        raise refusal("stopping", '"exact" or "early"', stopping)
    return decode(
        step,
        cache,
        context,
        likeliest_tokens,
        rules=rules,
        max_lengths=max_lengths,
        length_penalty=length_penalty,
        prefix=prefix,
        prompt=prompt,
        first_ids=first_ids,
        restraints=Restraints(
            min_length=min_length,
            no_repeat_ngram_size=no_repeat_ngram_size,
            repetition_penalty=repetition_penalty,
        ),
        beam_size=beam_size,
        n_best=n_best,
        stop_early=stopping == "early",
        constraints=constraints,
        bans=bans,
    )
