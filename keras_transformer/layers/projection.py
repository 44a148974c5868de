"""A linear map into or out of the attention heads."""

import math
from typing import Any

from keras import ops

from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.base import WeightedLayer


class Projection(WeightedLayer):
    """(rows, inputs) to (rows, outputs), with weights shaped as Keras' own attention has them."""

    def __init__(
        self,
        input_axes: tuple[int, ...],
        output_axes: tuple[int, ...],
        use_bias: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kernel_shape = (*input_axes, *output_axes)
        self._bias_shape = output_axes if use_bias else None
        self._matrix_shape = (math.prod(input_axes), math.prod(output_axes))

    def build(self, input_shape: Shape | None = None) -> None:
        def initialize_as_matrix(shape: Shape, dtype: str | None = None) -> Tensor:
            # Given three axes, an initializer would take the kernel for a convolution's.
            return ops.reshape(self.kernel_initializer(self._matrix_shape, dtype=dtype), shape)

        self.kernel = self.add_weight(
            name="kernel",
            shape=self._kernel_shape,
            initializer=initialize_as_matrix,
            regularizer=self.kernel_regularizer,
        )
        if self._bias_shape:
            self.bias = self.add_weight(
                name="bias",
                shape=self._bias_shape,
                initializer=self.bias_initializer,
                regularizer=self.bias_regularizer,
            )

    def call(self, rows: Tensor) -> Tensor:
        rows = ops.matmul(rows, ops.reshape(self.kernel, self._matrix_shape))
        return ops.add(rows, ops.reshape(self.bias, (-1,))) if self._bias_shape else rows
