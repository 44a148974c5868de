"""A weight matrix, held for the products of decoding."""

import abc
from collections.abc import Callable

import numpy as np
import tensorflow as tf

_LARGEST_CONSTANT = 4096  # In numbers. Large constants make a graph very slow to prepare.
_LEAST_TO_SPREAD = 512 * 512  # A smaller matrix gains less than the copy of its product costs.


class Arithmetic:
    """The ops between the matrices whose last digit may depend on the size of the batch."""

    tile = 1  # The matrices take rows in multiples of this.

    def product(self, x: tf.Tensor, y: tf.Tensor, transposed: bool) -> tf.Tensor:
        return tf.matmul(x, y, transpose_b=transposed)

    def softmax(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(x)

    def over_root(self, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return x * tf.math.rsqrt(y)


class Matrix(abc.ABC):
    """A kernel (inputs, outputs), and a bias or None."""

    def __init__(self, bias: np.ndarray | None) -> None:
        self._bias = None if bias is None else held(bias)

    def multiply(self, rows: tf.Tensor) -> tf.Tensor:
        product = self._product(rows)
        return product if self._bias is None else tf.nn.bias_add(product, self._bias())

    @abc.abstractmethod
    def columns(self, ids: tf.Tensor) -> tf.Tensor:
        """Columns of the kernel, as rows. So one matrix is both an embedding and the output."""

    @abc.abstractmethod
    def _product(self, rows: tf.Tensor) -> tf.Tensor: ...


class Matrices:
    """Makes the matrices of one network, in float32 unless it is a subclass."""

    is_exact = True
    arithmetic = Arithmetic()

    def unpack(self) -> None:
        """Is called in each graph, before its products and outside its loops."""

    def matrix(self, kernel: np.ndarray, bias: np.ndarray | None) -> Matrix:
        return _FloatMatrix(kernel, bias)


class _FloatMatrix(Matrix):
    def __init__(self, kernel: np.ndarray, bias: np.ndarray | None) -> None:
        super().__init__(bias)
        # Rows that lie a power of two apart fight over the same few lines of the processor's cache.
        self._spare = 0 if kernel.shape[1] % 256 or kernel.size < _LEAST_TO_SPREAD else 16
        self._kernel = tf.Variable(np.pad(kernel, [(0, 0), (0, self._spare)]), trainable=False)

    def _product(self, rows: tf.Tensor) -> tf.Tensor:
        product = tf.matmul(rows, self._kernel)
        return product[:, : -self._spare] if self._spare else product

    def columns(self, ids: tf.Tensor) -> tf.Tensor:
        return columns_of(self._kernel, ids)


def held(weight: np.ndarray) -> Callable[[], tf.Tensor]:
    """Its reader. A variable is an argument of every loop around it, so small ones are not."""
    if weight.size <= _LARGEST_CONSTANT:
        return lambda: tf.constant(weight)
    return tf.Variable(weight, trainable=False).value


def columns_of(matrix: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    inputs, outputs = matrix.shape[-2:]
    places = tf.cast(ids, tf.int64)[:, None] + np.arange(inputs) * outputs
    return tf.gather(tf.reshape(matrix, [-1]), places)
