import math

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt

LABELS = np.array([[3, 1, 4, 0, 0], [2, 6, 5, 3, 1]])
LOGITS = np.random.default_rng(0).normal(size=(2, 5, 7)).astype("float32") * 3


def token_losses(smoothing):
    """Keras' loss on one-hot labels, as an independent reference."""
    loss = keras.losses.CategoricalCrossentropy(True, smoothing, reduction=None)
    return lambda logits: loss(np.eye(7, dtype="float32")[LABELS], logits)


def value_and_gradient(function):
    logits = tf.constant(LOGITS)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        value = function(logits)
    return value, tape.gradient(value, logits)


@pytest.mark.parametrize("smoothing", [0.0, 0.1, 0.4])
@pytest.mark.parametrize("weights", [None, np.array([0.5, 2.0]), LABELS / 3])
def test_loss_and_gradient_are_those_of_one_hot_labels(smoothing, weights):
    each = (LABELS > 0) * (1 if weights is None else weights.reshape(2, -1))
    expected = value_and_gradient(lambda x: tf.reduce_sum(token_losses(smoothing)(x) * each) / 8)
    actual = value_and_gradient(lambda x: kt.TokenCrossentropy(smoothing)(LABELS, x, weights))
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("padding", [0, 1, 50])
def test_uniform_logits_give_ln_v_at_any_padding(padding):
    labels = np.pad(LABELS, [(0, 0), (0, padding)])
    loss = kt.TokenCrossentropy()(labels, np.zeros((*labels.shape, 11)))
    assert float(loss) == pytest.approx(math.log(11), rel=1e-6)


@pytest.mark.parametrize("reduction", [None, "none", "sum", "mean", "mean_with_sample_weight"])
def test_each_reduction_counts_only_real_tokens_and_is_stored(reduction):
    weights = (LABELS > 0) * np.array([[0.5], [2.0]])
    each = token_losses(0.1)(LOGITS).numpy() * weights
    divisor = {"sum": 1, "mean": 8, "mean_with_sample_weight": weights.sum()}.get(reduction)
    loss = kt.TokenCrossentropy.from_config(kt.TokenCrossentropy(reduction=reduction).get_config())
    actual, expected = loss(LABELS, LOGITS, [0.5, 2.0]), each.sum() / divisor if divisor else each
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_a_reduction_that_cannot_work_is_refused_by_name():
    with pytest.raises(ValueError, match=r"reduction.*median"):
        kt.TokenCrossentropy(reduction="median")
    model = kt.Transformer(7, num_layers=1, d_model=4, num_heads=1, d_ff=4)
    with pytest.raises(ValueError, match="reduction='sum'"):
        model.compile(loss=kt.TokenCrossentropy(reduction="sum"))


PUBLIC_METRICS = [
    kind
    for kind in vars(kt.model).values()
    if isinstance(kind, type) and issubclass(kind, keras.Metric)
]


@pytest.mark.parametrize("kind", PUBLIC_METRICS)
def test_callbacks_know_which_way_a_metric_improves(kind, tmp_path):
    """The model learns its one batch, so each epoch is the best so far."""
    model = keras.Sequential([keras.layers.Embedding(7, 7)])
    metric = kind.from_config(kind().get_config())
    model.compile(keras.optimizers.SGD(0.1), kt.TokenCrossentropy(), metrics=[metric])
    name, path = f"val_{metric.name}", tmp_path / "best.weights.h5"
    callbacks = [
        keras.callbacks.EarlyStopping(name, patience=9),
        keras.callbacks.ModelCheckpoint(path, name, save_best_only=True, save_weights_only=True),
        keras.callbacks.ReduceLROnPlateau(name),
    ]
    data = LABELS, LABELS
    history = model.fit(*data, validation_data=data, epochs=6, callbacks=callbacks, verbose=0)
    first, *_, last = history.history[name]
    assert first != last
    assert [callback.best for callback in callbacks] == [last] * 3


def test_a_batch_of_padding_has_no_loss():
    value, gradient = value_and_gradient(lambda x: kt.TokenCrossentropy()(0 * LABELS, x))
    assert value == 0
    assert not gradient.numpy().any()


def test_a_banned_token_leaves_the_unsmoothed_loss_finite():
    logits = np.where(np.arange(7) == 0, -np.inf, LOGITS)[1:]
    assert np.isfinite(kt.TokenCrossentropy(0.0)(LABELS[1:], logits))


def test_labels_that_do_not_fit_the_logits_are_refused_with_both_shapes():
    with pytest.raises(ValueError, match=r"ids \(2, 4\) and logits \(2, 5, 7\)"):
        kt.TokenCrossentropy()(LABELS[:, :4], LOGITS)


def test_metrics_weigh_tokens_and_not_batches():
    accuracy, perplexity = kt.TokenAccuracy(), kt.Perplexity()
    for metric in (accuracy, perplexity):
        metric.update_state(LABELS[:1], LOGITS[:1])
        metric.update_state(LABELS[1:], LOGITS[1:])
    real = LABELS > 0
    assert float(accuracy.result()) == pytest.approx((LOGITS.argmax(-1) == LABELS)[real].mean())
    expected = np.exp(token_losses(0.0)(LOGITS).numpy()[real].mean())
    assert float(perplexity.result()) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("step", "rate"), [(0, 1.747e-7), (3999, 6.988e-4), (4000, 6.987e-4), (15_999, 3.494e-4)]
)
def test_the_schedule_is_the_papers_at_integer_steps(step, rate):
    assert float(kt.WarmupSchedule(512)(tf.constant(step, tf.int64))) == pytest.approx(
        rate, rel=1e-3
    )


def test_a_peak_rate_scales_the_curve():
    schedule = kt.WarmupSchedule(128, 100, peak_rate=0.005)
    assert [float(schedule(s)) for s in (49, 99, 399)] == pytest.approx([0.0025, 0.005, 0.0025])


def test_a_cooldown_takes_the_rate_to_zero_in_a_line_and_changes_nothing_before():
    plain, cooled = kt.WarmupSchedule(128, 100), kt.WarmupSchedule(128, 100, cooldown=(200, 300))
    shares = [float(cooled(s)) / float(plain(s)) for s in (0, 200, 250, 299, 300, 999)]
    assert shares == [1, 1, 0.5, pytest.approx(0.01), 0, 0]


@pytest.mark.parametrize("cooldown", [(5, 5), (9, 5), (-1, 5), 5, (1, 2, 3)])
def test_a_wrong_cooldown_is_refused(cooldown):
    with pytest.raises(ValueError, match=r"must be \(start, end\)"):
        kt.WarmupSchedule(128, cooldown=cooldown)


@pytest.mark.parametrize(
    "thing",
    [
        kt.WarmupSchedule(8, 9, peak_rate=0.1, cooldown=(20, 30)),
        kt.TokenCrossentropy(0.2),
        kt.Perplexity(name="p"),
    ],
)
def test_configurations_round_trip(thing):
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(thing))
    assert (type(copy), copy.get_config()) == (type(thing), thing.get_config())
