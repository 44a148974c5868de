"""Matrices of 8-bit integers."""

import itertools

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.engine import private_ops
from keras_transformer.engine.kernels import TILE, Kernels
from keras_transformer.engine.matrices import Arithmetic, Matrices, Matrix, columns_of, held
from keras_transformer.engine.private_ops import LARGEST

_NUMBERS = itertools.count()


class SteadyArithmetic(Arithmetic):
    """Gives a row the same bits in any batch. Rounding to int8 would magnify the last one.

    oneDNN's kernels do so, and are named here since TensorFlow may not choose them by itself.
    """

    tile = TILE

    def product(self, x: tf.Tensor, y: tf.Tensor, transposed: bool) -> tf.Tensor:
        return private_ops.batch_product(x, y, transposed)

    def softmax(self, x: tf.Tensor) -> tf.Tensor:
        return private_ops.softmax(x)

    def over_root(self, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return x / tf.sqrt(y)  # Both are rounded exactly, which `rsqrt` is not.


class Int8Matrices(Matrices):
    is_exact = False

    def __init__(self) -> None:
        self.arithmetic = SteadyArithmetic() if private_ops.are_present() else Arithmetic()
        self._kernels = Kernels()

    def unpack(self) -> None:
        self._kernels.read_choice()

    def matrix(self, kernel: np.ndarray, bias: np.ndarray | None) -> Matrix:
        return _Int8Matrix(kernel, bias, self._kernels)


class _Int8Matrix(Matrix):
    """Each column has a scale of its own. They are rounded as by a layer's `quantize("int8")`."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray | None, kernels: Kernels) -> None:
        super().__init__(bias)
        integers, divisors = keras.quantizers.abs_max_quantize(kernel, axis=0, to_numpy=True)
        self._integers = tf.Variable(tf.bitcast(integers[None, None], tf.qint8), trainable=False)
        self._scales = held(1 / (LARGEST * np.asarray(divisors)[0]))
        self._kernels, self._number = kernels, next(_NUMBERS)

    def _product(self, rows: tf.Tensor) -> tf.Tensor:
        return self._kernels.multiply(rows, self._integers.value(), self._scales(), self._number)

    def columns(self, ids: tf.Tensor) -> tf.Tensor:
        integers = columns_of(tf.bitcast(self._integers, tf.int8), ids)
        return tf.cast(integers, tf.float32) * (tf.gather(self._scales(), ids[:, None]) * LARGEST)
