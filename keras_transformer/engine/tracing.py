"""Traces a graph as seldom as it can."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import keras
import tensorflow as tf

_Graph = TypeVar("_Graph")
_KEPT_GRAPHS = 8


class Traces:
    """The last few graphs made of a model, kept for as long as they compute what it does.

    A graph reads the model's variables, so it lasts until LoRA or `quantize` adds or drops one.
    Graphs that `hold_copies` of the weights last only until their values change.
    """

    def __init__(self, model: keras.Model, *, hold_copies: bool = False) -> None:
        self._model, self._state_of = model, _checksum if hold_copies else id
        self._state: list[object] = []
        self._made = functools.lru_cache(_KEPT_GRAPHS, typed=True)(
            lambda make, *arguments, **options: make(model, *arguments, **options)
        )

    def get(self, make: Callable[..., _Graph], *arguments: Any, **options: Any) -> _Graph:
        """`make(model, *arguments, **options)`, or what that gave before."""
        weights = self._model.weights
        if (state := [self._state_of(weight) for weight in weights]) != self._state:
            self._made.cache_clear()
            self._state, self._weights = state, weights  # Held, so that their ids stay theirs.
        return self._made(make, *arguments, **options)


def _checksum(weight: keras.Variable) -> object:
    return tf.reduce_sum(tf.cast(weight, tf.float32)).numpy().tobytes()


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


def in_one_piece(function: Callable[[], Any]) -> Any:
    """Calls a function that a loader may run on one thread, if it has no loop or branch."""

    def one_piece() -> Any:
        return function()

    return tf.function(one_piece, autograph=False)()


def is_one_piece(function_name: str) -> bool:
    """Of a function in a saved graph."""
    return "_one_piece_" in function_name
