"""oneDNN's ops, which TensorFlow registers but gives no Python name. This file alone uses them."""

import platform
from typing import Any

import tensorflow as tf
from tensorflow.python.util import _pywrap_util_port

OPS = _MATRIX_PRODUCT, _CONVOLUTION, _BATCH_PRODUCT, _SOFTMAX = (
    "_QuantizedMatMul",
    "_FusedQuantizedConv2D",
    "_MklBatchMatMulV2",
    "_MklSoftmax",
)
LARGEST = 127.0
CHOICE = "StatelessCase"
INLINED = "_lower_as_multi_device_function"

_OF_FLOATS: dict[str, Any] = {
    "T": {"type": tf.float32.as_datatype_enum},
    "_kernel": {"s": b"MklNameChangeOp"},
}


def are_present() -> bool:
    try:
        for name in OPS:
            tf.Graph().op_def_for_type(name)
    except (tf.errors.NotFoundError, ValueError):
        return False
    return platform.machine() in ("x86_64", "AMD64")


def is_on_by_itself() -> bool:
    """Whether TensorFlow turns plain ops into oneDNN's, which it decides once for a process."""
    return bool(_pywrap_util_port.IsMklEnabled())


def rename_for_onednn(node: tf.compat.v1.NodeDef) -> None:
    """Makes a product of floats oneDNN's, as TensorFlow would. Other nodes stay as they are."""
    if node.op in ("MatMul", "BatchMatMulV2") and node.attr["T"].type == _OF_FLOATS["T"]["type"]:
        node.op = f"_Mkl{node.op}"
        node.attr["_kernel"].s = _OF_FLOATS["_kernel"]["s"]


def batch_product(x: tf.Tensor, y: tf.Tensor, transposed: bool) -> tf.Tensor:
    return _op(_BATCH_PRODUCT, [x, y], [tf.float32], adj_y={"b": transposed}, **_OF_FLOATS)


def softmax(x: tf.Tensor) -> tf.Tensor:
    return _op(_SOFTMAX, [x], [tf.float32], **_OF_FLOATS)


def matrix_product(rows: tf.Tensor, weights: tf.Tensor, scales: tf.Tensor) -> tf.Tensor:
    """qint8 by qint8, as floats, and times each column's scale."""
    # The op divides each of the two ranges by `LARGEST`.
    low, high = tf.constant(-(LARGEST**2)), tf.constant(LARGEST**2)
    inputs = [rows, weights, tf.zeros_like(scales), low, high, scales, scales]
    return _op(
        _MATRIX_PRODUCT,
        inputs,
        [tf.float32],
        Thost_inputs=_types([tensor.dtype for tensor in inputs]),
        Thost_outputs=_types([tf.float32]),
        T1={"type": tf.qint8.as_datatype_enum},
        T2={"type": tf.qint8.as_datatype_enum},
        fused_ops={"list": {"s": [b"BiasAdd", b"Dequantize"]}},
    )


def convolution(images: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """qint8 by qint8, as int32.

    Without VNNI the sums would overflow 16 bits, so there the op rounds the weights to 7 bits.
    """
    low, high = tf.constant(-LARGEST), tf.constant(LARGEST)
    inputs, outputs = [images, weights, low, high, low, high], [tf.qint32, tf.float32, tf.float32]
    sums = _op(
        _CONVOLUTION,
        inputs,
        outputs,
        Thost_inputs=_types([tensor.dtype for tensor in inputs]),
        Thost_outputs=_types(outputs),
        Tinput={"type": tf.qint8.as_datatype_enum},
        Tbias={"type": tf.float32.as_datatype_enum},
        Tsummand={"type": tf.qint32.as_datatype_enum},
        strides={"list": {"i": [1, 1, 1, 1]}},
        padding={"s": b"VALID"},
    )
    return tf.bitcast(sums, tf.int32)


def call_one_of(functions: list[Any], index: tf.Tensor, inputs: list[Any], owner: int) -> tf.Tensor:
    """`functions[index](*inputs)` in one node, on instances of their ops that are the `owner`'s.

    An integer op packs the first weights that it sees, and uses them ever after. TensorFlow makes
    a function's ops anew for each set of attributes, so all matrices can share one definition.
    """
    for function in functions:
        function.add_to_graph(tf.compat.v1.get_default_graph())
    branches = [{"name": f.name, "attr": {"matrix": {"i": owner}}} for f in functions]
    return _op(
        CHOICE,
        [index, *inputs],
        [tf.float32],
        Tin=_types([tensor.dtype for tensor in inputs]),
        Tout=_types([tf.float32]),
        branches={"list": {"func": branches}},
    )


def settle(choice: tf.compat.v1.NodeDef, index: int) -> None:
    """Turns the node of `call_one_of` into that function's own ops, once TensorFlow prepares it."""
    choice.op = "PartitionedCall"
    choice.attr["f"].func.name = choice.attr["branches"].list.func[index].name
    choice.attr[INLINED].b = True
    del choice.input[0], choice.attr["branches"]
    choice.attr.pop("output_shapes", None)


def run_on_one_thread(call: tf.compat.v1.NodeDef) -> None:
    call.attr.pop(INLINED, None)
    call.attr["executor_type"].s = b"SINGLE_THREADED_EXECUTOR"


def _types(dtypes: list[tf.DType]) -> dict[str, Any]:
    return {"list": {"type": [dtype.as_datatype_enum for dtype in dtypes]}}


def _op(name: str, inputs: list[Any], outputs: list[Any], **attributes: Any) -> tf.Tensor:
    graph = tf.compat.v1.get_default_graph()
    values = {a.name: a.default_value for a in graph.op_def_for_type(name).attr}
    values |= {key: tf.compat.v1.AttrValue(**value) for key, value in attributes.items()}
    return graph.create_op(name, inputs, outputs, name=name.lstrip("_"), attrs=values).outputs[0]
