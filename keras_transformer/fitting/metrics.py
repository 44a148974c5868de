"""Metrics that are means over the tokens that are not padding."""

from typing import Any

import keras
from keras import ops

from keras_transformer.common.tensors import Tensor, register
from keras_transformer.fitting.losses import flatten_tokens, smoothed_crossentropy


class _TokenMean(keras.metrics.Mean):
    def __init__(self, *, higher_is_better: bool, name: str, dtype: Any) -> None:
        super().__init__(name=name, dtype=dtype)
        # Callbacks that monitor a metric read this. Keras has no public way to tell them.
        self._direction = "up" if higher_is_better else "down"

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        labels, logits, weights = flatten_tokens(y_true, y_pred, sample_weight, self.dtype)
        super().update_state(self._measure(labels, logits), sample_weight=weights)

    def _measure(self, labels: Tensor, logits: Tensor) -> Tensor:
        raise NotImplementedError


@register
class TokenAccuracy(_TokenMean):
    """The share of tokens whose label has the highest logit. Id 0 is padding."""

    def __init__(self, *, name: str = "token_accuracy", dtype: Any = None) -> None:
        super().__init__(higher_is_better=True, name=name, dtype=dtype)

    def _measure(self, labels: Tensor, logits: Tensor) -> Tensor:
        _, best = ops.top_k(logits, 1)  # Keras' argmax makes several more passes over the logits.
        return ops.cast(ops.equal(labels, best[:, 0]), self.dtype)


@register
class Perplexity(_TokenMean):
    """exp of the mean cross-entropy over all tokens, without smoothing. Id 0 is padding."""

    def __init__(self, *, name: str = "perplexity", dtype: Any = None) -> None:
        super().__init__(higher_is_better=False, name=name, dtype=dtype)

    def _measure(self, labels: Tensor, logits: Tensor) -> Tensor:
        return smoothed_crossentropy(labels, logits, 0.0)

    def result(self) -> Tensor:
        return ops.exp(super().result())
