"""Drawing outputs at random, with any of keras-nlp's samplers that pick one token at a time."""

import functools
from typing import Any

import tensorflow as tf

from keras_transformer.decoding.arguments import refusal
from keras_transformer.decoding.loop import Hypotheses, Step, decode
from keras_transformer.decoding.restraints import Restraints
from keras_transformer.decoding.rules import IMPOSSIBLE, Progress, TokenRules, allowed_log_probs

# keras-nlp's own defaults, k = 5 and p = 0.1, are all but greedy.
_NAMED: dict[str, tuple[str, dict[str, float]]] = {
    "greedy": ("GreedySampler", {}),
    "random": ("RandomSampler", {}),
    "top_k": ("TopKSampler", {"k": 50}),
    "top_p": ("TopPSampler", {"p": 0.9}),
}


def sample(
    step: Step,
    cache: Any,
    context: Any = (),
    *,
    sampler: Any,
    rules: TokenRules,
    max_lengths: Any,
    length_penalty: float = 0.6,
    prefix: Any = None,
    prompt: Any = None,
    first_ids: Any = None,
    min_length: Any = 0,
    no_repeat_ngram_size: int = 0,
    repetition_penalty: float = 1.0,
) -> Hypotheses:
    """One output for each sentence. It runs eagerly or inside a `tf.function`.

    The score is the one that `beam_search` would give that output, whatever the temperature.

    Args:
        sampler: From `keras_nlp.samplers`: a `TopKSampler`, `TopPSampler`, `RandomSampler` or
            `GreedySampler`, or a subclass of `Sampler` with a `get_next_token` of its own. It
            chooses among the tokens that `rules` allow. Its seed advances with each token.
            "top_k", "top_p", "random" and "greedy" name those four, with k = 50 and p = 0.9.

    The other arguments are those of `beam_search`.
    """
    return decode(
        step,
        cache,
        context,
        functools.partial(_draw, _as_sampler(sampler)),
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
    )


def _draw(
    sampler: Any,
    logits: tf.Tensor,
    rules: TokenRules,
    progress: Progress,
    count: int,
    barred: tf.Tensor | None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """A token for each sentence's one beam. Where none is possible, the end."""
    log_probs = allowed_log_probs(logits, rules, progress, barred)[:, 0]
    best = tf.reduce_max(log_probs, axis=-1, keepdims=True)
    only_the_end = tf.one_hot(rules.end_id, log_probs.shape[-1], 0.0, IMPOSSIBLE)
    # With the best at 0, no temperature is so low that every token overflows.
    logits = tf.where(best > IMPOSSIBLE, log_probs - best, only_the_end)
    if (spare := (getattr(sampler, "k", None) or 0) - logits.shape[-1]) > 0:
        logits = tf.pad(logits, [[0, 0], [0, spare]], constant_values=IMPOSSIBLE)
    tokens = tf.cast(sampler.get_next_token(sampler.compute_probabilities(logits)), tf.int32)
    return tf.gather(log_probs, tokens, batch_dims=1)[:, None, None], tokens[:, None, None]


def _as_sampler(sampler: Any) -> Any:
    if isinstance(sampler, str) and sampler in _NAMED:
        if sampler != "greedy" and tf.inside_function():
            raise refusal(
                "sampler", "an object made outside the `tf.function`, to keep its seed", sampler
            )
        import keras_nlp  # Slow to load.

        kind, options = _NAMED[sampler]
        return getattr(keras_nlp.samplers, kind)(**options)
    if isinstance(sampler, type) or not _picks_one_token(sampler):
        raise refusal(
            "sampler", f"one of {tuple(_NAMED)}, or a sampler that picks one token", sampler
        )
    return sampler


def _picks_one_token(sampler: Any) -> bool:
    """keras-nlp's beam and contrastive samplers keep their base's method, which only raises."""
    method = getattr(sampler, "get_next_token", None)
    return method is not None and getattr(method, "__qualname__", "") != "Sampler.get_next_token"
