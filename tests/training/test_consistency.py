"""`compile(consistency=...)` makes the update that R-Drop's formula gives."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.training.compiling import INPUTS, LABELS, ONE_DEVICE, RATE, TWO_REPLICAS, compiled
from tests.training.helpers import assert_same_weights, small_model

WEIGHT = 3.0
ROW_WEIGHTS = np.array([1, 2, 0.5, 1, 3], "float32")


@pytest.fixture
def _known_masks(monkeypatch):
    """Dropout takes the even features from a batch's first half, and the odd from its second."""

    def drop(self, x, training=False):
        if not (training and self.rate):
            return x
        rows = tf.shape(x)[0]
        half = tf.reshape(2 * tf.range(rows) // rows, [-1] + [1] * (len(x.shape) - 1))
        return x * tf.cast(tf.range(x.shape[-1]) % 2 != half, x.dtype)

    monkeypatch.setattr(keras.layers.Dropout, "call", drop)


def by_hand(weight):
    """The weights after one update on all rows, and its loss, with Keras' own KL divergence."""
    model = small_model(30, dropout=0.5, kernel_regularizer="l2")
    real = LABELS > 0
    with tf.GradientTape() as tape:
        doubled = {name: np.tile(ids, (2, 1)) for name, ids in INPUTS.items()}
        p, q = tf.split(tf.nn.softmax(model(doubled, training=True)), 2)
        cross_entropy, kl = keras.losses.sparse_categorical_crossentropy, keras.losses.kl_divergence
        losses = cross_entropy(LABELS, p) + cross_entropy(LABELS, q)
        losses = (losses + weight * (kl(p, q) + kl(q, p))) / 2 * ROW_WEIGHTS[:, None]
        loss = tf.reduce_mean(losses[real]) + sum(model.losses)
    for variable, gradient in zip(model.weights, tape.gradient(loss, model.weights), strict=True):
        variable.assign_sub(RATE * tf.convert_to_tensor(gradient))
    return model.get_weights(), float(loss)


@pytest.mark.usefixtures("_known_masks")
@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        pytest.param(
            TWO_REPLICAS,
            {"tokens_per_pass": 40},
            id="two replicas, in passes",
            marks=pytest.mark.slow,
        ),
        pytest.param(ONE_DEVICE, {}, id="one device"),
        pytest.param(ONE_DEVICE, {"run_eagerly": True}, id="eager", marks=pytest.mark.slow),
        pytest.param(TWO_REPLICAS, {"jit_compile": True}, id="XLA", marks=pytest.mark.slow),
    ],
)
def test_the_update_and_the_loss_are_the_formulas(strategy, options):
    model = compiled(strategy, dropout=0.5, consistency=WEIGHT, **options)
    logs = model.fit(INPUTS, LABELS, sample_weight=ROW_WEIGHTS, shuffle=False, verbose=0).history
    weights, loss = by_hand(WEIGHT)
    assert loss > by_hand(0)[1] + 0.1
    assert logs["loss"] == pytest.approx([loss], rel=1e-5)
    assert_same_weights(model.get_weights(), weights)


@pytest.mark.slow
@pytest.mark.usefixtures("_known_masks")
def test_mixed_precision_is_close_to_float32():
    model = compiled(TWO_REPLICAS, dropout=0.5, consistency=WEIGHT, dtype="mixed_float16")
    with TWO_REPLICAS.scope():
        model.optimizer.build(model.trainable_variables)
    model.optimizer.dynamic_scale.assign(64.0)
    model.fit(INPUTS, LABELS, sample_weight=ROW_WEIGHTS, shuffle=False, verbose=0)
    assert_same_weights(model.get_weights(), by_hand(WEIGHT)[0], atol=0.1)


@pytest.mark.slow
def test_real_masks_disagree_but_only_in_training_and_after_the_first_updates():
    def losses(**options):
        model = compiled(ONE_DEVICE, dropout=0.5, **options)
        before = model.test_on_batch(INPUTS, LABELS)[0]
        logs = model.fit(INPUTS, LABELS, epochs=3, shuffle=False, verbose=0).history
        return [before, *logs["loss"]]

    plain, consistent = losses(), losses(consistency=100.0, consistency_after=2)
    assert consistent[:3] == plain[:3]
    assert consistent[3] > 2 * plain[3]


@pytest.mark.parametrize(
    "options", [{"consistency": -1.0}, {"consistency": float("nan")}, {"consistency_after": -1}]
)
def test_wrong_values_are_refused(options):
    with pytest.raises(ValueError, match="must be 0 or more"):
        small_model(30).compile("sgd", **options)


@pytest.mark.parametrize(
    ("model_options", "options", "warning"),
    [
        ({"dropout": 0.0}, {"consistency": 1.0}, "has no dropout"),
        ({"dropout": 0.1}, {"consistency_after": 5}, "has no effect"),
        ({"dropout": 0.0, "attention_dropout": 0.1}, {"consistency": 1.0}, None),
        ({"dropout": 0.1}, {"consistency": 1.0, "consistency_after": 5}, None),
    ],
)
def test_a_setting_that_can_do_nothing_warns(model_options, options, warning, caplog):
    small_model(30, **model_options).compile("sgd", **options)
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])
