"""The two ways in which the network holds a model's weights: as they are, or prepared once."""

import abc
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from keras_transformer.architecture import Architecture
from keras_transformer.engine.matrices import Arithmetic, Matrices, Matrix, held

_BLOCK = 64  # The search reads logits in blocks.

Function: TypeAlias = Callable[[tf.Tensor], tf.Tensor]
Products: TypeAlias = Callable[[tf.Tensor], list[tf.Tensor]]


class Weights(abc.ABC):
    """Makes the functions that use a model's weights, which it knows by name."""

    arithmetic = Arithmetic()

    def __init__(self, architecture: Architecture, named: Mapping[str, tf.Tensor]) -> None:
        self.architecture, self._named = architecture, named

    @abc.abstractmethod
    def unpack(self) -> None:
        """Is called in each graph, before its products and outside its loops."""

    @abc.abstractmethod
    def reader(self, name: str) -> Callable[[], tf.Tensor]:
        """For a small weight, which is used as it is."""

    @abc.abstractmethod
    def products(self, names: Sequence[str], norm: str | None = None, scale: float = 1) -> Products:
        """Projections of the same rows, after `norm`. The first is multiplied by `scale`."""

    @abc.abstractmethod
    def rows(self, table: str) -> Function:
        """From ids to their rows of the table."""

    @abc.abstractmethod
    def logits(self) -> Function: ...

    @abc.abstractmethod
    def logits_of(self, ids: np.ndarray) -> Function:
        """The logits of those ids alone, without the bias."""

    def norm(self, name: str) -> Function:
        gamma, shifted = self.reader(f"{name}/gamma"), self._adding(f"{name}/beta")
        return lambda x: shifted(self._standardised(x) * gamma())

    def _adding(self, name: str) -> Function:
        """Adds that bias, if the model has it."""
        if name not in self._named:
            return lambda x: x
        bias = self.reader(name)
        return lambda x: tf.nn.bias_add(x, bias())

    def _standardised(self, x: tf.Tensor) -> tf.Tensor:
        """LayerNorm or RMSNorm, before its scale and offset."""
        if self.architecture.norm == "layer":
            x -= tf.reduce_mean(x, 1, keepdims=True)
        variance = tf.reduce_mean(tf.square(x), 1, keepdims=True)
        return self.arithmetic.over_root(x, variance + self.architecture.norm_epsilon)


class LiveWeights(Weights):
    """Reads the model's own variables for each batch, so it follows training and keeps no copy."""

    def __init__(self, architecture: Architecture, named: Mapping[str, tf.Tensor]) -> None:
        super().__init__(architecture, named)
        self._graph = threading.local()  # Two threads may each be tracing one.

    def unpack(self) -> None:
        """Reads them all, with adapters merged, so that the steps of a search need not."""
        self._graph.tensors = dict(self._named)

    def reader(self, name: str) -> Callable[[], tf.Tensor]:
        return lambda: self._graph.tensors[name]

    def products(self, names: Sequence[str], norm: str | None = None, scale: float = 1) -> Products:
        prepare = self.norm(norm) if norm else lambda x: x
        maps = [(self.reader(f"{name}/kernel"), self._adding(f"{name}/bias")) for name in names]

        def products(x: tf.Tensor) -> list[tf.Tensor]:
            x = prepare(x)
            first, *others = (biased(tf.matmul(x, kernel())) for kernel, biased in maps)
            return [first if scale == 1 else first * scale, *others]

        return products

    def rows(self, table: str) -> Function:
        return lambda ids: tf.gather(self.reader(table)(), ids)

    def logits(self) -> Function:
        table, biased = self.reader(self.architecture.output_table), self._adding("output/bias")
        return lambda x: biased(_times_transposed(x, table()))

    def logits_of(self, ids: np.ndarray) -> Function:
        return lambda x: _times_transposed(x, self.rows(self.architecture.output_table)(ids))


class PreparedWeights(Weights):
    """Copies, in matrices of the given kind. Projections of the same rows are one matrix."""

    def __init__(
        self, architecture: Architecture, named: Mapping[str, tf.Tensor], kind: Matrices
    ) -> None:
        super().__init__(architecture, named)
        self._kind, self.arithmetic = kind, kind.arithmetic
        self._tables: dict[str, Matrix] = {}

    def unpack(self) -> None:
        self._kind.unpack()

    def reader(self, name: str) -> Callable[[], tf.Tensor]:
        return held(np.array(self._array(name)))

    def products(self, names: Sequence[str], norm: str | None = None, scale: float = 1) -> Products:
        kernels = [self._array(f"{name}/kernel") for name in names]
        widths = [kernel.shape[1] for kernel in kernels]
        biases = [self._bias(f"{name}/bias", n) for name, n in zip(names, widths, strict=True)]
        scales = np.repeat(np.array([scale, 1], np.float32), [widths[0], sum(widths[1:])])
        kernel, bias = np.hstack(kernels) * scales, np.hstack(biases) * scales
        prepare: Function
        # A norm's scale also tames the largest inputs, which integers cannot do without.
        if norm and self._kind.is_exact:
            bias += self._bias(f"{norm}/beta", len(kernel)) @ kernel
            kernel *= self._array(f"{norm}/gamma")[:, None]
            prepare = self._standardised
        else:
            prepare = self.norm(norm) if norm else lambda x: x
        matrix = self._matrix(kernel, bias if bias.any() else None)

        def products(x: tf.Tensor) -> list[tf.Tensor]:
            y = matrix.multiply(prepare(x))
            return tf.split(y, widths, axis=1) if len(widths) > 1 else [y]

        return products

    def rows(self, table: str) -> Function:
        return self._table(table).columns

    def logits(self) -> Function:
        """Gives whole blocks of logits, which saves a copy. Those past the vocabulary are -inf."""
        matrix, size = self._table(self.architecture.output_table), self.architecture.output_size
        if not self.architecture.output_bias and not size % _BLOCK:
            return matrix.multiply
        bias = np.pad(self._bias("output/bias", size), (0, -size % _BLOCK), constant_values=-np.inf)
        padded = tf.Variable(bias, trainable=False)
        return lambda x: tf.nn.bias_add(matrix.multiply(x), padded)

    def logits_of(self, ids: np.ndarray) -> Function:
        return self._matrix(self._array(self.architecture.output_table)[ids].T).multiply

    def _table(self, name: str) -> Matrix:
        """It is held once, however it is used."""
        if name not in self._tables:
            rows = self._array(name)
            self._tables[name] = self._matrix(np.pad(rows, [(0, -len(rows) % _BLOCK), (0, 0)]).T)
        return self._tables[name]

    def _matrix(self, kernel: np.ndarray, bias: np.ndarray | None = None) -> Matrix:
        return self._kind.matrix(kernel, bias)

    def _array(self, name: str) -> np.ndarray:
        return np.asarray(self._named[name], np.float32)

    def _bias(self, name: str, size: int) -> np.ndarray:
        return self._array(name) if name in self._named else np.zeros(size, np.float32)


def _times_transposed(x: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    # Without oneDNN, it is several times slower to have the large matrix transposed.
    return tf.transpose(tf.matmul(table, x, transpose_b=True))
