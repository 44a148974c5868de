"""Choosing a distribution strategy, and letting its workers agree."""

import contextlib
import functools
import os
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from keras_transformer.common.errors import InputError


@functools.cache  # A process can join one cluster, and two strategies' all-reduces would collide.
def default_strategy() -> tf.distribute.Strategy:
    """All the workers that `TF_CONFIG` names, if any; else all visible GPUs; else the CPU.

    With `TF_CONFIG`, call this before anything else uses TensorFlow.
    """
    try:
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        if os.environ.get("TF_CONFIG") and resolver.cluster_spec().jobs:
            return tf.distribute.MultiWorkerMirroredStrategy(resolver)
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise InputError(f"TF_CONFIG does not describe a cluster and this task: {error}") from error
    if tf.config.get_visible_devices("GPU"):
        return tf.distribute.MirroredStrategy()
    return tf.distribute.MirroredStrategy(cross_device_ops=tf.distribute.ReductionToOneDevice())


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this is the one process that should write files."""
    return not _has_workers(strategy) or bool(strategy.extended.should_checkpoint)


def _has_workers(strategy: tf.distribute.Strategy) -> bool:
    return isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)


class Workers:
    """The processes of a strategy. Each method waits until all of them have called it."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.is_chief = is_chief(strategy)
        self._strategy = strategy
        signature = [tf.TensorSpec([None], tf.float64)]
        self._sum = tf.function(self._sum_of_replicas, input_signature=signature, autograph=False)

    def sum(self, values: ArrayLike) -> np.ndarray:
        values_here = np.asarray(values, np.float64)
        return self._sum(values_here).numpy() if _has_workers(self._strategy) else values_here

    def from_chief(self, values: ArrayLike) -> np.ndarray:
        return self.sum(values if self.is_chief else np.zeros(np.shape(values)))

    @contextlib.contextmanager
    def chief_first(self) -> Iterator[None]:
        """The others run the body after the chief has, and fail if it failed."""
        if not self.is_chief:
            if not self.from_chief([0])[0]:
                raise InputError("The chief worker has stopped with an error: see its output.")
            yield
            return
        succeeded = False
        try:
            yield
            succeeded = True
        finally:
            self.from_chief([succeeded])

    def _sum_of_replicas(self, values: tf.Tensor) -> tf.Tensor:
        """Only each worker's first replica brings in the values."""
        devices = len(self._strategy.extended.worker_devices)

        def on_replica() -> tf.Tensor:
            replica = tf.distribute.get_replica_context()
            is_first = tf.equal(replica.replica_id_in_sync_group % devices, 0)
            return replica.all_reduce("SUM", values * tf.cast(is_first, values.dtype))

        results = self._strategy.run(tf.autograph.experimental.do_not_convert(on_replica))
        return self._strategy.experimental_local_results(results)[0]
