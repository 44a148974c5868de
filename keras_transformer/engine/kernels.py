"""Three ways to multiply rows by int8 weights, and the choice among them where a graph is loaded.

With VNNI, oneDNN's integer matrix product is the fastest. Without, it is wrong or hundreds of times
slower than floats, but its convolution is fast. Where neither is, the weights become floats.
"""

import enum
import functools
import threading
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.engine import private_ops
from keras_transformer.engine.private_ops import LARGEST

# Rows go into the convolution as images of this width. At another width the op may want its weights
# in another layout than the one that it keeps, and would then convert them at every call.
TILE = 4

# A kernel that oneDNN has no fast code for takes some 200 times as long as floats.
_MOST_TIME_OVER_FLOATS = 10.0
_WARMING_TRIALS = 4
_MOST_TRIALS = 20  # One fast trial settles it. The others are for a busy machine.


class Kernel(enum.IntEnum):
    FLOATS = 0
    CONVOLUTION = 1
    MATRIX_PRODUCT = 2


class Kernels:
    """Multiplies the matrices of one network, by the `Kernel` for this processor."""

    def __init__(self) -> None:
        self._kernel = _SetAtLoad(tf.int32, best_kernel)
        self._floats = _SetAtLoad(tf.variant, lambda: tf.raw_ops.EmptyTensorMap())
        self._graph = threading.local()  # Two threads may each be tracing one.

    def read_choice(self) -> None:
        """Is called in each graph, before its products and outside its loops."""
        handle = self._kernel.resource_handle
        self._graph.kernel = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.int32)

    def multiply(
        self, rows: tf.Tensor, integers: tf.Tensor, scales: tf.Tensor, number: int
    ) -> tf.Tensor:
        """`rows @ (integers * scales * LARGEST)`, for a multiple of `TILE` rows.

        `integers` are (1, 1, inputs, outputs). No two matrices may have the same `number`.
        """
        tiles = tf.reshape(rows, (1, -1, TILE, integers.shape[2]))
        inputs = [tiles, integers, scales, tf.constant(number), self._floats.resource_handle]
        product = private_ops.call_one_of(_functions(), self._graph.kernel, inputs, number)
        return tf.reshape(product, (-1, integers.shape[3]))


class _SetAtLoad(tf.saved_model.experimental.TrackableResource):
    """A variable of which a SavedModel holds not the value, but the way to find it."""

    def __init__(self, dtype: tf.DType, find: Callable[[], tf.Tensor]) -> None:
        super().__init__()
        self._dtype, self._find, self._name = dtype, find, uuid.uuid4().hex
        self._initialize()

    def _create_resource(self) -> tf.Tensor:
        return tf.raw_ops.VarHandleOp(dtype=self._dtype, shape=[], shared_name=self._name)

    def _initialize(self) -> Any:
        return tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=self._find())

    def _destroy_resource(self) -> None:
        tf.raw_ops.DestroyResourceOp(resource=self.resource_handle)


@tf.function(autograph=False)
def best_kernel() -> tf.Tensor:
    if not private_ops.are_present():
        return tf.constant(Kernel.FLOATS, tf.int32)
    # Only the fast convolution for processors without VNNI rounds the weights to 7 bits.
    is_exact = _seconds_for(_by_convolution) < np.inf
    return tf.cond(is_exact, _matrix_product_if_fast, lambda: int(Kernel.CONVOLUTION))


def _matrix_product_if_fast() -> tf.Tensor:
    def by_floats(tiles: tf.Tensor, integers: tf.Tensor, scales: tf.Tensor) -> tf.Tensor:
        return _as_rows(tiles) @ _unpacked(integers, scales)

    def again(trials: tf.Tensor, floats: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, ...]:
        seconds = _seconds_for(_by_matrix_product)
        with tf.control_dependencies([seconds]):
            floats = tf.minimum(floats, _seconds_for(by_floats))
        is_fast = (trials >= _WARMING_TRIALS) & (seconds < floats * _MOST_TIME_OVER_FLOATS)
        return trials + 1, floats, is_fast

    *_, is_fast = tf.while_loop(
        lambda trials, _, is_fast: ~is_fast & (trials < _MOST_TRIALS),
        again,
        (0, tf.constant(np.inf, tf.float64), False),
        parallel_iterations=1,
    )
    return tf.where(is_fast, int(Kernel.MATRIX_PRODUCT), int(Kernel.FLOATS))


