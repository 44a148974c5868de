"""Keeps a graph small: what is called in many places is traced in one."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def traced_once(function: Callable[..., Any]) -> Callable[..., Any]:
    """A graph that all its callers share, whatever the sizes of their tensors."""
    traced = tf.function(function, autograph=False)

    def of_any_size(value: Any) -> Any:
        if isinstance(value, tf.RaggedTensor):
            return tf.RaggedTensorSpec([None, None], value.dtype)
        is_tensor = isinstance(value, tf.Tensor)
        return tf.TensorSpec([None] * value.shape.rank, value.dtype) if is_tensor else value

    return lambda *arguments: traced.get_concrete_function(
        *tf.nest.map_structure(of_any_size, arguments)
    )(*arguments)
