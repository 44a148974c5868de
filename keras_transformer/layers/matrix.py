"""A layer's one large weight, held as floats or, after `quantize("int8")`, as bytes."""

from typing import Any

import keras
from keras import ops

from keras_transformer.common.keras_internals import adding_weights, mark_quantized, remove_weight
from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.base import Layer


class MatrixLayer(Layer):
    """As in Keras' own layers, the floats are the integers divided by one scale for each output.

    Only the weights are rounded. The arithmetic stays in floats, and so equals that of a copy with
    the rounded weights.
    """

    _kernel: Any = None
    _scale: Any = None

    def _add_matrix(self, name: str, shape: Shape, input_axes: tuple[int, ...], **how: Any) -> None:
        self._input_axes = input_axes
        self._kernel = self.add_weight(name=name, shape=shape, **how)

    @property
    def kernel(self) -> Tensor:
        """The variable, or with int8 or adapters the floats that act as it."""
        return self._floats()

    def _floats(self, rows: Tensor = None) -> Tensor:
        """The matrix, or those rows of it. Unless it is int8, the whole is the variable itself."""

        def read(weight: keras.Variable) -> Tensor:
            return weight if rows is None else ops.take(weight, rows, axis=0)

        if self._scale is None:
            return read(self._kernel)
        return ops.divide(ops.cast(read(self._kernel), self._scale.dtype), read(self._scale))

    def _assign_floats(self, floats: Tensor) -> None:
        if self._scale is None:
            self._kernel.assign(floats)
        else:
            precise = ops.cast(floats, "float32")
            integers, scale = keras.quantizers.abs_max_quantize(precise, self._input_axes)
            self._kernel.assign(integers)
            self._scale.assign(scale)

    def quantize(
        self, mode: str | None = None, type_check: bool = True, config: Any = None
    ) -> None:
        """Rounds the layer's matrix to int8, if it has one of its own."""
        mode = mode or getattr(config, "mode", None)
        if mode != "int8" or getattr(config, "weight_quantizer", None) is not None:
            # By this kind of error, Keras' `Model.quantize` knows to warn and to skip the layer.
            raise NotImplementedError(
                f"Layer '{self.name}' can be quantized only to 'int8', by the default quantizer. "
                f"Received mode={mode!r} and config={config!r}."
            )
        if not self.built or self.quantization_mode:
            problem = "already quantized" if self.built else "not built"
            raise ValueError(f"Layer '{self.name}' is {problem}.")
        if self._kernel is not None:
            floats = ops.convert_to_tensor(self._kernel)
            self.make_int8_weights()
            self._assign_floats(floats)

    def make_int8_weights(self) -> None:
        name, shape = self._kernel.name, tuple(self._kernel.shape)
        outputs = tuple(1 if axis in self._input_axes else n for axis, n in enumerate(shape))
        fixed = {"trainable": False, "autocast": False}
        remove_weight(self, self._kernel)
        mark_quantized(self)
        with adding_weights(self):
            self._add_matrix(
                name, shape, self._input_axes, initializer="zeros", dtype="int8", **fixed
            )
            self._scale = self.add_weight(
                name=f"{name}_scale", shape=outputs, initializer="ones", dtype="float32", **fixed
            )

    @property
    def quantization_mode(self) -> str | None:
        return None if self._scale is None else "int8"

    @property
    def holds_floats(self) -> bool:
        return self._kernel is not None and self._scale is None

    def quantized_call(self, *args: Any, **kwargs: Any) -> Tensor:
        return self.call(*args, **kwargs)

    @property
    def own_adaptations(self) -> dict[str, Any]:
        return {"int8": True} if self.quantization_mode else {}
