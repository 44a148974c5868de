"""Positional encoding (section 3.5 of the paper)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_transformer.common.checks import check_choice, check_positive
from keras_transformer.common.tensors import Shape, Tensor, precise_dtype, register
from keras_transformer.layers.base import Layer
from keras_transformer.layers.schemes import LAYOUTS


def sinusoids(
    positions: Tensor, width: int, layout: str, dtype: str = "float32", *, offset: int = 0
) -> Tensor:
    """PE(pos + offset, ·) for each of `positions`, along a new last axis."""
    dimensions = np.arange(width)
    if layout != "interleaved":
        dimensions = np.concatenate([dimensions[0::2], dimensions[1::2]])
    span = max(width - 2, 1) if layout == "tensor2tensor" else width
    frequencies = (10000.0 ** -(dimensions // 2 * 2 / span)).astype(dtype)
    if offset:
        positions = ops.add(positions, offset)
    angles = ops.expand_dims(ops.cast(positions, dtype), -1) * frequencies
    return ops.where(dimensions % 2 == 0, ops.sin(angles), ops.cos(angles))


@register
class PositionEncoding(Layer):
    """Adds PE(pos, 2i) = sin(pos / 10000^(2i/d_model)) and PE(pos, 2i+1) = cos of the same.

    Args:
        learned: Whether to add a learnt vector for each position instead.
        max_length: How many positions are learnt. Sinusoids have no limit and take none.
        layout: "interleaved" as in the paper, or "halves": all the sines, then all the cosines.
            "tensor2tensor", which fairseq also has, is "halves" with 2i / (d_model - 2).
        offset: Is added to each position before its sinusoids are taken. M2M-100's is 2.
        initializer, regularizer: For learned positions.

    Call arguments:
        inputs: Floats, (batch, length, width).
        positions: Integers that broadcast to (batch, length). By default 0, 1, 2, …

    Example:
        >>> tuple(PositionEncoding()(keras.ops.zeros((2, 5, 16))).shape)
        (2, 5, 16)
    """

    def __init__(
        self,
        *,
        learned: bool = False,
        max_length: int | None = None,
        layout: str = "interleaved",
        offset: int = 0,
        initializer: Any = "random_normal",
        regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_positive(max_length=max_length)
        if learned != (max_length is not None):
            raise ValueError(
                "Learned positions need a `max_length`, and sinusoids take none. "
                f"Received learned={learned} and max_length={max_length}."
            )
        if offset < 0 or (offset and learned):
            raise ValueError(
                "An `offset` is 0 or more, and only sinusoids take one. "
                f"Received offset={offset} and learned={learned}."
            )
        check_choice((*LAYOUTS, "tensor2tensor"), layout=layout)
        self.learned = learned
        self.max_length = max_length
        self.layout = layout
        self.offset = offset
        self.initializer = keras.initializers.get(initializer)
        self.regularizer = keras.regularizers.get(regularizer)

    def build(self, inputs_shape: Shape) -> None:
        self._width = self._sequence_width("inputs", inputs_shape)
        if self.learned:
            self.table = self.add_weight(
                name="table",
                shape=(self.max_length, self._width),
                initializer=self.initializer,
                regularizer=self.regularizer,
            )
        self._restore_adaptations()

    def call(self, inputs: Tensor, positions: Tensor = None) -> Tensor:
        positions = None if positions is None else ops.convert_to_tensor(positions)
        self._check_arguments(inputs, positions)
        if positions is None:
            positions = ops.arange(ops.shape(inputs)[1], dtype="int32")
        else:
            self._check_range(positions)
        if self.learned:
            encoding = self._look_up(positions)
        else:
            dtype = precise_dtype(self.compute_dtype)
            encoding = sinusoids(positions, self._width, self.layout, dtype, offset=self.offset)
        return ops.cast(inputs, self.compute_dtype) + ops.cast(encoding, self.compute_dtype)

    def _look_up(self, positions: Tensor) -> Tensor:
        # Where the length is known only when a graph runs, the backend's error shows this name.
        with keras.name_scope(f"learned_positions_end_at_max_length_{self.max_length}"):
            return ops.take(self.table, ops.cast(positions, "int32"), axis=0)

    def _check_arguments(self, inputs: Tensor, positions: Tensor) -> None:
        self._check_shape("inputs", inputs, "batch, length, width", (None, None, self._width))
        batch, length, _ = inputs.shape
        if positions is None:
            if self.max_length is not None and isinstance(length, int) and length > self.max_length:
                raise ValueError(
                    f"Learned positions end at max_length={self.max_length}. "
                    f"Received a sequence of length {length}."
                )
        elif rank := len(getattr(positions, "shape", ())):
            axes, expected = "length" if rank == 1 else "batch, length", (batch, length)[-rank:]
            self._check_shape("positions", positions, axes, expected, broadcasts=True)

    def _check_range(self, positions: Tensor) -> None:
        if self.max_length is None:
            return
        try:
            values = np.asarray(ops.convert_to_numpy(positions))
        except (NotImplementedError, TypeError):  # In a trace they have no values yet.
            return
        if (strays := values[(values < 0) | (values >= self.max_length)]).size:
            raise ValueError(
                f"Learned positions start at 0 and end before max_length={self.max_length}. "
                f"Received position {strays[0]}."
            )

    def _output_spec(self, inputs: Tensor, positions: Tensor = None) -> keras.KerasTensor:
        # Not by tracing `call`: PyTorch would put in a length of its own, perhaps above the limit.
        self._check_arguments(inputs, positions)
        return keras.KerasTensor(inputs.shape, self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "learned": self.learned,
            "max_length": self.max_length,
            "layout": self.layout,
            "offset": self.offset,
            "initializer": keras.initializers.serialize(self.initializer),
            "regularizer": keras.regularizers.serialize(self.regularizer),
        }
