"""Cross-entropy with label smoothing (section 5.4 of the paper)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.common.checks import check_rate
from keras_transformer.common.tensors import Tensor, as_rows, register


@register
class TokenCrossentropy(keras.losses.Loss):
    """The mean cross-entropy of the tokens that are not padding (id 0).

    It takes ids (batch, length) and logits (batch, length, vocabulary). `sample_weight`, for each
    row or each token, multiplies the tokens' losses.

    Args:
        label_smoothing: The share of each label's probability that is spread evenly over the
            whole vocabulary.
        reduction: Keras' names, over the tokens that are not padding. The default and "mean" divide
            by their number, and "mean_with_sample_weight" by their weights' sum. "sum" adds them
            up, and None gives each token's loss: (batch, length), with 0 at padding.
    """

    def __init__(
        self,
        label_smoothing: float = 0.1,
        *,
        reduction: str | None = "sum_over_batch_size",
        name: str = "token_crossentropy",
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, reduction=reduction, dtype=dtype)
        check_rate(label_smoothing=label_smoothing)
        self.label_smoothing = label_smoothing

    @property
    def is_token_mean(self) -> bool:
        return self.reduction in ("sum_over_batch_size", "mean")

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> Tensor:
        labels, logits, weights = flatten_tokens(y_true, y_pred, sample_weight, self.dtype)
        if self.is_token_mean:
            # Keras divides by the number of positions; this makes it the number of tokens.
            token_share = ops.mean(ops.cast(ops.not_equal(labels, 0), self.dtype))
            weights = ops.divide_no_nan(weights, token_share)
        loss = super().__call__(labels, logits, weights)
        if self.reduction in (None, "none"):
            return ops.reshape(loss, ops.shape(ops.convert_to_tensor(y_pred))[:-1])
        return loss

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        labels = ops.reshape(y_true, (-1,))
        losses = smoothed_crossentropy(labels, as_rows(y_pred), self.label_smoothing)
        return ops.reshape(losses, ops.shape(y_true))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "label_smoothing": self.label_smoothing,
            "dtype": self.dtype,
        }


def smoothed_crossentropy(labels: Tensor, logits: Tensor, smoothing: float) -> Tensor:
    """-(1 - ε)·log p[label] - ε·mean(log p), of labels (tokens,) and logits (tokens, ids)."""

    # The derived gradient makes many more passes over the logits, the largest tensor of a step.
    @ops.custom_gradient
    def with_gradient(logits: Tensor, labels: Tensor) -> tuple[Tensor, Any]:
        ids = ops.cast(labels, "int32")
        log_probs = ops.log_softmax(logits)
        of_label = ops.take_along_axis(log_probs, ops.expand_dims(ids, 1), axis=1)[:, 0]
        losses = -(1 - smoothing) * of_label
        if smoothing:
            losses -= smoothing * ops.mean(log_probs, axis=1)

        def gradient(*args: Tensor, upstream: Tensor = None) -> tuple[Tensor, Tensor]:
            """p minus the smoothed label. PyTorch passes `upstream` by name."""
            upstream = args[0] if upstream is None else upstream
            spread = smoothing / logits.shape[1]
            of_others = (ops.exp(log_probs) - spread) * ops.expand_dims(upstream, 1)
            of_own = (ops.exp(of_label) - spread - (1 - smoothing)) * upstream
            places = ops.stack([ops.arange(ops.shape(ids)[0], dtype="int32"), ids], axis=1)
            return ops.scatter_update(of_others, places, of_own), ops.zeros_like(labels)

        return losses, gradient

    return with_gradient(logits, ops.cast(labels, "float32"))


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
