"""Cross-entropy with label smoothing (section 5.4 of the paper)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers._base import Tensor, as_rows, check_rate, register

__all__ = ["TokenCrossentropy"]


@register
class TokenCrossentropy(keras.losses.Loss):
    """The mean cross-entropy of the tokens that are not padding (id 0).

    It takes ids (batch, length) and logits (batch, length, vocabulary). `sample_weight`, for each
    row or each token, multiplies the tokens' losses.

    Args:
        label_smoothing: The share of each label's probability that is spread evenly over the
            whole vocabulary.
    """

    def __init__(
        self, label_smoothing: float = 0.1, *, name: str = "token_crossentropy", dtype: Any = None
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        check_rate(label_smoothing=label_smoothing)
        self.label_smoothing = label_smoothing

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> Tensor:
        labels, logits, weights = flatten_tokens(y_true, y_pred, sample_weight, self.dtype)
        # Keras divides by the number of positions; this makes it the number of tokens.
        token_share = ops.mean(ops.cast(ops.not_equal(labels, 0), self.dtype))
        return super().__call__(labels, logits, ops.divide_no_nan(weights, token_share))

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        labels = ops.cast(y_true, "int32")
        loss = ops.sparse_categorical_crossentropy(labels, y_pred, from_logits=True)
        if not self.label_smoothing:
            return loss
        # (1 - ε)·(-log p[label]) + ε·mean(-log p), with no one-hot tensor: the normaliser cancels.
        label_logit = ops.take_along_axis(y_pred, ops.expand_dims(labels, -1), axis=-1)[..., 0]
        return loss + self.label_smoothing * (label_logit - ops.mean(y_pred, axis=-1))

    def get_config(self) -> dict[str, Any]:
        return {"label_smoothing": self.label_smoothing, "name": self.name, "dtype": self.dtype}


def flatten_tokens(
    y_true: Tensor, y_pred: Tensor, sample_weight: Tensor, dtype: str
) -> tuple[Tensor, Tensor, Tensor]:
    """Labels (tokens,), logits (tokens, vocabulary), and weights that are 0 at padding.

    The results carry no Keras mask: the labels alone say what is padding.
    """
    labels, logits = ops.cast(y_true, "int32"), ops.cast(y_pred, dtype)
    if len(labels.shape) == len(logits.shape) and labels.shape[-1] == 1:
        labels = labels[..., 0]
    sizes = zip(labels.shape, logits.shape, strict=False)
    if len(labels.shape) != len(logits.shape) - 1 or any(
        None not in s and s[0] != s[1] for s in sizes
    ):
        raise ValueError(
            "Expected ids of shape (batch, length) and logits of shape (batch, length, vocabulary)."
            f" Received ids {tuple(labels.shape)} and logits {tuple(logits.shape)}."
        )
    weights = ops.cast(ops.not_equal(labels, 0), dtype)
    if sample_weight is not None:
        sample_weight = ops.cast(sample_weight, dtype)
        for _ in range(len(weights.shape) - len(sample_weight.shape)):
            sample_weight = ops.expand_dims(sample_weight, -1)
        weights = weights * sample_weight
    return ops.reshape(labels, (-1,)), as_rows(logits), ops.reshape(weights, (-1,))
