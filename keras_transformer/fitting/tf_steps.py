"""The training and test steps on TensorFlow: one step is the mean over all its tokens.

Stock Keras takes a mean of each replica's mean, clips before the all-reduce, and gives every
replica the same dropout mask.
"""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_transformer.fitting.consistency import disagreement, twice
from keras_transformer.fitting.dropout import copies, dropout_states

Logs = dict[str, tf.Tensor]


def distribute(model: keras.Model, step: Callable[[Any], Logs]) -> Callable[[Any], Logs]:
    """The function that `fit` calls with its iterator, to run `step` on every replica."""
    strategy = model.distribute_strategy

    def on_batch(batch: Any) -> Logs:
        logs = strategy.run(tf.autograph.experimental.do_not_convert(step), args=(batch,))
        if strategy.num_replicas_in_sync == 1:
            return logs
        # Read from outside the replicas, the metrics' totals and counts are sums over all of them.
        first_replica = {k: strategy.experimental_local_results(v)[0] for k, v in logs.items()}
        return {**first_replica, **model.get_metrics_result()}

    def on_iterator(iterator: Any) -> Logs:
        return on_batch(iterator.get_next())

    run_batch, run_iterator = on_batch, on_iterator
    if not model.run_eagerly:
        run_batch = tf.function(on_batch, autograph=False, reduce_retracing=True)
        run_iterator = tf.function(on_iterator, autograph=False, reduce_retracing=True)

    def execute(iterator: Any) -> Logs:
        if not hasattr(iterator, "get_next"):  # From `train_on_batch` or `test_on_batch`.
            return run_batch(next(iterator))
        logs = run_iterator(iterator)
        for _ in range(model.steps_per_execution - 1):
            try:
                logs = run_iterator(iterator)
            except tf.errors.OutOfRangeError:
                break
        return logs

    return execute


def train_step(model: keras.Model, batch: Any) -> Logs:
    replica = tf.distribute.get_replica_context()
    weights = model.trainable_weights
    if not weights:
        raise ValueError("The model has no trainable weights.")
    _seed_dropout(model, replica.replica_id_in_sync_group)
    all_tokens = replica.all_reduce("SUM", _count_tokens(batch))

    if model.consistency:
        gradients = tf.cond(
            model.optimizer.iterations.value >= model.consistency_after,
            lambda: _gradients(model, batch, all_tokens, model.consistency),
            lambda: _gradients(model, batch, all_tokens),
        )
    else:
        gradients = _gradients(model, batch, all_tokens)
    if replica.num_replicas_in_sync > 1 and _inspects_gradients(model.optimizer):
        # The optimizer clips, and looks for overflow, before it sums the replicas. So the first
        # replica hands it the whole sum and the others zeros (which an overflow turns into NaN).
        is_first = tf.equal(replica.replica_id_in_sync_group, 0)
        gradients = [g * tf.cast(is_first, g.dtype) for g in replica.all_reduce("SUM", gradients)]
    model.optimizer.apply(gradients, weights)
    return model.get_metrics_result()


def test_step(model: keras.Model, batch: Any) -> Logs:
    def measure(part: Any) -> list[tf.Tensor]:
        _forward(model, part, training=False)
        return []

    _sum_over_passes(model, batch, _compiled(model, measure), [])
    return model.get_metrics_result()


def _seed_dropout(model: keras.Model, replica_id: tf.Tensor) -> None:
    """Sets the counters from the step and the replica, so masks differ and resume exactly."""
    key = tf.stack([tf.cast(n, tf.int64) for n in (model.optimizer.iterations.value, replica_id)])
    counter = tf.random.stateless_uniform((), key, maxval=2**30, dtype=tf.int64)
    for state in dropout_states(model):
        state.assign(tf.stack([state.value[0], tf.cast(counter, state.dtype)]))


def _gradients(
    model: keras.Model, batch: Any, all_tokens: tf.Tensor, consistency: float = 0.0
) -> list[tf.Tensor]:
    """This replica's part of the gradient of the mean loss of `all_tokens` tokens."""
    weights = model.trainable_weights

    def of_rows(part: Any, all_tokens: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            share = tf.math.divide_no_nan(_count_tokens(part), all_tokens)
            loss = _forward(model, part, training=True, consistency=consistency)
            loss = model.optimizer.scale_loss(loss * tf.cast(share, loss.dtype))
        return [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, weights)]

    one_pass = _compiled(model, of_rows)
    return _sum_over_passes(
        model, batch, lambda part: one_pass(part, all_tokens), weights, copies(consistency)
    )


def _forward(model: keras.Model, batch: Any, training: bool, consistency: float = 0.0) -> tf.Tensor:
    """Updates the metrics, and returns the mean loss of these rows' tokens."""
    x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(
        twice(batch) if consistency else batch
    )
    logits = model(x, training=training)
    # Keras has divided the loss by the number of replicas, as though they held equal shares.
    loss = model.compute_loss(x, y, logits, sample_weight, training=training)
    loss *= model.distribute_strategy.num_replicas_in_sync
    if consistency:
        loss += consistency * tf.cast(disagreement(y, logits, sample_weight), loss.dtype)
    tracker = next(metric for metric in model.metrics if metric.name == "loss")
    tracker.update_state(loss, sample_weight=_count_tokens(batch))
    model.compute_metrics(x, y, logits, sample_weight)
    return loss


def _count_tokens(batch: Any) -> tf.Tensor:
    _, labels, _ = keras.utils.unpack_x_y_sample_weight(batch)
    if labels is None:
        raise ValueError("A batch must hold inputs and labels: ({'source': …, 'target': …}, ids).")
    return tf.math.count_nonzero(labels, dtype=tf.float32)


def _compiled(model: keras.Model, function: Callable[..., Any]) -> Callable[..., Any]:
    """XLA takes one pass alone: it cannot compile the exchanges between replicas."""
    return (
        tf.function(function, jit_compile=True, autograph=False) if model.jit_compile else function
    )


def _sum_over_passes(
    model: keras.Model,
    batch: Any,
    one_pass: Callable[[Any], list[tf.Tensor]],
    shaped_like: list[keras.Variable],
    row_copies: int = 1,
) -> list[tf.Tensor]:
    """The sum of `one_pass` over groups of rows that hold about `model.tokens_per_pass` each."""
    if not model.tokens_per_pass:
        return one_pass(batch)
    inputs, labels, _ = keras.utils.unpack_x_y_sample_weight(batch)
    rows = tf.shape(labels)[0]
    width = tf.reduce_max([tf.shape(ids)[1] for ids in tf.nest.flatten(inputs)])
    most_rows = tf.maximum(model.tokens_per_pass // tf.maximum(row_copies * width, 1), 1)
    passes = tf.maximum(-(-rows // most_rows), 1)
    rows_per_pass = -(-rows // passes)

    def add_pass(start: tf.Tensor, totals: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        stop = start + rows_per_pass
        part = tf.nest.map_structure(lambda t: None if t is None else t[start:stop], batch)
        return stop, [total + new for total, new in zip(totals, one_pass(part), strict=True)]

    zeros = [tf.zeros(variable.shape, variable.dtype) for variable in shaped_like]
    _, totals = tf.while_loop(
        lambda start, _: start < rows, add_pass, (tf.constant(0), zeros), parallel_iterations=1
    )
    return totals


def _inspects_gradients(optimizer: keras.Optimizer) -> bool:
    clips = optimizer.clipnorm or optimizer.global_clipnorm or optimizer.clipvalue
    return bool(clips) or isinstance(optimizer, keras.optimizers.LossScaleOptimizer)
