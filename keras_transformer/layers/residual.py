"""The wrapping of each sublayer (sections 3.1 and 5.4 of the paper)."""

from typing import Any

from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.base import Layer
from keras_transformer.layers.norms import NORMS


class Residual(Layer):
    """LayerNorm(x + Dropout(Sublayer(x))), or pre-norm x + Dropout(Sublayer(LayerNorm(x))).

    Used as `residual(x, sublayer(residual.prepare(x)))`.
    """

    def __init__(
        self, dropout: float, norm: str, norm_first: bool, epsilon: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.norm_first = norm_first
        self.dropout = self._dropout(dropout)
        self.norm = NORMS[norm](epsilon=epsilon, **self._inherited("norm"))

    def build(self, x_shape: Shape) -> None:
        self.norm.build(x_shape)

    def prepare(self, x: Tensor) -> Tensor:
        return self.norm(x) if self.norm_first else x

    def call(self, x: Tensor, update: Tensor, training: bool | None = None) -> Tensor:
        x = x + self.dropout(update, training=training)
        return x if self.norm_first else self.norm(x)

    def compute_mask(self, x: Tensor, previous_mask: Tensor) -> None:
        # Left to the block, so that an explicit `mask` replaces the one that `x` carries.
        return None
