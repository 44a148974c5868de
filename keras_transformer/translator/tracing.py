"""Keeps a traced graph for as long as it computes what the model does."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


class traced_property:
    """A cached property, made anew when LoRA or `quantize` has changed the owner's `model`.

    A graph in int8 holds copies of the weights, so it is also made anew when their values change.
    """

    def __init__(self, trace: Callable[[Any], Any]) -> None:
        self._trace = trace
        self._key = f"{trace.__name__}_and_weights"
        self.__doc__ = trace.__doc__

    def __get__(self, owner: Any, kind: type | None = None) -> Any:
        if owner is None:
            return self
        weights = owner.model.weights
        state = [_checksum(w) if owner.settings.quantize else id(w) for w in weights]
        graph, traced_in, _ = vars(owner).get(self._key, (None, None, None))
        if state != traced_in:
            graph = self._trace(owner)
            vars(owner)[self._key] = graph, state, weights  # Held, so that their ids stay theirs.
        return graph


def _checksum(weight: Any) -> bytes:
    return tf.reduce_sum(tf.cast(weight, tf.float32)).numpy().tobytes()
