"""A linear map of attention or the FFN, which LoRA (Hu et al., 2021) can adapt."""

import math
from typing import Any

from keras import ops

from keras_transformer.common.keras_internals import adding_weights
from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.base import WeightedLayer
from keras_transformer.layers.matrix import MatrixLayer


class Projection(WeightedLayer, MatrixLayer):
    """xW + b, from (rows, inputs) to (rows, outputs). With adapters, W is W + AB · alpha / rank.

    The weights are shaped as Keras' own attention has them, with an axis for the heads.
    """

    def __init__(
        self,
        input_axes: tuple[int, ...],
        output_axes: tuple[int, ...],
        use_bias: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kernel_shape = (*input_axes, *output_axes)
        self._summed_axes = tuple(range(len(input_axes)))
        self._bias_shape = output_axes if use_bias else None
        self.matrix_shape = (math.prod(input_axes), math.prod(output_axes))
        self.bias: Any = None
        self.lora_enabled = False

    def build(self, input_shape: Shape | None = None) -> None:
        def initialize_as_matrix(shape: Shape, dtype: str | None = None) -> Tensor:
            # Given three axes, an initializer would take the kernel for a convolution's.
            return ops.reshape(self.kernel_initializer(self.matrix_shape, dtype=dtype), shape)

        self._add_matrix(
            "kernel",
            self._kernel_shape,
            self._summed_axes,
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
        matrix = _shaped(ops.cast(self._floats(), self.compute_dtype), self.matrix_shape)
        outputs = ops.matmul(rows, matrix)
        if self.lora_enabled:
            # Through A and then B, so that training computes no gradient of W's size.
            narrow = ops.matmul(rows, self.lora_kernel_a) * self._lora_scale
            outputs = outputs + ops.matmul(narrow, self.lora_kernel_b)
        if self.bias is None:
            return outputs
        return ops.add(outputs, _shaped(self.bias, self.matrix_shape[1:]))

    @property
    def kernel(self) -> Tensor:
        if not self.lora_enabled:
            return self._floats()
        return self._merged(self.lora_kernel_a, self.lora_kernel_b, self._lora_scale)

    def _merged(self, a: Tensor, b: Tensor, scale: float) -> Tensor:
        return ops.add(self._floats(), ops.reshape(ops.matmul(a, b) * scale, self._kernel_shape))

    def add_adapters(self, rank: int, alpha: float) -> None:
        def adapter(name: str, shape: Shape, initializer: str) -> Tensor:
            return self.add_weight(
                name=name, shape=shape, initializer=initializer, regularizer=self.kernel_regularizer
            )

        inputs, outputs = self.matrix_shape
        with adding_weights(self):
            self.lora_kernel_a = adapter("lora_kernel_a", (inputs, rank), "he_uniform")
            self.lora_kernel_b = adapter("lora_kernel_b", (rank, outputs), "zeros")
        self.lora_enabled, self.lora_rank, self.lora_alpha = True, rank, alpha
        self._lora_scale = alpha / rank

    @property
    def own_adaptations(self) -> dict[str, Any]:
        if not self.lora_enabled:
            return super().own_adaptations
        return {
            **super().own_adaptations,
            "lora": {"rank": self.lora_rank, "alpha": self.lora_alpha},
        }

    def save_own_variables(self, store: Any) -> None:
        # Keras' own layers store W merged and come back with A = B = 0, which can never train.
        for index, weight in enumerate(self._base_weights()):
            store[str(index)] = weight
        if self.lora_enabled:
            store["lora_a"], store["lora_b"] = self.lora_kernel_a, self.lora_kernel_b
            store["lora_scale"] = self._lora_scale

    def load_own_variables(self, store: Any) -> None:
        """Stored adapters that this layer has no place for are merged into W."""
        stored, weights = set(store.keys()), self._base_weights()
        if (count := sum(key.isdigit() for key in stored)) != len(weights):
            raise ValueError(
                f"Layer '{self.name}' expected {len(weights)} variables, but received {count}."
            )
        for index, weight in enumerate(weights):
            weight.assign(store[str(index)])
        if self.lora_enabled:
            self.lora_kernel_b.assign(ops.zeros(self.lora_kernel_b.shape))
        if "lora_a" in stored:
            a, b, scale = (store[key][...] for key in ("lora_a", "lora_b", "lora_scale"))
            if self.lora_enabled and (len(b), scale) == (self.lora_rank, self._lora_scale):
                self.lora_kernel_a.assign(a)
                self.lora_kernel_b.assign(b)
            else:
                self._assign_floats(self._merged(a, b, float(scale)))

    def _base_weights(self) -> list[Any]:
        return [weight for weight in (self._kernel, self.bias, self._scale) if weight is not None]


def _shaped(weight: Tensor, shape: Shape) -> Tensor:
    return weight if tuple(weight.shape) == shape else ops.reshape(weight, shape)
