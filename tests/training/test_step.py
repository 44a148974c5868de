"""Stock `compile` and `fit` give the same update however a batch is spread."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.fitting.dropout import dropout_states
from tests.training.compiling import INPUTS, LABELS, ONE_DEVICE, RATE, TWO_REPLICAS, compiled
from tests.training.helpers import assert_same_weights, small_model


def by_hand(batch_size, clip=None):
    """Plain gradient descent on the mean over each batch's tokens, with no Keras step."""
    model, total, cross_entropy = small_model(30, kernel_regularizer="l2"), 0.0, 0.0
    for rows in np.split(np.arange(5), range(batch_size, 5, batch_size)):
        labels = LABELS[rows]
        with tf.GradientTape() as tape:
            logits = model({name: ids[rows] for name, ids in INPUTS.items()})
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)[labels > 0]
            loss = tf.reduce_mean(losses) + sum(model.losses)
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, model.weights)]
        gradients = tf.clip_by_global_norm(gradients, clip)[0] if clip else gradients
        for weight, gradient in zip(model.weights, gradients, strict=True):
            weight.assign_sub(RATE * gradient)
        total += float(loss) * len(losses)
        cross_entropy += float(tf.reduce_sum(losses))
    tokens = (LABELS > 0).sum()
    return model.get_weights(), total / tokens, np.exp(cross_entropy / tokens)


@pytest.mark.parametrize(
    ("strategy", "batch_size", "clip", "options"),
    [
        pytest.param(ONE_DEVICE, 4, None, {}, id="one device"),
        pytest.param(TWO_REPLICAS, 4, None, {}, id="2 and 20 tokens, then an empty replica"),
        pytest.param(TWO_REPLICAS, 3, 0.1, {}, id="first batch uneven, clipped"),
        pytest.param(TWO_REPLICAS, 4, None, {"tokens_per_pass": 10}, id="two passes on each"),
        pytest.param(ONE_DEVICE, 5, 0.1, {"tokens_per_pass": 20}, id="three passes, clipped"),
        pytest.param(ONE_DEVICE, 2, None, {"steps_per_execution": 2}, id="steps per execution"),
        pytest.param(
            ONE_DEVICE, 4, None, {"run_eagerly": True}, id="eager", marks=pytest.mark.slow
        ),
        pytest.param(
            ONE_DEVICE,
            4,
            None,
            {"tokens_per_pass": 10, "loss": keras.losses.SparseCategoricalCrossentropy(True, 0)},
            id="a loss of Keras' own",
        ),
        pytest.param(
            TWO_REPLICAS, 4, None, {"jit_compile": True}, id="XLA", marks=pytest.mark.slow
        ),
    ],
)
def test_updates_and_logs_are_means_over_all_tokens(strategy, batch_size, clip, options):
    model = compiled(strategy, clip=clip, **options)
    logs = model.fit(INPUTS, LABELS, batch_size=batch_size, shuffle=False, verbose=0).history
    weights, loss, perplexity = by_hand(batch_size, clip)
    assert_same_weights(model.get_weights(), weights)
    assert logs["loss"] == pytest.approx([loss], rel=1e-5)
    assert logs["perplexity"] == pytest.approx([perplexity], rel=1e-5)


def test_evaluate_counts_every_token_on_two_replicas():
    model = compiled(TWO_REPLICAS, tokens_per_pass=10)
    logs = model.evaluate(INPUTS, LABELS, batch_size=4, return_dict=True, verbose=0)
    logits = model(INPUTS).numpy()
    loss = kt.TokenCrossentropy(0.0)(LABELS, logits) + sum(model.losses)
    assert logs["loss"] == pytest.approx(float(loss), rel=1e-5)
    assert logs["token_accuracy"] == pytest.approx((logits.argmax(-1) == LABELS)[LABELS > 0].mean())


@pytest.mark.slow
def test_replicas_draw_different_dropout_masks_also_after_loading(tmp_path):
    model = compiled(TWO_REPLICAS, dropout=0.5)
    model.save(tmp_path / "model.keras")
    with TWO_REPLICAS.scope():
        loaded = keras.saving.load_model(tmp_path / "model.keras")
    same_rows = {name: ids[[2, 2]] for name, ids in INPUTS.items()}
    loaded.fit(same_rows, LABELS[[2, 2]], verbose=0)

    losses = TWO_REPLICAS.experimental_local_results(loaded.metrics[0].total.value)
    assert abs(losses[0] - losses[1]) > 1e-3
    assert len(dropout_states(loaded)) == 6  # Found by name: this fails if Keras renames them.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("strategy", "dtype", "xla"),
    [
        pytest.param(TWO_REPLICAS, "mixed_float16", False, id="two replicas, float16"),
        pytest.param(TWO_REPLICAS, "mixed_bfloat16", True, id="two replicas, bfloat16, XLA"),
        pytest.param(ONE_DEVICE, "mixed_float16", True, id="float16, XLA"),
        pytest.param(ONE_DEVICE, "mixed_bfloat16", False, id="bfloat16"),
    ],
)
def test_mixed_precision_trains_two_steps_close_to_float32(strategy, dtype, xla):
    model = compiled(strategy, dtype=dtype, jit_compile=xla, tokens_per_pass=20)
    scales_loss = isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer)
    assert scales_loss == (dtype == "mixed_float16")
    if scales_loss:
        with strategy.scope():
            model.optimizer.build(model.trainable_variables)
        model.optimizer.dynamic_scale.assign(256.0)
    model.fit(INPUTS, LABELS, batch_size=4, shuffle=False, verbose=0)
    assert model.optimizer.iterations.numpy() == 2
    assert_same_weights(model.get_weights(), by_hand(4)[0], atol=0.05)


@pytest.mark.slow
def test_an_overflow_skips_the_update_on_every_replica():
    model = compiled(TWO_REPLICAS, dtype="mixed_float16")
    before = model.get_weights()
    # Only the second replica's rows overflow.
    weights = np.array([1e-3, 1e-3, 1e6, 1e6, 1e6])
    model.fit(INPUTS, LABELS, sample_weight=weights, shuffle=False, verbose=0)
    assert_same_weights(model.get_weights(), before, atol=0)
    scales = TWO_REPLICAS.experimental_local_results(model.optimizer.dynamic_scale.value)
    assert [float(scale) for scale in scales] == [2.0**14] * 2


@pytest.mark.slow
def test_the_stock_tensorboard_callback_and_train_on_batch_work_with_the_schedule(tmp_path):
    model = small_model(30)
    model.compile(keras.optimizers.Adam(kt.WarmupSchedule(16)), kt.TokenCrossentropy())
    board = keras.callbacks.TensorBoard(tmp_path, write_graph=False)
    history = model.fit(INPUTS, LABELS, callbacks=[board], verbose=0).history
    [events] = tmp_path.glob("train/events*")
    assert b"epoch_learning_rate" in events.read_bytes()
    assert model.train_on_batch(INPUTS, LABELS) == pytest.approx(history["loss"][0], rel=1e-3)


def test_saving_keeps_the_options_of_compile(tmp_path):
    options = {"tokens_per_pass": 77, "consistency": 0.5, "consistency_after": 3}
    compiled(ONE_DEVICE, **options).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert options.items() <= loaded.get_compile_config().items()


def test_the_optimizers_inexact_accumulation_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match="tokens_per_pass"):
        small_model(30).compile(keras.optimizers.SGD(gradient_accumulation_steps=2))
