"""Takes a search's arguments in any form that has a clear meaning, and refuses others by name.

Values are checked where they are known. A graph gets no assertion: one row must not fail the rest.
"""

import math
import numbers
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

EXTRA_LENGTH = 50  # By how much an output may exceed its source, in section 6.1 of the paper.

_INT32 = 2**31 - 1


def refusal(name: str, expected: str, value: Any) -> ValueError:
    return ValueError(f"`{name}` must be {expected}. Received {name}={reprlib.repr(value)}.")


def as_integer(name: str, value: Any, *, least: float = -math.inf) -> int:
    known = tf.get_static_value(value) if tf.is_tensor(value) else value
    if np.ndim(known) or np.asarray(known).dtype.kind not in "iu" or known < least:
        bound = f" of at least {least}" if least > -math.inf else ""
        raise refusal(name, f"an integer{bound}", value)
    return int(known)


def as_id_tuple(name: str, ids: Any) -> tuple[int, ...]:
    array = np.array(list(ids) if isinstance(ids, Iterable) else [ids])
    if array.size and array.dtype.kind not in "iu":
        raise refusal(name, "a list of integers", ids)
    return tuple(array.ravel().tolist())


def check_length_penalty(alpha: Any) -> None:
    known = tf.get_static_value(alpha) if tf.is_tensor(alpha) else alpha
    if tf.is_tensor(alpha) and known is None:
        return
    if not (isinstance(known, numbers.Real | np.ndarray) and 0 <= float(known) < math.inf):
        raise refusal("length_penalty", "a finite number of at least 0", alpha)


def as_id_rows(name: str, rows: Any) -> tf.Tensor:
    """A matrix, a ragged tensor or lists of any lengths, as int32 (rows, length) padded with 0."""
    expected = "a row of ids for each sentence, such as [[5, 6], [7]]"
    try:
        ids = _as_numbers(_as_matrix(rows))
        ids.shape.assert_has_rank(2)
    except (TypeError, ValueError) as error:
        raise refusal(name, expected, rows) from error
    known = tf.get_static_value(ids)
    if known is not None and not np.all((known >= 0) & (known <= _INT32) & (known % 1 == 0)):
        raise refusal(name, "made of ids, which are whole numbers from 0", rows)
    return tf.cast(ids, tf.int32) if known is None else tf.constant(known.astype(np.int32))


def check_in_vocabulary(size: int, **named_ids: Any) -> None:
    for name, ids in named_ids.items():
        known = tf.get_static_value(ids) if tf.is_tensor(ids) else np.array(ids)
        if known is not None and np.any(known >= size):
            raise ValueError(
                f"`{name}` must lie in the vocabulary, whose ids are 0 to {size - 1}. "
                f"Received the id {np.max(known)}."
            )


def as_max_lengths(name: str, max_lengths: Any, /, **per_sentence: Any) -> tf.Tensor:
    """A limit for each sentence. Every tensor in `per_sentence` must have as many rows."""
    expected = "a number of tokens, or one for each sentence"
    try:
        limits = _as_numbers(max_lengths)
        limits.shape.with_rank_at_most(1)
    except (TypeError, ValueError) as error:
        raise refusal(name, expected, max_lengths) from error
    for_all, known = limits.shape.rank == 0, tf.get_static_value(limits)
    if known is not None and (not np.all(abs(known) < _INT32) or (for_all and known < 0)):
        raise refusal(name, expected, max_lengths)

    tensors = [] if for_all else [(name, limits)]
    tensors += [(key, t) for key, nest in per_sentence.items() for t in tf.nest.flatten(nest)]
    if not tensors:
        raise refusal(name, "a list where nothing else tells the number of sentences", max_lengths)
    _check_same_rows(tensors)
    return tf.broadcast_to(tf.cast(limits, tf.int32), tf.shape(tensors[0][1])[:1])


def as_first_ids(first_ids: Any, **per_sentence: Any) -> tf.Tensor:
    """An id for each sentence. Every tensor in `per_sentence` must have as many rows."""
    expected = "an id from 1, or one for each sentence"
    try:
        ids = _as_numbers(first_ids)
        ids.shape.with_rank_at_most(1)
    except (TypeError, ValueError) as error:
        raise refusal("first_ids", expected, first_ids) from error
    known = tf.get_static_value(ids)
    if known is not None and not np.all((known > 0) & (known < _INT32) & (known % 1 == 0)):
        raise refusal("first_ids", expected, first_ids)
    return as_max_lengths("first_ids", ids, **per_sentence)


def extents(ids: tf.Tensor) -> tf.Tensor:
    """For each row, how many columns there are up to its last id that is not 0."""
    columns = tf.where(tf.not_equal(ids, 0), tf.range(tf.shape(ids)[1]) + 1, 0)
    return tf.maximum(tf.reduce_max(columns, axis=1), 0)


def without_spare_padding(ids: tf.Tensor) -> tf.Tensor:
    """Drops the last columns where they are all 0, but keeps one."""
    width = tf.maximum(tf.reduce_max(extents(ids)), 1)
    return tf.pad(ids, [[0, 0], [0, 1]])[:, :width]


def padded_on_the_right(ids: tf.Tensor) -> tf.Tensor:
    """Each row's ids in their order, and then its zeros, wherever they were."""
    _, order = tf.math.top_k(tf.cast(tf.not_equal(ids, 0), tf.int32), tf.shape(ids)[1])
    return tf.gather(ids, order, batch_dims=1)


def _as_matrix(rows: Any) -> Any:
    if isinstance(rows, tf.RaggedTensor):
        return rows.to_tensor()
    if not isinstance(rows, list | tuple) or any(map(tf.is_symbolic_tensor, tf.nest.flatten(rows))):
        return rows
    width = max(map(len, rows), default=0)
    return np.array([[*row, *[0] * (width - len(row))] for row in rows] or np.zeros((0, 0)))


def _as_numbers(values: Any) -> tf.Tensor:
    tensor = tf.convert_to_tensor(values)
    if not (tensor.dtype.is_integer or tensor.dtype.is_floating):
        raise TypeError(f"Expected numbers. Received {tensor.dtype.name}.")
    return tensor


def _check_same_rows(tensors: list[tuple[str, tf.Tensor]]) -> None:
    first_with: dict[int, str] = {}
    for name, tensor in tensors:
        if tensor.shape.rank == 0:
            raise ValueError(f"`{name}` must have a row for each sentence. Received a scalar.")
        if tensor.shape.rank and tensor.shape[0] is not None:
            first_with.setdefault(tensor.shape[0], name)
    if len(first_with) > 1:
        counts = " and ".join(f"{rows} in `{name}`" for rows, name in first_with.items())
        raise ValueError(f"Expected one row for each sentence everywhere. Received {counts}.")
