"""Works through ragged ids in batches of bounded size, inside the graph."""

import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import tensorflow as tf

_WIDE_BEAM = 8  # Past this, batches shrink as the beam grows, so that memory stays bounded.
_ROW_OVERHEAD = 8  # In tokens: even the shortest row has logits and a cache.
_STEP_OVERHEAD = 10  # In rows: a step reads all the weights, however few rows it has.
_FEWEST_TOKENS = 256  # More cores do not push the bound of each one's batch below this.
_MOST_WORKERS = 1024


class Batching(NamedTuple):
    """Up to `parallel` batches run at once, and share about `tokens` source tokens.

    `parallel` may be a variable, so that whoever loads the graph can set it.
    """

    tokens: int = 2048
    parallel: int | tf.Variable = 2

    def for_beam(self, beam_size: int) -> Self:
        return self._replace(tokens=self.tokens // math.ceil(beam_size / _WIDE_BEAM))

    def map(self, function: Callable[[tf.Tensor], Any], lengths: tf.Tensor, defaults: Any) -> Any:
        """Fills in `defaults`, a nest with one row for each length, by calling `function(rows)`.

        Rows of like length go together, longest first. Rows of length 0 keep their defaults.
        """
        order = tf.argsort(lengths, direction="DESCENDING", stable=True)
        order = order[: tf.math.count_nonzero(lengths, dtype=tf.int32)]
        workers = tf.convert_to_tensor(self.parallel)
        batch_of = self._batch_numbers(tf.gather(lengths, order) + _ROW_OVERHEAD, workers)
        batches = tf.maximum(tf.reduce_max(batch_of), -1) + 1

        def next_batch(number: tf.Tensor, results: Any) -> tuple[tf.Tensor, Any]:
            rows = _where(tf.equal(batch_of, number), order)
            return number + workers, _with_rows(results, rows, function(rows))

        def next_worker(worker: tf.Tensor, results: Any) -> tuple[tf.Tensor, Any]:
            """It starts from the defaults, so that it need not wait for the one before."""
            _, own = tf.while_loop(
                lambda number, _: number < batches,
                next_batch,
                (worker, defaults),
                parallel_iterations=1,
            )
            rows = _where(tf.equal(batch_of % workers, worker), order)
            found = tf.nest.map_structure(lambda column: tf.gather(column, rows), own)
            return worker + 1, _with_rows(results, rows, found)

        def all_batches() -> Any:
            return tf.while_loop(
                lambda worker, _: worker < tf.minimum(workers, batches),
                next_worker,
                (tf.constant(0), defaults),
                parallel_iterations=_MOST_WORKERS,
            )[1]

        is_alone = isinstance(self.parallel, int) and self.parallel == 1
        return all_batches() if is_alone else _without_program_order(all_batches)

    def _batch_numbers(self, costs: tf.Tensor, workers: tf.Tensor) -> tf.Tensor:
        """For each row, given in falling order of cost."""
        costs_before, places = tf.cumsum(costs, exclusive=True), tf.range(tf.size(costs))
        tokens = tf.maximum(self.tokens // workers, min(self.tokens // 2, _FEWEST_TOKENS))

        def next_batch(number: tf.Tensor, start: tf.Tensor, numbers: tf.Tensor) -> tuple[Any, ...]:
            # Batches that run at once should end at once, so that of the longest rows gets fewer.
            sharing = workers - number % workers
            done, rest = costs_before[start], tf.reduce_sum(costs[start:])
            middle = tf.minimum(tf.searchsorted(costs_before, [done + rest // 2])[0], places[-1])
            head_start = (sharing - 1) * _STEP_OVERHEAD * (costs[start] - costs[middle])
            end_of_share = tf.searchsorted(costs_before, [done + (rest - head_start) // sharing])[0]
            stop = tf.maximum(tf.minimum(end_of_share, start + tokens // costs[start]), start + 1)
            return number + 1, stop, tf.where(places >= start, number, numbers)

        return tf.while_loop(
            lambda _, start, numbers: start < tf.size(costs),
            next_batch,
            (tf.constant(0), tf.constant(0), tf.zeros_like(costs)),
        )[2]


def one_for_each_core() -> int:
    """How many batches this process should run at once. A GPU is better off with large ones."""
    if tf.config.get_visible_devices("GPU"):
        return Batching().parallel
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = tf.config.threading.get_inter_op_parallelism_threads()  # 0 means one for each core.
    return min(cores or 1, threads if threads > 0 else _MOST_WORKERS)


def _where(wanted: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    return tf.gather(values, tf.where(wanted)[:, 0])


def _with_rows(nest: Any, rows: tf.Tensor, new: Any) -> Any:
    return tf.nest.map_structure(
        lambda old, values: tf.tensor_scatter_nd_update(old, rows[:, None], values), nest, new
    )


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
