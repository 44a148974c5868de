"""The parts of the network, on tokens that are the rows of a matrix. Each is made from a layer."""

from typing import Any

import tensorflow as tf

from keras_transformer.engine.heads import Grid, Memory, attend
from keras_transformer.engine.weights import LiveWeights


class Embedding:
    def __init__(self, layer: Any, weights: LiveWeights) -> None:
        self._layer, self._look_up = layer, weights.embedding(layer)
        self._positions = weights.kept(layer.position_encoding)

    def __call__(self, ids: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        """`positions` has one for each id, or one for all."""
        x = self._look_up(ids)
        if self._layer.scale:
            x *= self._layer.d_model**0.5
        return self._positions.call(x[None], positions)[0] if self._layer.add_positions else x


class _Sublayer:
    """Ends in a projection, whose result is added to the sublayer's input."""

    def __init__(self, output: Any, residual: Any, weights: LiveWeights) -> None:
        self._output = weights.products([output])
        self._norm_before = residual.norm if residual.norm_first else None
        self._norm_after = None if residual.norm_first else weights.norm(residual.norm)

    def added(self, x: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
        x += self._output(hidden)[0]
        return self._norm_after(x) if self._norm_after else x


class FeedForward(_Sublayer):
    def __init__(self, layer: Any, residual: Any, weights: LiveWeights) -> None:
        super().__init__(layer.outer, residual, weights)
        self._activation = layer.activation
        inner = [layer.inner, layer.linear] if layer.gated else [layer.inner]
        self._inner = weights.products(inner, self._norm_before)

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        hidden, *gate = self._inner(x)
        hidden = self._activation(hidden)
        return self.added(x, hidden * gate[0] if gate else hidden)


class Attention(_Sublayer):
    """With `across`, keys and values are the encoder's, and come from `memory_of`."""

    def __init__(
        self, layer: Any, residual: Any, weights: LiveWeights, *, across: bool = False
    ) -> None:
        super().__init__(layer.output_projection, residual, weights)
        self._layer, self.key_dim = layer, layer.key_dim
        self._arithmetic = weights.arithmetic
        own, remembered = [layer.query_projection], [layer.key_projection, layer.value_projection]
        if across:
            self._remembered = weights.products(remembered)
        else:
            own += remembered
        self._own = weights.products(own, self._norm_before, layer.attention_scale)

    def project(self, x: tf.Tensor, positions: tf.Tensor) -> list[tf.Tensor]:
        """The scaled queries and, unless `across`, the keys and the values."""
        if self._layer.position_scheme != "rotary":
            return self._own(x)
        queries, keys, values = self._own(x)
        return [self._rotated(queries, positions), self._rotated(keys, positions), values]

    def attend(
        self, x: tf.Tensor, queries: tf.Tensor, grid: Grid, memory: Memory, bias: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The sublayer's output, and the weights."""
        heads, weights = attend(grid.split(queries, self.key_dim), memory, bias, self._arithmetic)
        return self.added(x, grid.joined(heads)), weights

    def memory_of(self, encoded: tf.Tensor, grid: Grid) -> Memory:
        keys, values = self._remembered(encoded)
        return self.laid_out(keys, values, grid)

    def laid_out(self, keys: tf.Tensor, values: tf.Tensor, grid: Grid) -> Memory:
        return Memory(grid.split(keys, self.key_dim), grid.split(values, self._layer.value_dim))

    def _rotated(self, rows: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        heads = tf.reshape(rows, (-1, rows.shape[1] // self.key_dim, 1, self.key_dim))
        return tf.reshape(self._layer.rotated(heads, positions[:, None]), (-1, rows.shape[1]))
