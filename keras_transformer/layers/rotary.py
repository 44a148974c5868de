"""Rotary positions (Su et al., 2021)."""

import numpy as np
from keras import ops

from keras_transformer.common.tensors import Tensor, as_rows, precise_dtype


def rotate(heads: Tensor, positions: Tensor, base: float, layout: str) -> Tensor:
    """Turns pair i of each vector by the angle position / base^(2i/d).

    Args:
        heads: (batch, heads, length, d).
        positions: (batch or 1, length).
        base: The longest wavelength, over 2π.
        layout: "interleaved" pairs dimension 2i with 2i + 1, and "halves" i with i + d/2.
    """
    width, dtype = heads.shape[-1], precise_dtype(heads.dtype)
    frequencies = float(base) ** -(np.arange(0, width, 2) / width)
    of_pair, pairs = [[0, 1], [-1, 0]], np.eye(width // 2)
    if layout == "halves":
        frequencies, quarter_turn = np.tile(frequencies, 2), np.kron(of_pair, pairs)
    else:
        frequencies, quarter_turn = np.repeat(frequencies, 2), np.kron(pairs, of_pair)
    angles = ops.expand_dims(ops.cast(positions, dtype), (1, 3)) * ops.array(frequencies, dtype)
    cos, sin = ops.cast(ops.cos(angles), heads.dtype), ops.cast(ops.sin(angles), heads.dtype)
    # (x, y) to (-y, x) as a product: taking the pairs apart and joining them is three times slower.
    turned = ops.matmul(as_rows(heads), ops.cast(ops.array(quarter_turn, dtype), heads.dtype))
    return heads * cos + ops.reshape(turned, ops.shape(heads)) * sin
