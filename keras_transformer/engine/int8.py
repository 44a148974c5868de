"""Products of 8-bit integers. This file alone uses private ops of TensorFlow's.

The product is a convolution of 1 x 1, for which oneDNN has fast integer kernels from AVX2 on.
Its integer matrix product is hundreds of times slower than floats without AVX-512.
"""

import logging
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.engine.matrices import Arithmetic, Matrix, columns_of

logger = logging.getLogger(__name__)

OPS = _CONVOLUTION, _PRODUCT, _SOFTMAX = "_FusedQuantizedConv2D", "_MklBatchMatMulV2", "_MklSoftmax"
_OF_FLOATS: dict[str, Any] = {
    "T": {"type": tf.float32.as_datatype_enum},
    "_kernel": {"s": b"MklNameChangeOp"},
}
LARGEST = 127.0

# Rows go in as images of this width. At another width the op may want its weights in another
# layout than the one that it keeps, and would then convert them at every call.
_TILE = 16
_COLUMNS_AT_ONCE = 2048  # So that the weights stay in the cache from one tile to the next.


def has_fast_kernel() -> bool:
    try:
        for name in OPS:
            tf.Graph().op_def_for_type(name)
    except (tf.errors.NotFoundError, ValueError):
        return False
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    present = {*extensions["baseline"], *extensions.get("found", ())}
    return bool(present & {"AVX2", "X86_V3"})  # Its names before and since NumPy 2.4.


def matrix_for_this_machine() -> type[Matrix]:
    if has_fast_kernel():
        return Int8Matrix
    logger.warning(
        "TensorFlow has no fast integer products on this machine. The weights are int8, but they "
        "are multiplied as floats, which is no faster than float32."
    )
    return UnpackedMatrix


class SteadyArithmetic(Arithmetic):
    """Gives a row the same bits in any batch. Rounding to int8 would magnify the last one.

    oneDNN's kernels do so, and are named here since TensorFlow may not choose them by itself.
    """

    def product(self, x: tf.Tensor, y: tf.Tensor, transposed: bool) -> tf.Tensor:
        return _private_op(_PRODUCT, [x, y], [tf.float32], adj_y={"b": transposed}, **_OF_FLOATS)

    def softmax(self, x: tf.Tensor) -> tf.Tensor:
        return _private_op(_SOFTMAX, [x], [tf.float32], **_OF_FLOATS)

    def inverse_root(self, x: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.math.rsqrt(tf.cast(x, tf.float64)), tf.float32)


class Int8Matrix(Matrix):
    """Each column of weights has a scale of its own, and so has each row of inputs."""

    is_exact = False
    arithmetic = SteadyArithmetic()

    def __init__(self, kernel: np.ndarray, bias: np.ndarray | None) -> None:
        super().__init__(kernel, bias)
        integers, scales = _rounded(kernel)
        self._parts = [self._variable(part[None, None]) for part in _in_parts(integers)]
        self._scales = self._variable(scales)

    def _product(self, rows: tf.Tensor) -> tf.Tensor:
        count = tf.shape(rows)[0]
        largest = tf.maximum(tf.reduce_max(tf.abs(rows), 1, keepdims=True), 1e-30)
        integers = tf.cast(tf.math.rint(rows * (LARGEST / largest)), tf.int8)
        tiles = tf.reshape(
            tf.pad(integers, [[0, -count % _TILE], [0, 0]]), (-1, 1, _TILE, rows.shape[1])
        )
        sums = [tf.reshape(_convolved(tiles, p), (-1, p.shape[-1]))[:count] for p in self._parts]
        sums = [tf.cast(part, tf.float32) * (largest / LARGEST) for part in sums]
        return (tf.concat(sums, 1) if len(sums) > 1 else sums[0]) * self._scales

    def columns(self, ids: tf.Tensor) -> tf.Tensor:
        part_of = ids // _COLUMNS_AT_ONCE
        wanted = tf.dynamic_partition(ids % _COLUMNS_AT_ONCE, part_of, len(self._parts))
        places = tf.dynamic_partition(tf.range(tf.size(ids)), part_of, len(self._parts))
        found = list(map(columns_of, self._parts, wanted))
        rows = tf.cast(tf.dynamic_stitch(places, found), tf.float32)
        return rows * tf.gather(self._scales.value(), ids)[:, None]


class UnpackedMatrix(Matrix):
    """The same weights, turned to floats for each batch."""

    is_exact = False

    def __init__(self, kernel: np.ndarray, bias: np.ndarray | None) -> None:
        super().__init__(kernel, bias)
        integers, scales = _rounded(kernel)
        self._integers, self._scales = self._variable(integers), self._variable(scales)

    def unpack(self) -> None:
        self._kernel = tf.cast(self._integers, tf.float32) * self._scales

    def _product(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.matmul(rows, self._kernel)

    def columns(self, ids: tf.Tensor) -> tf.Tensor:
        return columns_of(self._kernel, ids)


def _rounded(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(kernel).max(axis=0), 1e-30) / np.float32(LARGEST)
    return np.rint(kernel / scales).astype(np.int8), scales


def _in_parts(matrix: np.ndarray) -> list[np.ndarray]:
    return np.hsplit(matrix, range(_COLUMNS_AT_ONCE, matrix.shape[1], _COLUMNS_AT_ONCE))


def _convolved(tiles: tf.Tensor, weights: tf.Variable) -> tf.Tensor:
    """The sums of products, as int32.

    Without VNNI they would overflow 16 bits, so there the op rounds the weights to 7 bits first.
    """
    low, high = tf.constant(-LARGEST), tf.constant(LARGEST)
    inputs = [tf.bitcast(tiles, tf.qint8), tf.bitcast(weights, tf.qint8), low, high, low, high]
    outputs = [tf.qint32, tf.float32, tf.float32]
    sums = _private_op(
        _CONVOLUTION,
        inputs,
        outputs,
        Thost_inputs={"list": {"type": [tensor.dtype.as_datatype_enum for tensor in inputs]}},
        Thost_outputs={"list": {"type": [dtype.as_datatype_enum for dtype in outputs]}},
        Tinput={"type": tf.qint8.as_datatype_enum},
        Tbias={"type": tf.float32.as_datatype_enum},
        Tsummand={"type": tf.qint32.as_datatype_enum},
        strides={"list": {"i": [1, 1, 1, 1]}},
        padding={"s": b"VALID"},
    )
    return tf.bitcast(sums, tf.int32)


def _private_op(name: str, inputs: list[Any], outputs: list[Any], **attributes: Any) -> tf.Tensor:
    graph = tf.compat.v1.get_default_graph()
    values = {a.name: a.default_value for a in graph.op_def_for_type(name).attr}
    values |= {key: tf.compat.v1.AttrValue(**value) for key, value in attributes.items()}
    return graph.create_op(name, inputs, outputs, name=name[1:], attrs=values).outputs[0]
