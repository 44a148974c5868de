"""Rotary positions (Su et al., 2021)."""

import numpy as np
from keras import ops

from keras_transformer.common.tensors import Tensor, precise_dtype


def rotate(heads: Tensor, positions: Tensor, base: float, layout: str) -> Tensor:
    """Turns pair i of each vector by the angle position / base^(2i/d).

    Args:
        heads: (batch, heads, length, d).
        positions: (batch or 1, length).
        base: The longest wavelength, over 2π.
        layout: "interleaved" pairs dimension 2i with 2i + 1, and "halves" i with i + d/2.
    """
    width, dtype = heads.shape[-1], precise_dtype(heads.dtype)
    frequencies = (float(base) ** -(np.arange(0, width, 2) / width)).astype(dtype)
    angles = ops.expand_dims(ops.cast(positions, dtype), (1, 3)) * ops.array(frequencies)
    cos, sin = ops.cast(ops.cos(angles), heads.dtype), ops.cast(ops.sin(angles), heads.dtype)
    if layout == "halves":
        x, y = ops.split(heads, 2, axis=-1)
        return ops.concatenate([x * cos - y * sin, y * cos + x * sin], axis=-1)
    x, y = ops.unstack(ops.reshape(heads, (*ops.shape(heads)[:3], width // 2, 2)), axis=-1)
    pairs = ops.stack([x * cos - y * sin, y * cos + x * sin], axis=-1)
    return ops.reshape(pairs, ops.shape(heads))
