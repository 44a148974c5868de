"""The two ways in which the network holds a model's weights: as they are, or prepared once."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from keras_transformer.engine.matrices import Arithmetic, Matrix

_BLOCK = 64  # The search reads logits in blocks.

Function: TypeAlias = Callable[[tf.Tensor], tf.Tensor]
Products: TypeAlias = Callable[[tf.Tensor], list[tf.Tensor]]


class LiveWeights:
    """Reads the model's own variables at each call, so it follows training and copies nothing."""

    def __init__(self) -> None:
        self.variables: list[tf.Variable] = []
        self.arithmetic = Arithmetic()

    def kept(self, layer: Any) -> Any:
        """A layer whose few weights are used as they are."""
        self.variables += [weight.value for weight in layer.weights]
        return layer

    def unpack(self) -> None:
        """Is called in each graph, before its products and outside its loops."""

    def norm(self, layer: Any) -> Function:
        beta = getattr(self.kept(layer), "beta", None)

        def norm(x: tf.Tensor) -> tf.Tensor:
            x = self._standardised(x, layer) * layer.gamma.value
            return x if beta is None else tf.nn.bias_add(x, beta.value)

        return norm

    def products(self, layers: Sequence[Any], norm: Any = None, scale: float = 1.0) -> Products:
        """Projections of the same rows, after `norm`. The first is multiplied by `scale`."""
        prepare = self.norm(norm) if norm else lambda x: x

        def products(x: tf.Tensor) -> list[tf.Tensor]:
            x = prepare(x)
            first, *others = (layer.call(x) for layer in layers)
            return [first if scale == 1 else first * scale, *others]

        return products

    def embedding(self, layer: Any) -> Function:
        return layer.rows

    def output(self, layer: Any, embedding: Any) -> Function:
        def logits(x: tf.Tensor) -> tf.Tensor:
            # Without oneDNN, it is several times slower to have the large matrix transposed.
            scores = tf.transpose(tf.matmul(layer.matrix, x, transpose_b=True))
            return tf.nn.bias_add(scores, layer.bias.value) if layer.use_bias else scores

        return logits

    def output_of_some(self, layer: Any, ids: np.ndarray) -> Function:
        """The logits of those ids alone, without the bias."""
        return lambda x: tf.transpose(tf.matmul(tf.gather(layer.matrix, ids), x, transpose_b=True))

    def output_rows(self, layer: Any, embedding: Any) -> Function:
        """From ids to their rows of the output matrix."""
        return lambda ids: tf.gather(layer.matrix, ids)

    def _standardised(self, x: tf.Tensor, norm: Any) -> tf.Tensor:
        """LayerNorm or RMSNorm, before its scale and offset."""
        if hasattr(norm, "beta"):
            x -= tf.reduce_mean(x, 1, keepdims=True)
        variance = tf.reduce_mean(tf.square(x), 1, keepdims=True)
        return x * self.arithmetic.inverse_root(variance + norm.epsilon)


class PreparedWeights(LiveWeights):
    """Copies, in matrices of the given kind. Projections of the same rows are one matrix."""

    def __init__(self, kind: type[Matrix]) -> None:
        super().__init__()
        self._kind, self.arithmetic = kind, kind.arithmetic
        self._matrices: list[Matrix] = []
        self._tables: dict[int, Matrix] = {}

    def unpack(self) -> None:
        for matrix in self._matrices:
            matrix.unpack()

    def products(self, layers: Sequence[Any], norm: Any = None, scale: float = 1.0) -> Products:
        kernels, biases = zip(*map(_as_matrix_and_bias, layers), strict=True)
        widths = [len(bias) for bias in biases]
        scales = np.repeat(np.array([scale, 1], np.float32), [widths[0], sum(widths[1:])])
        kernel, bias = np.hstack(kernels) * scales, np.hstack(biases) * scales
        # A norm's scale also tames the largest inputs, which integers cannot do without.
        if is_folded := norm and self._kind.is_exact:
            if getattr(norm, "beta", None) is not None:
                bias += norm.beta.numpy() @ kernel
            kernel *= norm.gamma.numpy()[:, None]
        prepare = self.norm(norm) if norm and not is_folded else lambda x: x
        matrix = self._matrix(kernel, bias)

        def products(x: tf.Tensor) -> list[tf.Tensor]:
            y = matrix.multiply(self._standardised(x, norm) if is_folded else prepare(x))
            return tf.split(y, widths, axis=1) if len(widths) > 1 else [y]

        return products

    def embedding(self, layer: Any) -> Function:
        return self._table(layer, "embeddings").columns

    def output(self, layer: Any, embedding: Any) -> Function:
        """Gives whole blocks of logits, which saves a copy. Those past the vocabulary are -inf."""
        matrix = self._output_table(layer, embedding)
        size = embedding.vocab_size
        if not layer.use_bias and not size % _BLOCK:
            return matrix.multiply
        bias = layer.bias.numpy() if layer.use_bias else np.zeros(size, np.float32)
        with tf.init_scope():
            padded = tf.Variable(np.pad(bias, (0, -size % _BLOCK), constant_values=-np.inf))
        self.variables.append(padded)
        return lambda x: tf.nn.bias_add(matrix.multiply(x), padded)

    def output_of_some(self, layer: Any, ids: np.ndarray) -> Function:
        with tf.init_scope():
            return self._matrix(np.asarray(layer.matrix)[ids].T).multiply

    def output_rows(self, layer: Any, embedding: Any) -> Function:
        return self._output_table(layer, embedding).columns

    def _output_table(self, layer: Any, embedding: Any) -> Matrix:
        return self._table(embedding, "embeddings") if layer.tied else self._table(layer, "kernel")

    def _table(self, layer: Any, name: str) -> Matrix:
        """The layer's weight that has a row for each id. It is held once, however it is used."""
        if id(layer) not in self._tables:
            rows = np.asarray(getattr(layer, name))
            self._tables[id(layer)] = self._matrix(
                np.pad(rows, [(0, -len(rows) % _BLOCK), (0, 0)]).T
            )
        return self._tables[id(layer)]

    def _matrix(self, kernel: np.ndarray, bias: np.ndarray | None = None) -> Matrix:
        with tf.init_scope():
            matrix = self._kind(kernel, bias if bias is not None and bias.any() else None)
        self._matrices.append(matrix)
        self.variables += matrix.variables
        return matrix


def _as_matrix_and_bias(projection: Any) -> tuple[np.ndarray, np.ndarray]:
    kernel = np.reshape(np.asarray(projection.kernel, np.float32), projection.matrix_shape)
    bias = np.zeros(kernel.shape[1]) if projection.bias is None else projection.bias
    return kernel, np.asarray(bias, np.float32).ravel()
