"""What all our layers share: checks of shapes, settings for sublayers, and ways to adapt them."""

from collections.abc import Callable
from typing import Any, Self

import keras

from keras_transformer.common import adaptations
from keras_transformer.common.tensors import Shape, Tensor


class Layer(keras.layers.Layer):
    """A layer that lets masks through and whose sublayers follow its policy."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self._pending: Callable[[], adaptations.Adaptations] | None = None

    def enable_lora(self, rank: int, lora_alpha: float | None = None) -> None:
        """Freezes the weights, and gives each matrix of attention and the FFN a trainable update.

        Args:
            rank: The rank of each update.
            lora_alpha: Updates are multiplied by `lora_alpha` / `rank`. By default by 1.
        """
        adaptations.enable_lora(self, rank, lora_alpha)

    def get_config(self) -> dict[str, Any]:
        if self._pending is not None:
            return {**super().get_config(), "adaptations": self._pending()}
        return {**super().get_config(), **adaptations.record(self)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        layer = super().from_config(adaptations.left_out(config))
        if "adaptations" in config:
            layer._pending = lambda: config["adaptations"]  # Keras would wrap a dictionary.
        return layer

    def _restore_adaptations(self) -> None:
        """Ends the `build` of a layer with parts, which exist only from then on."""
        if self._pending is not None:
            adaptations.restore(self, self._pending())
            self._pending = None

    def compute_output_shape(self, inputs_shape: Shape, *shapes: Any, **named_shapes: Any) -> Shape:
        """Most layers keep the shape of their first input."""
        return tuple(inputs_shape)

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> Any:
        return self._output_spec(*args, **kwargs)

    def _output_spec(self, *args: Any, **kwargs: Any) -> Any:
        # Tracing `call` runs its checks on symbolic input too, and sees both return forms.
        return keras.Operation.compute_output_spec(self, *args, **kwargs)

    def _inherited(self, name: str) -> dict[str, Any]:
        return {"name": name, "dtype": self.dtype_policy, "trainable": self.trainable}

    def _dropout(self, rate: float, name: str = "dropout") -> keras.layers.Dropout:
        return keras.layers.Dropout(rate, **self._inherited(name))

    def _sequence_width(self, argument: str, shape: Shape) -> int:
        if len(shape) != 3 or shape[-1] is None:
            raise ValueError(
                f"{type(self).__name__} expects `{argument}` of shape (batch, length, width), "
                f"with a known width. Received shape {tuple(shape)}."
            )
        return shape[-1]

    def _check_shape(
        self, argument: str, tensor: Tensor, axes: str, expected: Shape, broadcasts: bool = False
    ) -> None:
        received = tuple(tensor.shape)
        if len(received) != len(expected) or any(
            None not in (size, wanted) and size != wanted and not (broadcasts and size == 1)
            for size, wanted in zip(received, expected, strict=True)
        ):
            raise ValueError(
                f"{type(self).__name__} expects `{argument}` of shape ({axes}) = "
                f"{tuple(expected)}. Received shape {received}."
            )

    def _check_pairs(self, argument: str, tensor: Tensor, scores_shape: Shape) -> None:
        """Checks a mask or bias, if given, against the scores' (batch, heads, queries, keys)."""
        if tensor is not None:
            batch, _, queries, keys = scores_shape
            axes, expected = {
                2: ("queries, keys", (queries, keys)),
                4: ("batch, heads, queries, keys", scores_shape),
            }.get(len(tensor.shape), ("batch, queries, keys", (batch, queries, keys)))
            self._check_shape(argument, tensor, axes, expected, broadcasts=True)

    def _check_bias(self, bias: Tensor, scores_shape: Shape) -> None:
        self._check_pairs("attention_bias", bias, scores_shape)
        if bias is not None and keras.backend.standardize_dtype(bias.dtype) == "bool":
            raise ValueError(
                f"{type(self).__name__} expects numbers in `attention_bias`. Received booleans, "
                "which belong in `attention_mask`."
            )


class WeightedLayer(Layer):
    """A layer that takes Keras' four arguments for kernels and biases."""

    def __init__(
        self,
        *,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.bias_initializer = keras.initializers.get(bias_initializer)
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.bias_regularizer = keras.regularizers.get(bias_regularizer)

    def _weighted(self, name: str) -> dict[str, Any]:
        return {
            **self._inherited(name),
            "kernel_initializer": _fresh(self.kernel_initializer),
            "bias_initializer": _fresh(self.bias_initializer),
            "kernel_regularizer": self.kernel_regularizer,
            "bias_regularizer": self.bias_regularizer,
        }

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "bias_regularizer": keras.regularizers.serialize(self.bias_regularizer),
        }


def output_and_scores(
    layer: Layer, *inputs: Tensor, return_attention_scores: bool, **arguments: Any
) -> tuple[Tensor, Any]:
    """Calls a layer that attends. Scores that are not asked for are not computed, and are None."""
    result = layer(*inputs, return_attention_scores=return_attention_scores, **arguments)
    return result if return_attention_scores else (result, None)


def _fresh(initializer: Any) -> Any:
    """A copy, since one initializer gives every kernel of a shape the same values."""
    if isinstance(initializer, keras.Initializer):
        return type(initializer).from_config(initializer.get_config())
    return initializer
