"""Traces a user's `preprocess` and `postprocess`, and refuses those that a server could not run."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError

_ODD_TEXTS = ["", " \n", "A dog runs.", "qzxj 猫 \ufffd\0"]
_PYTHON_OPS = {"EagerPyFunc", "PyFunc", "PyFuncStateless"}


def traced_preprocess(preprocess: Callable[..., Any]) -> Any:
    """From text [N] to int64 ids [N, S], padded with 0."""

    def dense_ids(text: tf.Tensor) -> tf.Tensor:
        ids = preprocess(text)
        ids = ids.to_tensor() if isinstance(ids, tf.RaggedTensor) else tf.convert_to_tensor(ids)
        if not (ids.dtype.is_integer and ids.shape.is_compatible_with([None, None])):
            raise InputError(
                "`preprocess` must return integers of shape [N, S], which may be ragged. "
                f"Received {ids.dtype.name} of shape {ids.shape}."
            )
        return tf.ensure_shape(tf.cast(ids, tf.int64), [None, None])

    batches = [tf.constant(_ODD_TEXTS), tf.constant([""])]
    with _failing_is_refused("preprocess", "any text, blank lines and unknown words too"):
        return _traced("preprocess", dense_ids, batches)


def traced_postprocess(postprocess: Callable[..., Any], vocab_size: int, width: int) -> Any:
    """From int32 ids [N, `width`], padded with 0, to text [N]."""

    def text_of(ids: tf.Tensor) -> tf.Tensor:
        text = postprocess(ids)
        if not (
            isinstance(text, tf.Tensor)
            and text.dtype == tf.string
            and text.shape.is_compatible_with([None])
        ):
            raise InputError(
                "`postprocess` must return one string for each row, as `tf.strings.reduce_join("
                f"words, axis=1, separator=' ')` does. Received {tf.type_spec_from_value(text)}."
            )
        return tf.ensure_shape(text, [None])

    every_id = np.resize(np.arange(vocab_size), (vocab_size // width + 2, width))
    batches = [tf.constant(every_id, tf.int32), tf.zeros((1, width), tf.int32)]
    with _failing_is_refused("postprocess", f"any ids from 0 to {vocab_size - 1}"):
        return _traced("postprocess", text_of, batches)


def resources_of(function: Any) -> list[Any]:
    """The tables and variables that a traced function uses, wherever its code found them.

    TensorFlow saves only what it is handed, and has no public way from a handle to its owner.
    """
    handles = [tensor for tensor in function.captured_inputs if tensor.dtype == tf.resource]
    owners = {id(variable.handle): variable for variable in function.variables}
    return [
        owners[id(handle)] if id(handle) in owners else handle._parent_trackable()
        for handle in handles
    ]


def calls_python(traced: Any) -> bool:
    graph = traced.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    return any(node.op in _PYTHON_OPS for node in nodes)


def _traced(name: str, function: Callable[[tf.Tensor], tf.Tensor], batches: list[tf.Tensor]) -> Any:
    for batch in batches:  # Eager calls build any layers, and fail in the user's own words.
        if (rows := len(function(batch))) != len(batch):
            raise InputError(f"`{name}` must keep the rows. It gave {rows} for {len(batch)}.")
    spec = tf.TensorSpec([None, *batch.shape[1:]], batch.dtype)
    try:
        traced = tf.function(function).get_concrete_function(spec)
    except (AttributeError, NotImplementedError, TypeError) as error:
        raise _python_refusal(name) from error
    if calls_python(traced):
        raise _python_refusal(name)
    gc.collect()  # Or a layer that the call made and dropped would vanish at some later time.
    if any(resource is None for resource in resources_of(traced)):
        raise InputError(f"`{name}` makes a table at each call. Make its layers outside it.")
    return traced


def _python_refusal(name: str) -> InputError:
    return InputError(f"`{name}` must be made of TensorFlow ops: the server runs no Python.")


@contextlib.contextmanager
def _failing_is_refused(name: str, content: str) -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        raise InputError(
            f"`{name}` must take {content}, or one request would fail others on the server. "
            f"It raised: {error.message}"
        ) from error
