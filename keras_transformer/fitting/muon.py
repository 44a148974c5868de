"""Keras' Muon optimizer, taught which of a Transformer's weights are matrices."""

import math
import re
from typing import Any

import keras
from keras import ops

from keras_transformer.common.tensors import Shape, Tensor, register


@register
class Muon(keras.optimizers.Muon):
    """Orthogonalised updates for the kernels of attention and the FFN, and Adam for the rest.

    `keras.optimizers.Muon`, whose arguments it takes, leaves attention to Adam, since those
    kernels have an axis for the heads. Here they count as the matrices that they stand for.
    The defaults are the paper's Adam, no weight decay, and Adam for an untied output matrix.
    Embeddings are no kernels, and always get Adam.
    """

    def __init__(self, learning_rate: Any = 0.001, **kwargs: Any) -> None:
        defaults = {
            "adam_beta_2": 0.98,
            "epsilon": 1e-9,
            "weight_decay": None,
            "adam_weight_decay": None,
            "exclude_layers": ["logits"],
        }
        super().__init__(learning_rate, **{**defaults, **kwargs})
        if not self.exclude_embeddings:
            raise ValueError("Embeddings always get Adam. Received exclude_embeddings=False.")

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        """Keras has no public way to choose this."""
        if variable.name != "kernel":  # A bias of attention has two axes too.
            return True
        return any(re.search(pattern, variable.path) for pattern in self.exclude_layers)

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        matrix = ops.reshape(x, _matrix_shape(x.shape))
        return ops.reshape(super().zeropower_via_newtonschulz5(matrix, steps), x.shape)

    def lr_adjust(self, x: Tensor) -> Tensor:
        return ops.reshape(super().lr_adjust(ops.reshape(x, _matrix_shape(x.shape))), x.shape)


def _matrix_shape(shape: Shape) -> tuple[int, int]:
    """Joins the heads' two axes: (width, heads, d) is a way in, and (heads, d, width) a way out."""
    sizes = [int(size or 1) for size in shape]
    splits = [(math.prod(sizes[:i]), math.prod(sizes[i:])) for i in range(1, len(sizes))]
    return min(splits, key=max)
