"""All that the layers need of Keras' private methods, to change a layer after it is built."""

import contextlib
from collections.abc import Iterator

import keras


def sublayers(layer: keras.Layer) -> list[keras.Layer]:
    return layer._flatten_layers(include_self=False, recursive=False)


@contextlib.contextmanager
def adding_weights(layer: keras.Layer) -> Iterator[None]:
    """Lifts the ban on new weights, as Keras' own `enable_lora` does."""
    was_locked = layer._tracker.locked
    layer._tracker.unlock()
    try:
        yield
    finally:
        if was_locked:
            layer._tracker.lock()


def remove_weight(layer: keras.Layer, weight: keras.Variable) -> None:
    # `del` does this too, but collects all garbage each time: a minute for a whole model.
    layer._untrack_variable(weight)


def mark_quantized(layer: keras.Layer) -> None:
    layer._is_quantized = True
