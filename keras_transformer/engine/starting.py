"""Shortens a graph's first call, in which TensorFlow optimises it.

`tf.config.optimizer` chooses the optimisers for the whole process, and so for the user's graphs
too. The options of one thread's calls are private, and this file alone uses them.
"""

import contextlib
import functools
from collections.abc import Iterator

import tensorflow as tf
from tensorflow.python.eager import context

# All the others together take twice as long as the rest of the first call, and gain us nothing.
_OPTIMISERS = ("common_subgraph_elimination", "dependency", "remap")


@contextlib.contextmanager
def quick_start() -> Iterator[None]:
    """Graphs that this thread calls meanwhile get only the optimisers that speed up decoding."""
    runtime = context.context()
    usual = runtime.function_call_options
    runtime.function_call_options = context.FunctionCallOptions(
        usual.executor_type, with_optimisers(usual.config_proto_serialized, _OPTIMISERS)
    )
    try:
        yield
    finally:
        runtime.function_call_options = usual


@functools.cache
def with_optimisers(usual: bytes, names: tuple[str, ...]) -> tf.compat.v1.ConfigProto:
    """Those serialized options, changed so that only these optimisers run, and only once."""
    config = tf.compat.v1.ConfigProto.FromString(usual)
    rewriting = config.graph_options.rewrite_options
    rewriting.optimizers[:] = names
    rewriting.disable_meta_optimizer |= not names
    rewriting.meta_optimizer_iterations = rewriting.ONE
    rewriting.disable_tfg_optimizer = True
    return config
