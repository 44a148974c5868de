"""The encoder or the decoder with its embedding, on tokens that are the rows of a matrix."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from keras_transformer import architecture
from keras_transformer.engine.heads import Grid, Memory, hiding
from keras_transformer.engine.sublayers import CrossAttention, Embedding, FeedForward, SelfAttention
from keras_transformer.engine.weights import Weights
from keras_transformer.layers import relative

# Adds a layer's new keys and values to its past.
Remember: TypeAlias = Callable[[int, tf.Tensor, tf.Tensor], Memory]


class Context(NamedTuple):
    """The encoder's output as each layer of the decoder reads it, and what hides its padding."""

    memories: list[Memory]
    bias: tf.Tensor


class Stack:
    def __init__(self, name: architecture.Stack, weights: Weights) -> None:
        arch = self._architecture = weights.architecture
        layers = [f"{name}/{number}" for number in range(arch.depth(name))]
        self._is_causal, self._tile = arch.is_causal(name), weights.arithmetic.tile
        self._embed = Embedding(name, weights)
        self._within = [SelfAttention(f"{layer}/self_attention", weights) for layer in layers]
        if name == "decoder":
            self.across = [CrossAttention(f"{layer}/cross_attention", weights) for layer in layers]
        self._feed_forward = [FeedForward(f"{layer}/feed_forward", weights) for layer in layers]
        self._finish = weights.norm(f"{name}/norm") if arch.norm_first else lambda x: x
        is_relative = arch.position_scheme == "relative"
        self._relative_table = weights.reader(f"{name}/relative_bias") if is_relative else None

    def read(
        self, ids: tf.Tensor, context: Context | None = None
    ) -> tuple[tf.Tensor, Grid, list[tf.Tensor]]:
        """All positions at once: the output's rows, their grid, and the cross-attention."""
        present, positions = tf.not_equal(ids, 0), tf.range(tf.shape(ids)[1])
        visible = present[:, None, None]
        if self._is_causal:
            visible &= positions <= positions[:, None]
        bias = self.plus_relative(hiding(visible), positions, positions[None])
        grid = Grid(present, self._tile)

        def remember(layer: int, keys: tf.Tensor, values: tf.Tensor) -> Memory:
            return self._within[layer].laid_out(keys, values, grid)

        x, weights = self.run(ids[present], grid.places, grid, remember, bias, context)
        return x, grid, weights

    def run(
        self,
        ids: tf.Tensor,
        positions: tf.Tensor,
        grid: Grid,
        remember: Remember,
        bias: tf.Tensor,
        context: Context | None,
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Figure 1 of the paper."""
        x, cross_attention = self._embed(grid.tiled(ids), positions), []
        for layer, within in enumerate(self._within):
            queries, keys, values = within.project(x, positions)
            x, _ = within.attend(x, queries, grid, remember(layer, keys, values), bias)
            if context is not None:
                across, memory = self.across[layer], context.memories[layer]
                x, weights = across.attend(x, across.queries(x), grid, memory, context.bias)
                cross_attention.append(weights)
            x = self._feed_forward[layer](x)
        return self._finish(x), cross_attention

    def plus_relative(self, bias: tf.Tensor, queries: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        if self._relative_table is None:
            return bias
        table, farthest = self._relative_table(), self._architecture.relative_max_distance
        return bias + relative.by_distance(table, queries[None], keys, farthest, self._is_causal)
