"""Matrices of 8-bit integers."""

import itertools
import threading

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.engine import kernels, private_ops
from keras_transformer.engine.matrices import Arithmetic, Matrices, Matrix, columns_of
from keras_transformer.engine.private_ops import LARGEST

_OWNERS = itertools.count()


class SteadyArithmetic(Arithmetic):
    """Gives a row the same bits in any batch. Rounding to int8 would magnify the last one.

    oneDNN's kernels do so, and are named here since TensorFlow may not choose them by itself.
    """

    def product(self, x: tf.Tensor, y: tf.Tensor, transposed: bool) -> tf.Tensor:
        return private_ops.batch_product(x, y, transposed)

    def softmax(self, x: tf.Tensor) -> tf.Tensor:
        return private_ops.softmax(x)

    def inverse_root(self, x: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.math.rsqrt(tf.cast(x, tf.float64)), tf.float32)


class Int8Matrices(Matrices):
    is_exact = False

    def __init__(self) -> None:
        self.arithmetic = SteadyArithmetic() if private_ops.are_present() else Arithmetic()
        self._choice = kernels.KernelChoice()
        self._graph = threading.local()  # Two threads may each be tracing one.

    def unpack(self) -> None:
        self._graph.kernel = self._choice.read()

    def matrix(self, kernel: np.ndarray, bias: np.ndarray | None) -> Matrix:
        return _Int8Matrix(kernel, bias, self._graph)


class _Int8Matrix(Matrix):
    """Each column has a scale of its own. They are rounded as by a layer's `quantize("int8")`."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray | None, graph: threading.local) -> None:
        super().__init__(bias)
        integers, divisors = keras.quantizers.abs_max_quantize(kernel, axis=0, to_numpy=True)
        self._integers = self._variable(tf.bitcast(integers, tf.qint8))
        self._scales = self._variable(LARGEST / np.asarray(divisors)[0])
        self._floats = tf.Variable(tf.zeros((0, 0)), trainable=False, shape=(None, None))
        self._graph, self._owner = graph, next(_OWNERS)

    def _product(self, rows: tf.Tensor) -> tf.Tensor:
        matrix = kernels.Operands(self._integers.value(), self._scales.value(), self._floats.handle)
        product = kernels.multiply(self._graph.kernel, rows, matrix, self._owner)
        product.set_shape([None, *self._scales.shape])
        return product

    def columns(self, ids: tf.Tensor) -> tf.Tensor:
        integers = columns_of(tf.bitcast(self._integers, tf.int8), ids)
        scales = tf.gather(self._scales.value(), ids[:, None]) / LARGEST
        return tf.cast(integers, tf.float32) * scales
