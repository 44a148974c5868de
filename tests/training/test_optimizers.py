import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.training.config import FitConfig
from keras_transformer.training.optimizer import make_optimizer
from tests.training.helpers import assert_same_weights, small_model, uneven_batch

INPUTS, LABELS = uneven_batch()
RATE = 0.01


def first_update(optimizer, model, gradients):
    before = model.get_weights()
    optimizer.apply([tf.constant(g, tf.float32) for g in gradients], model.weights)
    return [old - new for old, new in zip(before, model.get_weights(), strict=True)]


def orthogonalised(matrix):
    """Muon's five quintic steps act on the singular values alone."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    return left * values @ right


def test_muon_orthogonalises_each_kernel_as_its_matrix_and_gives_adam_the_rest():
    model = small_model(30, key_dim=3, tie_output=False, learned_positions=True, max_length=9)
    chance = np.random.default_rng(0)
    gradients = [chance.normal(size=weight.shape) for weight in model.weights]
    updates = first_update(kt.Muon(RATE), model, gradients)
    matrices = 0
    for weight, gradient, update in zip(model.weights, gradients, updates, strict=True):
        expected = RATE * np.sign(gradient)  # Adam's first step.
        if weight.name == "kernel" and "logits" not in weight.path:
            matrix = gradient.reshape((-1, 16) if "output" in weight.path else (16, -1))
            expected = RATE * 0.2 * 16**0.5 * orthogonalised(matrix).reshape(weight.shape)
            matrices += 1
        np.testing.assert_allclose(update, expected, atol=1e-5, err_msg=weight.path)
    assert matrices == 16


@pytest.mark.parametrize("name", ["adam", "muon"])
def test_weight_decay_shrinks_matrices_and_spares_biases_and_norms(name):
    model = small_model(30, bias_initializer="ones")
    settings = FitConfig(optimizer=name, weight_decay=0.5, warmup_steps=1, peak_rate=RATE)
    before = model.get_weights()
    updates = first_update(make_optimizer(settings, 16, 10), model, map(np.zeros_like, before))
    for weight, value, update in zip(model.weights, before, updates, strict=True):
        decays = weight.name in ("kernel", "embeddings")
        np.testing.assert_allclose(update, decays * RATE * 0.5 * value, atol=1e-7)


@pytest.mark.parametrize(("after", "share"), [(None, 1), (0, 0.1), (6, 0.25), (10, 1), (99, 1)])
def test_the_cooldown_ends_with_the_run_and_a_shorter_run_has_none(after, share):
    settings = FitConfig(warmup_steps=10, peak_rate=RATE, cooldown_after=after)
    optimizer = make_optimizer(settings, 16, 10)
    optimizer.iterations.assign(9)
    assert float(optimizer.learning_rate) == pytest.approx(share * RATE)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "mixed_float16"])
def test_muon_makes_the_same_update_on_two_replicas_as_on_one(dtype):
    settings = FitConfig(optimizer="muon", weight_decay=0.5, warmup_steps=1, peak_rate=RATE)
    two = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())
    kernels = []
    for strategy in (tf.distribute.get_strategy(), two):
        with strategy.scope():
            model = small_model(30, dtype=dtype)
            optimizer = make_optimizer(settings, 16, 10)
            if dtype == "mixed_float16":
                optimizer = keras.optimizers.LossScaleOptimizer(optimizer, initial_scale=256.0)
            model.compile(optimizer, kt.TokenCrossentropy())
        kernel = model.encoder.blocks[0].self_attention.value_projection.kernel
        before = kernel.numpy()
        model.fit(INPUTS, LABELS, verbose=0)
        copies = strategy.experimental_local_results(kernel.value)
        kernels += [copy.numpy() - before for copy in copies]
    assert np.abs(kernels[0]).max() > 3e-3
    assert_same_weights(kernels[1:], kernels[:1] * 2, atol=1e-5 if dtype == "float32" else 1e-3)


@pytest.mark.slow
def test_muon_and_its_state_survive_saving(tmp_path):
    model = small_model(30)
    model.compile(kt.Muon(kt.WarmupSchedule(16, 2), momentum=0.8), kt.TokenCrossentropy())
    model.train_on_batch(INPUTS, LABELS)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for each in (model, loaded):
        each.train_on_batch(INPUTS, LABELS)
    assert_same_weights(loaded.get_weights(), model.get_weights(), atol=0)


def test_muon_refuses_to_take_the_embeddings():
    with pytest.raises(ValueError, match="exclude_embeddings=False"):
        kt.Muon(exclude_embeddings=False)
