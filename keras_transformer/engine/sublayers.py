"""The parts of the network, on tokens that are the rows of a matrix."""

import tensorflow as tf

from keras_transformer.architecture import Stack
from keras_transformer.common.activations import get_activation
from keras_transformer.engine.heads import Grid, Memory, attend
from keras_transformer.engine.weights import Weights
from keras_transformer.layers import positions as absolute
from keras_transformer.layers import rotary


class Embedding:
    def __init__(self, stack: Stack, weights: Weights) -> None:
        arch = self._architecture = weights.architecture
        self._look_up, own = weights.rows(f"{arch.embedding(stack)}/table"), arch.positions(stack)
        self._finish = weights.norm(f"{own}/norm") if arch.embedding_norm else lambda x: x
        if arch.learned_positions:
            self._learned = weights.reader(f"{own}/positions")

    def __call__(self, ids: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        """`positions` has one for each id, or one for all."""
        arch, x = self._architecture, self._look_up(ids)
        if arch.scale_embeddings:
            x *= arch.d_model**0.5
        if arch.learned_positions:
            x += tf.gather(self._learned(), positions)
        elif not arch.position_scheme:
            x += absolute.sinusoids(
                positions, arch.d_model, arch.position_layout, offset=arch.position_offset
            )
        return self._finish(x)


class _Sublayer:
    """Ends in a projection, whose result is added to the sublayer's input."""

    def __init__(self, name: str, last: str, weights: Weights) -> None:
        self._architecture = weights.architecture
        self._output = weights.products([f"{name}/{last}"])
        norm_first = self._architecture.norm_first
        self._norm_before = f"{name}/norm" if norm_first else None
        self._norm_after = None if norm_first else weights.norm(f"{name}/norm")

    def added(self, x: tf.Tensor, hidden: tf.Tensor) -> tf.Tensor:
        x += self._output(hidden)[0]
        return self._norm_after(x) if self._norm_after else x


class FeedForward(_Sublayer):
    def __init__(self, name: str, weights: Weights) -> None:
        super().__init__(name, "outer", weights)
        self._activation = get_activation(self._architecture.activation)
        inner = ["inner", "linear"] if self._architecture.gated else ["inner"]
        self._inner = weights.products([f"{name}/{part}" for part in inner], self._norm_before)

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        hidden, *gate = self._inner(x)
        hidden = self._activation(hidden)
        return self.added(x, hidden * gate[0] if gate else hidden)


class _Attention(_Sublayer):
    def __init__(self, name: str, own: list[str], weights: Weights) -> None:
        """`own` are the projections of the sublayer's input, the queries first."""
        super().__init__(name, "output", weights)
        self._arithmetic = weights.arithmetic
        self._project = weights.products(
            [f"{name}/{part}" for part in own], self._norm_before, self._architecture.query_scale
        )

    def attend(
        self, x: tf.Tensor, queries: tf.Tensor, grid: Grid, memory: Memory, bias: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The sublayer's output, and the weights."""
        queries = grid.split(queries, self._architecture.d_k)
        heads, weights = attend(queries, memory, bias, self._arithmetic)
        return self.added(x, grid.joined(heads)), weights

    def laid_out(self, keys: tf.Tensor, values: tf.Tensor, grid: Grid) -> Memory:
        arch = self._architecture
        return Memory(grid.split(keys, arch.d_k), grid.split(values, arch.d_v))


class SelfAttention(_Attention):
    def __init__(self, name: str, weights: Weights) -> None:
        super().__init__(name, ["query", "key", "value"], weights)

    def project(self, x: tf.Tensor, positions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The scaled queries, the keys and the values."""
        queries, keys, values = self._project(x)
        if self._architecture.position_scheme == "rotary":
            queries, keys = self._rotated(queries, positions), self._rotated(keys, positions)
        return queries, keys, values

    def _rotated(self, rows: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        arch = self._architecture
        heads = tf.reshape(rows, (-1, rows.shape[1] // arch.d_k, 1, arch.d_k))
        heads = rotary.rotate(heads, positions[:, None], arch.rotary_base, arch.rotary_layout)
        return tf.reshape(heads, (-1, rows.shape[1]))


class CrossAttention(_Attention):
    def __init__(self, name: str, weights: Weights) -> None:
        super().__init__(name, ["query"], weights)
        self._remembered = weights.products([f"{name}/key", f"{name}/value"])

    def queries(self, x: tf.Tensor) -> tf.Tensor:
        return self._project(x)[0]

    def memory_of(self, encoded: tf.Tensor, grid: Grid) -> Memory:
        keys, values = self._remembered(encoded)
        return self.laid_out(keys, values, grid)
