"""Runs an export with one thread for each op, and leaves the process' own settings as they are.

A small model's ops are too short to share: handing each to other threads takes up to half the time.
The threads for ops are one pool for the whole process, unless TensorFlow is told otherwise as it
makes its first device. If that moment has passed, the session uses the common pool.
"""

import os
import queue
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_transformer.engine.starting import quick_start

_A_POOL_FOR_EACH_DEVICE = "TF_OVERRIDE_GLOBAL_THREADPOOL"


def user_has_chosen_threads() -> bool:
    in_code = tf.config.threading.get_intra_op_parallelism_threads()
    return bool(in_code or os.environ.get("TF_NUM_INTRAOP_THREADS"))


class OwnSession:
    """Make it before anything that runs an op.

    Args:
        calls: If given, so many can run at once, and each keeps to one thread. In a common pool
            a call would wander over all the idle ones, which is slower.
    """

    def __init__(self, calls: int | None = None) -> None:
        _start_tensorflow()
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=0 if user_has_chosen_threads() else 1,
            inter_op_parallelism_threads=tf.config.threading.get_inter_op_parallelism_threads(),
            use_per_session_threads=not calls,
            session_inter_op_thread_pool=[{"num_threads": 1}] * (calls or 0),
        )
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        self._free_threads = _stack_of(range(calls)) if calls else None

    def load(self, load: Callable[[], tuple[Any, list[Any]]]) -> Any:
        """The functions and `signatures` of a SavedModel, which take their inputs by name.

        `load` gives that SavedModel, and the ops to run on it first.
        """
        with self._session.graph.as_default(), quick_start():
            loaded, first_ops = load()
            functions = {
                name: self._callable(function)
                for name, function in vars(loaded).items()
                if isinstance(function, tf.types.experimental.ConcreteFunction)
            }
            signatures = {name: self._callable(f) for name, f in loaded.signatures.items()}
            variables = tf.compat.v1.global_variables_initializer()
            tables = tf.compat.v1.tables_initializer()
        for ops in (variables, tables, first_ops):
            self._session.run(ops)
        return types.SimpleNamespace(**functions, signatures=signatures)

    def _callable(self, function: Any) -> Callable[..., dict[str, tf.Tensor]]:
        specs = tf.nest.flatten(function.structured_input_signature)
        inputs = {spec.name: tf.compat.v1.placeholder(spec.dtype, spec.shape) for spec in specs}
        outputs = function(**inputs)

        def call(**given: tf.Tensor) -> dict[str, tf.Tensor]:
            found = self._run(outputs, {inputs[n]: x.numpy() for n, x in given.items()})
            return {name: tf.constant(rows, outputs[name].dtype) for name, rows in found.items()}

        return call

    def _run(self, outputs: Any, inputs: Any) -> Any:
        if not self._free_threads:
            return self._session.run(outputs, inputs)
        thread = self._free_threads.get()
        try:
            options = tf.compat.v1.RunOptions(inter_op_thread_pool=thread)
            return self._session.run(outputs, inputs, options)
        finally:
            self._free_threads.put(thread)


def _stack_of(threads: range) -> queue.LifoQueue[int]:
    """The thread that ran last is taken first. One that has never run holds no memory."""
    stack: queue.LifoQueue[int] = queue.LifoQueue()
    for thread in reversed(threads):
        stack.put(thread)
    return stack


def _start_tensorflow() -> None:
    """Its own devices come first, so that they get their threads whatever becomes of ours."""
    was_set = _A_POOL_FOR_EACH_DEVICE in os.environ
    os.environ.setdefault(_A_POOL_FOR_EACH_DEVICE, "1")
    tf.config.list_logical_devices()
    if not was_set:  # It is read once. Other processes should not inherit it.
        os.environ.pop(_A_POOL_FOR_EACH_DEVICE, None)
