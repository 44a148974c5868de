"""What the export of a user's own model takes, and how it tells the rows that it must refuse.

Such a model describes nothing of itself, so its limits are found by trying it.
"""

import bisect
import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError

Rows: TypeAlias = dict[str, Any]  # An array for each input of the signature.
Works: TypeAlias = Callable[[Rows], bool]

_MOST_IDS = 2**24  # Integers that may be as large as this are no ids.
_MOST_TOKENS, _MOST_FRAMES = 256, 3000
_MADE_UP_LENGTH = 16


@dataclasses.dataclass(frozen=True)
class Inputs:
    """Attributes:
    specs: Of each input. One whose second axis has no size is a sequence.
    id_counts: For those that hold ids, how many there are.
    max_tokens: The length of the longest sequence.
    """

    specs: dict[str, tf.TensorSpec]
    id_counts: dict[str, int]
    max_tokens: int

    def admit(self, rows: Rows) -> tuple[Rows, tf.Tensor]:
        """The rows, cut to `max_tokens`, and which of them the model must not be given."""
        admitted, faults = {}, []
        for name, spec in self.specs.items():
            x = rows[name]
            if is_sequence(spec):
                x, beyond = x[:, : self.max_tokens], x[:, self.max_tokens :]
                faults.append(tf.not_equal(beyond, tf.zeros((), x.dtype)))
            if name in self.id_counts:
                faults.append((x < 0) | (x >= self.id_counts[name]))
            elif x.dtype.is_floating:
                faults.append(~tf.math.is_finite(x))
            faults.append(tf.fill(tf.shape(x)[:1], tf.equal(tf.size(x), 0)))
            admitted[name] = tf.cast(x, spec.dtype)
        by_row = [tf.reduce_any(fault, list(range(1, fault.shape.rank))) for fault in faults]
        return admitted, tf.reduce_any(by_row, 0)


def is_sequence(spec: tf.TensorSpec) -> bool:
    return spec.shape.rank > 1 and spec.shape[1] is None


def is_description(value: Any) -> bool:
    """A `tf.TensorSpec` or a `keras.Input`, which have a shape and no values."""
    return isinstance(value, tf.TensorSpec | keras.KerasTensor)


def made_up(description: Any) -> np.ndarray:
    """Two rows of that shape and type."""
    shape = [2, *(size or _MADE_UP_LENGTH for size in tuple(description.shape)[1:])]
    dtype = tf.as_dtype(description.dtype)
    values = np.random.default_rng(0).random(shape) if dtype.is_floating else np.ones(shape)
    return values.astype(dtype.as_numpy_dtype)


def specs_of(example: Rows, described: dict[str, Any], works: Works) -> dict[str, tf.TensorSpec]:
    """As `described`, or else with a second axis of any size where the model takes another."""
    shapes = {name: [None, *rows.shape[1:]] for name, rows in example.items()}
    for length in {rows.shape[1] for rows in example.values() if rows.ndim > 1}:
        alike = [name for name, rows in example.items() if rows.shape[1:2] == (length,)]
        others = [*filter(None, (2 * length, length // 2))]
        # Frames and their mask change together. Two inputs may also be alike by chance.
        for names in [alike, *([name] for name in alike if alike[1:])]:
            if any(works(resized(example, names, other)) for other in others):
                for name in names:
                    shapes[name][1] = None
    shapes |= {name: [None, *tuple(spec.shape)[1:]] for name, spec in described.items()}
    return {name: tf.TensorSpec(shapes[name], rows.dtype, name) for name, rows in example.items()}


def id_counts_of(example: Rows, works: Works) -> dict[str, int]:
    """An id that has no embedding would fail all the rows that run with it."""

    def count_of(name: str) -> int | None:
        rows = example[name]
        most = min(_MOST_IDS, np.iinfo(rows.dtype).max)

        def takes(value: int) -> bool:
            return works({**example, name: np.full_like(rows, value)})

        return None if takes(most) else _last_that(takes, int(rows.max()), most) + 1

    counts = {name: count_of(name) for name, rows in example.items() if rows.dtype.kind in "iu"}
    return {name: count for name, count in counts.items() if count is not None}


def longest_of(specs: dict[str, tf.TensorSpec], takes_length: Callable[[int], bool]) -> int:
    """The default of `max_tokens`, which learned positions may lower."""
    has_frames = any(is_sequence(spec) and spec.dtype.is_floating for spec in specs.values())
    most = _MOST_FRAMES if has_frames else _MOST_TOKENS
    return most if takes_length(most) else _last_that(takes_length, 1, most)


def resized(example: Rows, names: list[str], length: int) -> Rows:
    """The first row, with the sequences of those names repeated or cut to that length."""
    return {
        name: rows[:1].take(np.arange(length), axis=1, mode="wrap") if name in names else rows[:1]
        for name, rows in example.items()
    }


def check_example(example: Rows) -> None:
    for name, rows in example.items():
        if rows.dtype.kind in "OSU":
            raise InputError(
                f"`{name}` is text, which needs a `preprocess` that turns it into ids."
            )
        if not (rows.ndim and rows.size and np.isfinite(rows).all()):
            raise InputError(
                f"The example of `{name}` must be a batch of one row or more, with finite values. "
                f"Received the shape {rows.shape}."
            )


def _last_that(holds: Callable[[int], bool], known: int, fails: int) -> int:
    """The largest number from `known` on for which it `holds`."""
    return known + bisect.bisect_left(range(known + 1, fails), True, key=lambda n: not holds(n))
