"""What the encoder and the decoder share: N identical layers, and a last norm if pre-norm."""

from typing import Any

import keras

from keras_transformer.common.checks import check_positive
from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.base import Layer
from keras_transformer.layers.block import Block, Cache

_KERAS_ARGUMENTS = ("name", "dtype", "trainable", "autocast", "activity_regularizer")


class Stack(Layer):
    def __init__(self, block_class: type[Block], num_layers: int, **options: Any) -> None:
        super().__init__(**{key: options.pop(key) for key in _KERAS_ARGUMENTS if key in options})
        check_positive(num_layers=num_layers)
        self.num_layers = num_layers
        self.blocks = [
            block_class(**options, **self._inherited(f"layer_{i}")) for i in range(num_layers)
        ]

    def _build_blocks(self, inputs_shape: Shape, *other_shapes: Shape | None) -> None:
        for block in self.blocks:
            block.build(inputs_shape, *other_shapes)
        if self.blocks[0].norm_first:
            self.final_norm = keras.layers.LayerNormalization(
                epsilon=self.blocks[0].norm_epsilon, **self._inherited("final_norm")
            )
            self.final_norm.build(inputs_shape)

    def _finish(self, x: Tensor) -> Tensor:
        return self.final_norm(x) if self.blocks[0].norm_first else x

    def empty_cache(self, batch_size: Tensor) -> list[Cache]:
        """The cache before the first `step`: one for each layer."""
        return [block.empty_cache(batch_size) for block in self.blocks]

    def get_config(self) -> dict[str, Any]:
        return {
            **self.blocks[0].get_config(),
            **super().get_config(),
            "num_layers": self.num_layers,
        }
