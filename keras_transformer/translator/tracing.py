"""Keeps a traced graph for as long as the model has the variables that it reads."""

from collections.abc import Callable
from typing import Any


class traced_property:
    """A cached property, made anew when LoRA or `quantize` has changed the owner's `model`."""

    def __init__(self, trace: Callable[[Any], Any]) -> None:
        self._trace = trace
        self._key = f"{trace.__name__}_and_weights"
        self.__doc__ = trace.__doc__

    def __get__(self, owner: Any, kind: type | None = None) -> Any:
        if owner is None:
            return self
        weights = owner.model.weights
        graph, traced_with = vars(owner).get(self._key, (None, ()))
        if list(map(id, weights)) != list(map(id, traced_with)):
            graph = self._trace(owner)
            vars(owner)[self._key] = graph, weights
        return graph
