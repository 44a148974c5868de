"""Works through ragged ids in batches of bounded size, inside the graph."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import tensorflow as tf

_WIDE_BEAM = 8  # Past this, batches shrink as the beam grows, so that memory stays bounded.
_ROW_OVERHEAD = 8  # In tokens: even the shortest row has logits and a cache.
_STEP_OVERHEAD = 10  # In rows: a step reads all the weights, however few rows it has.


class Batching(NamedTuple):
    """Up to `parallel` batches run at once, and share about `tokens` source tokens."""

    tokens: int = 2048
    parallel: int = 2

    def for_beam(self, beam_size: int) -> Self:
        return self._replace(tokens=self.tokens // math.ceil(beam_size / _WIDE_BEAM))

    def map(self, function: Callable[[tf.Tensor], Any], lengths: tf.Tensor, defaults: Any) -> Any:
        """Fills in `defaults`, a nest with one row for each length, by calling `function(rows)`.

        Rows of like length go together, longest first. Rows of length 0 keep their defaults.
        """
        order = tf.argsort(lengths, direction="DESCENDING", stable=True)
        order = order[: tf.math.count_nonzero(lengths, dtype=tf.int32)]
        costs = tf.gather(lengths, order) + _ROW_OVERHEAD
        costs_before = tf.cumsum(costs, exclusive=True)

        def next_batch(number: tf.Tensor, start: tf.Tensor, results: Any) -> tuple[Any, ...]:
            # Batches that run at once should end at once, so that of the longest rows gets fewer.
            sharing = tf.maximum(self.parallel - number, 1)
            done, rest = costs_before[start], tf.reduce_sum(costs[start:])
            middle = tf.minimum(
                tf.searchsorted(costs_before, [done + rest // 2])[0], tf.size(costs) - 1
            )
            head_start = (sharing - 1) * _STEP_OVERHEAD * (costs[start] - costs[middle])
            end_of_share = tf.searchsorted(costs_before, [done + (rest - head_start) // sharing])[0]
            most_rows = self.tokens // self.parallel // costs[start]
            stop = tf.maximum(tf.minimum(end_of_share, start + most_rows), start + 1)
            rows = order[start:stop]
            results = tf.nest.map_structure(
                lambda old, new: tf.tensor_scatter_nd_update(old, rows[:, None], new),
                results,
                function(rows),
            )
            return number + 1, stop, results

        def all_batches() -> Any:
            return tf.while_loop(
                lambda _, start, results: start < tf.size(order),
                next_batch,
                (tf.constant(0), tf.constant(0), defaults),
                parallel_iterations=self.parallel,
            )[2]

        return all_batches() if self.parallel == 1 else _without_program_order(all_batches)


def _without_program_order(function: Callable[[], Any]) -> Any:
    """TensorFlow keeps ops that read variables in order, and has no public way to waive that."""
    return tf.function(function, autograph=False, experimental_attributes={"_disable_acd": True})()


def row_lengths(ids: tf.RaggedTensor) -> tf.Tensor:
    return tf.cast(ids.row_lengths(), tf.int32)


def padded(ids: tf.RaggedTensor, rows: tf.Tensor, *, end_id: int = 0) -> tf.Tensor:
    """Those rows, each followed by `end_id`, padded with 0."""
    lengths = tf.gather(row_lengths(ids), rows)[:, None]
    columns = tf.range(tf.reduce_max(lengths) + 1)
    places = tf.gather(tf.cast(ids.row_starts(), tf.int32), rows)[:, None] + columns
    values = tf.concat([[0, end_id], ids.values], 0)
    return tf.gather(
        values, tf.where(columns < lengths, places + 2, tf.cast(columns == lengths, tf.int32))
    )


def emptied(ids: tf.RaggedTensor, rows: tf.Tensor) -> tf.RaggedTensor:
    """`ids`, with those rows empty where `rows` is True."""
    values = tf.boolean_mask(ids.values, ~tf.gather(rows, ids.value_rowids()))
    lengths = tf.where(rows, tf.zeros((), tf.int64), ids.row_lengths())
    return tf.RaggedTensor.from_row_lengths(values, lengths, validate=False)
