"""Checks of arguments, whose errors show the value received."""

import math
import numbers
from collections.abc import Iterable
from typing import Any


class Bounds:
    """In `Annotated`, what a configuration allows. pydantic finds them, and is not imported."""

    def __init__(self, **bounds: float) -> None:
        self._bounds = bounds

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return {**handler(source), **self._bounds}


def check_positive(**sizes: int | None) -> None:
    """Refuses a size that is given but is not a positive integer."""
    for name, size in sizes.items():
        if size is not None and (
            isinstance(size, bool) or not hasattr(size, "__index__") or size < 1
        ):
            raise ValueError(f"`{name}` must be a positive integer. Received {name}={size!r}.")


def check_above_zero(**values: Any) -> None:
    """Refuses a value that is given but is not a finite number above 0."""
    for name, value in values.items():
        if value is not None and not (
            isinstance(value, numbers.Real) and 0 < float(value) < math.inf
        ):
            raise ValueError(f"`{name}` must be a number above 0. Received {name}={value!r}.")


def check_choice(choices: Iterable[Any], **values: Any) -> None:
    choices = tuple(choices)
    for name, value in values.items():
        if value not in choices:
            raise ValueError(f"`{name}` must be one of {choices}. Received {name}={value!r}.")


def check_rate(**rates: float) -> None:
    for name, rate in rates.items():
        if not 0 <= rate < 1:
            raise ValueError(f"`{name}` must be at least 0 and below 1. Received {name}={rate!r}.")
