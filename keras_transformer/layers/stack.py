"""What the encoder and the decoder share: N identical layers, and a last norm if pre-norm."""

from typing import Any

import keras
from keras import ops

from keras_transformer.common import adaptations
from keras_transformer.common.activations import with_shared_activation
from keras_transformer.common.checks import check_positive
from keras_transformer.common.tensors import Shape, Tensor
from keras_transformer.layers.base import Layer, output_and_scores
from keras_transformer.layers.block import Block
from keras_transformer.layers.cache import Cache
from keras_transformer.layers.masks import over_heads, sum_of
from keras_transformer.layers.norms import NORMS
from keras_transformer.layers.relative import RelativeBias
from keras_transformer.layers.schemes import count_positions

_KERAS_ARGUMENTS = ("name", "dtype", "trainable", "autocast", "activity_regularizer")


class Stack(Layer):
    def __init__(self, block_class: type[Block], num_layers: int, **options: Any) -> None:
        super().__init__(**{key: options.pop(key) for key in _KERAS_ARGUMENTS if key in options})
        check_positive(num_layers=num_layers)
        options = with_shared_activation(options)
        self._shares_activation = isinstance(options.get("activation"), keras.Layer)
        self.num_layers = num_layers
        self.blocks = [
            block_class(**options, **self._inherited(f"layer_{i}")) for i in range(num_layers)
        ]
        self._is_relative = self.blocks[0].position_scheme == "relative"

    def _build_blocks(self, inputs_shape: Shape, *other_shapes: Shape | None) -> None:
        first = self.blocks[0]
        for block in self.blocks:
            block.applies_scheme = not self._is_relative
            block.build(inputs_shape, *other_shapes)
        if first.norm_first:
            self.final_norm = NORMS[first.norm](
                epsilon=first.norm_epsilon, **self._inherited("final_norm")
            )
            self.final_norm.build(inputs_shape)
        if self._is_relative:
            self.relative_bias = RelativeBias(
                first.num_heads,
                first.relative_buckets,
                first.relative_max_distance,
                **self._inherited("relative_bias"),
            )
            self.relative_bias.build()
        self._restore_adaptations()

    def _through_blocks(
        self, x: Tensor, *memory: Tensor, causal: bool, attention_bias: Tensor, **arguments: Any
    ) -> tuple[Tensor, list[Any]]:
        """The output, and each block's attention scores."""
        if self._is_relative:
            self.blocks[0].check_inputs(x, arguments["mask"])
            positions = count_positions(ops.shape(x)[1], arguments["mask"])
            attention_bias = self._plus_relative(
                attention_bias, x, positions, positions, causal=causal
            )
        scores = []
        for block in self.blocks:
            x, own = output_and_scores(
                block, x, *memory, attention_bias=attention_bias, **arguments
            )
            scores.append(own)
        return self._finish(x), scores

    def _step_blocks(
        self, x: Tensor, mask: Tensor, bias: Tensor, cache: list[Cache], *context: list[Cache]
    ) -> tuple[Tensor, list[Cache]]:
        if self._is_relative:
            positions = self.blocks[0].slots(x, cache[0], mask).positions()
            bias = self._plus_relative(bias, x, *positions, causal=True)
        grown = []
        for block, *own in zip(self.blocks, cache, *context, strict=True):
            x, past = block.step(x, *own, mask=mask, attention_bias=bias)
            grown.append(past)
        return self._finish(x), grown

    def _plus_relative(
        self, bias: Tensor, inputs: Tensor, *positions: Tensor, causal: bool
    ) -> Tensor:
        """What every layer adds to its scores: the caller's `bias`, and the relative one."""
        relative = self.relative_bias(*positions, causal=causal)
        self._check_bias(bias, (inputs.shape[0], *relative.shape[1:]))
        return sum_of(relative, over_heads(bias))

    def _finish(self, x: Tensor) -> Tensor:
        return self.final_norm(x) if self.blocks[0].norm_first else x

    def empty_cache(self, batch_size: Tensor, *, masked: bool = False) -> list[Cache]:
        """The cache before the first `step`: one for each layer."""
        return [block.empty_cache(batch_size, masked=masked) for block in self.blocks]

    def get_config(self) -> dict[str, Any]:
        return {
            **adaptations.left_out(self.blocks[0].get_config()),
            **super().get_config(),
            "num_layers": self.num_layers,
            **({"share_activation": True} if self._shares_activation else {}),
        }
