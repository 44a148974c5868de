"""Names and small operations for all code that works on Keras' tensors."""

from typing import Any, TypeAlias

import keras
from keras import ops

Tensor: TypeAlias = Any  # A tensor of whichever backend Keras runs on.
Shape: TypeAlias = tuple[int | None, ...]

register = keras.saving.register_keras_serializable(package="keras_transformer")


def precise_dtype(dtype: Any) -> str:
    """The type for work that half precision would spoil."""
    return "float64" if keras.backend.standardize_dtype(dtype) == "float64" else "float32"


def as_rows(x: Tensor) -> Tensor:
    """(..., width) as (rows, width): plain matrix products are the fastest kind."""
    return ops.reshape(x, (-1, x.shape[-1]))


def like_sequence(rows: Tensor, x: Tensor) -> Tensor:
    """Undoes `as_rows(x)`, on rows of any width."""
    return ops.reshape(rows, (*ops.shape(x)[:-1], rows.shape[-1]))
