"""What keeps an output from ending too soon, and from repeating itself."""

import dataclasses
import math
import numbers
from typing import Any, Self

import tensorflow as tf

from keras_transformer.decoding import arguments
from keras_transformer.decoding.rules import Progress, with_values


@dataclasses.dataclass(frozen=True, kw_only=True)
class Restraints:
    """The arguments of `beam_search` that have these names. One that is off adds no op.

    A `history` is (sentences, beams, length): every id that the model was fed.
    """

    min_length: Any = 0
    no_repeat_ngram_size: int = 0
    repetition_penalty: float = 1.0

    def __post_init__(self) -> None:
        arguments.as_integer("no_repeat_ngram_size", self.no_repeat_ngram_size, least=0)
        penalty = self.repetition_penalty
        if not (isinstance(penalty, numbers.Real) and 0 < float(penalty) < math.inf):
            raise arguments.refusal("repetition_penalty", "a finite number above 0", penalty)

    @property
    def has_min_length(self) -> bool:
        return not (isinstance(self.min_length, numbers.Integral) and self.min_length == 0)

    @property
    def reads_history(self) -> bool:
        return self.no_repeat_ngram_size > 0 or self.repetition_penalty != 1

    def for_each(self, max_lengths: tf.Tensor) -> Self:
        """With a `min_length` for each sentence."""
        if not self.has_min_length:
            return self
        least = arguments.as_max_lengths("min_length", self.min_length, max_lengths=max_lengths)
        return dataclasses.replace(self, min_length=least)

    def penalised(self, logits: tf.Tensor, history: tf.Tensor) -> tf.Tensor:
        """Section 4.1 of Keskar et al. (2019). Negative logits are multiplied, to fall."""
        if self.repetition_penalty == 1:
            return logits
        penalty = float(self.repetition_penalty)
        history = _known(history, logits.shape[-1])
        seen = tf.gather(logits, history, batch_dims=2)
        return with_values(logits, history, tf.where(seen < 0, seen * penalty, seen / penalty))

    def barred(
        self, history: tf.Tensor, rows: tf.Tensor, progress: Progress, end_id: int, size: int
    ) -> tf.Tensor | None:
        """(sentences, beams, any number): ids that may not come next, unless forced. 0 pads."""
        barred = []
        if self.no_repeat_ngram_size:
            barred.append(_known(_completing(history, self.no_repeat_ngram_size), size))
        if self.has_min_length:
            is_early = progress.position < tf.gather(self.min_length, rows)
            never = tf.zeros_like(history[..., :1])
            barred.append(tf.where(is_early[:, None, None], end_id, never))
        if not barred:
            return None
        return tf.where(progress.is_forced()[:, None, None], 0, tf.concat(barred, 2))


def _completing(history: tf.Tensor, size: int) -> tf.Tensor:
    """The ids of `history` that came after the same `size` - 1 ids as the next one will."""
    length = tf.shape(history)[2]
    padded = tf.pad(history, [[0, 0], [0, 0], [size - 1, 0]], constant_values=-1)
    before = tf.gather(padded, tf.range(length)[:, None] + tf.range(size - 1), axis=2)
    return tf.where(tf.reduce_all(tf.equal(before, padded[:, :, None, length:]), 3), history, 0)


def _known(ids: tf.Tensor, size: int) -> tf.Tensor:
    """A prompt may hold ids that the model reads and cannot write."""
    return tf.where(ids < size, ids, 0)
