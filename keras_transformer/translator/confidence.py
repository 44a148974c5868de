"""How sure a model is of a text: the geometric mean of its tokens' probabilities."""

from typing import NamedTuple, Self

import tensorflow as tf

from keras_transformer.decoding import log_probability_of

_IF_DOUBTFUL = 0.5  # A model is very sure of a copy or a loop, which must not rank high.
_FEWEST_TOKENS = 6  # A word or two have many right translations, so none is likely.
# Inventions are short. A long text of which the model is a little unsure is only a hard one.
_LONG, _LENIENCE_IF_LONG = 20, 0.9


class Evidence(NamedTuple):
    """What adds up from sentences to a row. `doubts` counts the sentences that failed a check."""

    log_probability: tf.Tensor
    tokens: tf.Tensor
    doubts: tf.Tensor

    @classmethod
    def of(cls, scores: tf.Tensor, tokens: tf.Tensor, length_penalty: float) -> Self:
        log_probability = log_probability_of(scores, tokens, length_penalty)
        return cls(log_probability, tokens, tf.zeros_like(tokens))

    def of_the_best(self) -> "Evidence":
        """The first column, of evidence for n-best lists."""
        return Evidence(*(column[:, 0] for column in self))

    def summed(self, groups: tf.Tensor, count: tf.Tensor) -> "Evidence":
        return Evidence(*(tf.math.unsorted_segment_sum(column, groups, count) for column in self))

    @property
    def is_doubtful(self) -> tf.Tensor:
        return self.doubts > 0

    @property
    def confidence(self) -> tf.Tensor:
        """From 0 to 1. It is 1 where nothing had to be translated."""
        return self._mean(1) * tf.where(self.is_doubtful, _IF_DOUBTFUL, 1.0)

    def is_below(self, min_confidence: float) -> tf.Tensor:
        lenience = tf.where(self.tokens > _LONG, _LENIENCE_IF_LONG, 1.0)
        return self._mean(_FEWEST_TOKENS) < lenience * min_confidence

    def _mean(self, fewest_tokens: int) -> tf.Tensor:
        mean = self.log_probability / tf.cast(tf.maximum(self.tokens, fewest_tokens), tf.float32)
        return tf.where(tf.math.is_finite(mean), tf.exp(tf.minimum(mean, 0.0)), 0.0)
