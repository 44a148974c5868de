"""The position-wise feed-forward network (section 3.3 of the paper)."""

from typing import Any

import keras

from keras_transformer.common.activations import get_activation, serialize_activation
from keras_transformer.common.checks import check_positive, check_rate
from keras_transformer.common.tensors import Shape, Tensor, as_rows, like_sequence, register
from keras_transformer.layers.base import WeightedLayer
from keras_transformer.layers.projection import Projection


@register
class FeedForward(WeightedLayer):
    """FFN(x) = max(0, xW₁ + b₁)W₂ + b₂, at each position.

    Args:
        d_ff: The inner width.
        activation: Any Keras activation, by name or as a function, or "gelu_tanh".
        gated: Whether the activation is multiplied by a second, linear projection. With "silu"
            that is SwiGLU, and with "gelu" GEGLU.
        dropout: The rate of dropout on the inner activations.
        use_bias: Whether the projections add a bias.
        **kwargs: `kernel_initializer`, `bias_initializer`, `kernel_regularizer`,
            `bias_regularizer`, and what any Keras layer takes.

    The input is (batch, ..., width), and the output has the same shape.

    Example:
        >>> tuple(FeedForward(64)(keras.random.normal((2, 5, 16))).shape)
        (2, 5, 16)
    """

    def __init__(
        self,
        d_ff: int,
        *,
        activation: Any = "relu",
        gated: bool = False,
        dropout: float = 0.0,
        use_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_positive(d_ff=d_ff)
        check_rate(dropout=dropout)
        self.d_ff = d_ff
        self.activation = get_activation(activation)
        self.gated = gated
        self.dropout = dropout
        self.use_bias = use_bias

    def build(self, inputs_shape: Shape) -> None:
        def projection(name: str, inputs: int, outputs: int) -> Projection:
            layer = Projection((inputs,), (outputs,), self.use_bias, **self._weighted(name))
            layer.build()
            return layer

        width = inputs_shape[-1] if len(inputs_shape) >= 2 else None
        if width is None:
            raise ValueError(
                "FeedForward expects `inputs` of shape (batch, ..., width), with a known width. "
                f"Received shape {tuple(inputs_shape)}."
            )
        self.input_spec = keras.InputSpec(min_ndim=2, axes={-1: width})
        self.inner = projection("inner", width, self.d_ff)
        if self.gated:
            self.linear = projection("linear", width, self.d_ff)
        self.inner_dropout = self._dropout(self.dropout)
        self.outer = projection("outer", self.d_ff, width)
        self._restore_adaptations()

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        rows = as_rows(inputs)
        hidden = self.activation(self.inner(rows))
        if self.gated:
            hidden = hidden * self.linear(rows)
        return like_sequence(self.outer(self.inner_dropout(hidden, training=training)), inputs)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "d_ff": self.d_ff,
            "activation": serialize_activation(self.activation),
            "gated": self.gated,
            "dropout": self.dropout,
            "use_bias": self.use_bias,
        }
