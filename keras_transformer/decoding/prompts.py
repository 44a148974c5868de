"""Makes the first step of a search read whole prompts, for a decoder that stands alone."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_transformer.decoding import arguments


def reading_first(
    prompt: tf.Tensor, step: Callable[..., Any], cache: Any, context: Any
) -> tuple[Callable[..., Any], Any, Any]:
    """A step that takes one id at a time, with its cache and context, over one that takes many.

    `prompt` must be `aligned`.
    """

    def single_step(
        last_ids: tf.Tensor, position: tf.Tensor, cache: Any, context: Any
    ) -> tuple[tf.Tensor, Any]:
        (cache, lengths), (context, prompt) = cache, context
        ids = tf.cond(tf.equal(position, 0), lambda: prompt, lambda: last_ids[:, None])
        counts = tf.cumsum(tf.cast(tf.not_equal(ids, 0), tf.int32), axis=1)
        logits, grown = step(ids, lengths[:, None] + tf.maximum(counts - 1, 0), cache, context)
        _check_structure(cache, grown)
        last = logits[:, -1] if len(logits.shape) == 3 else logits
        return last, (grown, lengths + counts[:, -1])

    return single_step, (cache, tf.zeros_like(prompt[:, 0])), (context, prompt)


def aligned(prompt: tf.Tensor, start_id: int) -> tf.Tensor:
    """Padded on the left, so that every row's next token follows the last column."""
    known = tf.get_static_value(prompt)
    if start_id == 0 and known is not None and not known.any(axis=1).all():
        raise ValueError("An empty `prompt` stands for `start_id`, which then cannot be 0.")
    empty = tf.reduce_all(tf.equal(prompt, 0), axis=1, keepdims=True)
    backwards = tf.concat([prompt[:, ::-1], tf.where(empty, start_id, 0)], axis=1)
    backwards = arguments.padded_on_the_right(backwards)
    return arguments.without_spare_padding(backwards)[:, ::-1]


def _check_structure(cache: Any, grown: Any) -> None:
    if len(tf.nest.flatten(cache)) != len(tf.nest.flatten(grown)):
        raise ValueError(
            "The step must return a `cache` of the structure that it was given. For a step that "
            "passes a mask, start from `empty_cache(batch_size, masked=True)`."
        )