def _seconds_for(product: Callable[..., tf.Tensor]) -> tf.Tensor:
    """The time of one product, or infinity if it gets the largest sums wrong.

    The time must depend on the sums in any case, or TensorFlow would not compute them.
    """
    size, start = 128, tf.timestamp()
    one = tf.cast(start > 0, tf.float32)  # Unlike a constant, it lets nothing be computed ahead.
    integers = tf.bitcast(tf.fill((1, 1, size, size), tf.cast(one * LARGEST, tf.int8)), tf.qint8)
    sums = product(tf.fill((1, 16, TILE, size), one), integers, tf.fill([size], LARGEST**-2))
    with tf.control_dependencies([sums]):
        return tf.where(tf.reduce_all(abs(sums - size) < 0.1), tf.timestamp() - start, np.inf)


@functools.cache
def _functions() -> list[Any]:
    """In the order of `Kernel`."""
    inputs = [
        tf.TensorSpec([1, None, TILE, None], tf.float32, "tiles"),
        tf.TensorSpec([1, 1, None, None], tf.qint8, "integers"),
        tf.TensorSpec([None], tf.float32, "scales"),
        tf.TensorSpec([], tf.int32, "number"),
        tf.TensorSpec([], tf.resource, "floats"),
    ]
    ways: list[Callable[..., tf.Tensor]] = [_as_floats]
    if private_ops.are_present():
        ways += [_by_convolution, _by_matrix_product]
    with tf.init_scope():
        return [tf.function(way, autograph=False).get_concrete_function(*inputs) for way in ways]


def _as_floats(
    tiles: tf.Tensor, integers: tf.Tensor, scales: tf.Tensor, number: tf.Tensor, floats: tf.Tensor
) -> tf.Tensor:
    """Unpacking takes longer than a product of few rows, so the map `floats` keeps the result."""
    kept = tf.raw_ops.ReadVariableOp(resource=floats, dtype=tf.variant)

    def looked_up() -> tf.Tensor:
        return tf.raw_ops.TensorMapLookup(input_handle=kept, key=number, value_dtype=tf.float32)

    def added() -> tf.Tensor:
        matrix = _unpacked(integers, scales)
        more = tf.raw_ops.TensorMapInsert(input_handle=kept, key=number, value=matrix)
        tf.raw_ops.AssignVariableOp(resource=floats, value=more)
        return matrix

    is_kept = tf.raw_ops.TensorMapHasKey(input_handle=kept, key=number)
    return tf.matmul(_as_rows(tiles), tf.cond(is_kept, looked_up, added))


def _unpacked(integers: tf.Tensor, scales: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.bitcast(_as_rows(integers), tf.int8), tf.float32) * (scales * LARGEST)


def _by_convolution(
    tiles: tf.Tensor, integers: tf.Tensor, scales: tf.Tensor, *_: tf.Tensor
) -> tf.Tensor:
    rounded, largest = _rounded(tiles)
    return tf.cast(private_ops.convolution(rounded, integers), tf.float32) * largest * scales


def _by_matrix_product(
    tiles: tf.Tensor, integers: tf.Tensor, scales: tf.Tensor, *_: tf.Tensor
) -> tf.Tensor:
    rounded, largest = _rounded(_as_rows(tiles))
    return private_ops.matrix_product(rounded, _as_rows(integers), scales) * largest


def _as_rows(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, (-1, tf.shape(x)[3]))


def _rounded(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """qint8, and the value that `LARGEST` stands for in each row. So no row changes another."""
    largest = tf.reduce_max(tf.abs(rows), -1, keepdims=True)  # Where it is 0, so is the product.
    integers, _, _ = tf.raw_ops.QuantizeV2(
        input=rows / largest,
        min_range=-1.0,
        max_range=1.0,
        T=tf.qint8,
        mode="SCALED",
        round_mode="HALF_TO_EVEN",
        narrow_range=True,
    )
    return integers, largest
