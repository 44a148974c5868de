"""The two normalisations: the paper's LayerNorm, and RMSNorm (Zhang and Sennrich, 2019)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.base import Layer


class RMSNorm(Layer):
    """x / √(mean(x²) + ε) · γ. Keras' own rounds γ under mixed precision, and calls it `scale`."""

    def __init__(self, *, epsilon: float, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.epsilon = epsilon

    def build(self, inputs_shape: Shape) -> None:
        self.gamma = self.add_weight(
            name="gamma", shape=(inputs_shape[-1],), initializer="ones", autocast=False
        )

    def call(self, inputs: Tensor) -> Tensor:
        x = ops.rms_normalization(inputs, self.gamma, axis=-1, epsilon=self.epsilon)
        return ops.cast(x, self.compute_dtype)


NORMS = {"layer": keras.layers.LayerNormalization, "rms": RMSNorm}
