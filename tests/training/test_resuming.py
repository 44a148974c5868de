import errno
import os
import signal

import keras
import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.training import (
    Batches,
    BleuCallback,
    MovingAverage,
    TrainingInterrupted,
    average_checkpoints,
    resumable_fit,
)
from keras_transformer.training.state.checkpoints import (
    Checkpoint,
    read_checkpoint,
    write_checkpoint,
)
from keras_transformer.training.state.locking import locked
from tests.training.helpers import assert_same_weights, small_model


@pytest.fixture(scope="module")
def batches(pairs, tokenizer):
    return Batches(pairs[:60], tokenizer, tokens_per_batch=100)


@pytest.fixture(scope="module")
def traced(tokenizer):
    """One model for all tests, since tracing its step is what takes the time."""
    model = small_model(tokenizer.vocab_size, dropout=0.3)
    model.compile(keras.optimizers.Adam(kt.WarmupSchedule(16, 10)), kt.TokenCrossentropy())
    model.optimizer.build(model.trainable_variables)
    variables = model.variables + model.optimizer.variables
    return model, [(variable, variable.numpy()) for variable in variables]


@pytest.fixture
def fit(traced, batches, tmp_path):
    """Starts as a new process would: from the first weights, or on a resume from nonsense."""
    model, first_values = traced

    def run(steps, *callbacks, folder="a", data=batches, **options):
        is_resume = any((tmp_path / folder).glob("step-*"))
        for variable, value in first_values:
            variable.assign(value + is_resume)
        options = {"steps_per_epoch": 5, "verbose": 0, **options}
        history = resumable_fit(
            model, data, tmp_path / folder, steps=steps, callbacks=callbacks, **options
        )
        return model.get_weights(), history.history

    return run


def at_step(step, action):
    return keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: logs["step"] == step and action()
    )


def steps_in(folder):
    return [path.name.removeprefix("step-").lstrip("0") for path in sorted(folder.glob("*step-*"))]


def test_7_and_13_steps_equal_20(fit):
    unbroken, _ = fit(20, MovingAverage(0.9), folder="unbroken")
    fit(7, MovingAverage(0.9))
    resumed, history = fit(20, MovingAverage(0.9))
    assert_same_weights(resumed, unbroken, atol=0)
    assert history["step"] == [10, 15, 20]


def test_a_finished_run_is_restored_and_trains_no_more(fit):
    finished, _ = fit(7, MovingAverage(0.9))
    again, history = fit(7, MovingAverage(0.9))
    assert_same_weights(again, finished, atol=0)
    assert not history


@pytest.mark.parametrize(("number", "step"), [(signal.SIGTERM, 7), (signal.SIGINT, 5)])
def test_a_signal_saves_first_and_loses_nothing(fit, tmp_path, number, step):
    unbroken, _ = fit(12, folder="unbroken")
    handler = signal.getsignal(number)
    with pytest.raises(TrainingInterrupted, match=f"at step {step}") as stop:
        fit(12, at_step(step, lambda: os.kill(os.getpid(), number)))
    assert (stop.value.signal_number, signal.getsignal(number)) == (number, handler)

    trained = []
    resumed, _ = fit(
        12, keras.callbacks.LambdaCallback(on_train_batch_begin=lambda *_, **__: trained.append(1))
    )
    assert len(trained) == 12 - step
    assert_same_weights(resumed, unbroken, atol=0)
    assert steps_in(tmp_path / "a") == steps_in(tmp_path / "unbroken")


def test_the_best_score_and_patience_survive_a_resume(fit):
    scores = {5: 1.0, 10: 3.0, 15: 2.0, 20: 2.5, 25: 9.0}

    def callbacks(patience=2):
        return (
            keras.callbacks.LambdaCallback(on_epoch_end=lambda _, x: x.update(s=scores[x["step"]])),
            keras.callbacks.EarlyStopping(
                "s", patience=patience, mode="max", restore_best_weights=True
            ),
        )

    best, _ = fit(10, folder="best")
    fit(15, *callbacks())
    weights, history = fit(25, *callbacks())
    assert history["step"] == [20]
    assert_same_weights(weights, best, atol=0)
    assert not fit(25, *callbacks())[1]
    assert fit(25, *callbacks(patience=3))[1]["step"] == [25]


def test_checkpoints_come_at_their_own_interval_and_are_pruned(fit, tmp_path):
    fit(13, checkpoint_every=3, keep_checkpoints=3)
    assert steps_in(tmp_path / "a") == ["9.npz", "12.npz", "13.npz"]


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"????" + b[9004:]]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(fit, tmp_path, caplog, damage):
    expected, _ = fit(10)
    newest = tmp_path / "a/step-00000010.npz"
    newest.write_bytes(damage(newest.read_bytes()))
    weights, history = fit(10)
    assert "step-00000010.npz is damaged" in caplog.text
    assert history["step"] == [10]
    assert_same_weights(weights, expected, atol=0)


def test_a_full_disk_stops_the_run_and_leaves_the_last_checkpoint(fit, tmp_path, monkeypatch):
    def fill_up(path, **arrays):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        fit(15, at_step(6, lambda: monkeypatch.setattr(np, "savez", fill_up)), keep_checkpoints=1)
    assert steps_in(tmp_path / "a") == ["5.npz"]
    assert read_checkpoint(tmp_path / "a/step-00000005.npz").state["step"] == 5


@pytest.mark.parametrize(
    ("step", "message"), [(7, "loss is not finite at step 8"), (10, "weights are not")]
)
def test_what_is_not_finite_stops_the_run_and_is_not_saved(fit, traced, tmp_path, step, message):
    weight = traced[0].weights[1]
    with pytest.raises(FloatingPointError, match=f"{message}.*step-00000005"):
        fit(15, at_step(step, lambda: weight.assign(weight * np.nan)))
    assert steps_in(tmp_path / "a") == ["5.npz"]


@pytest.mark.slow
def test_other_data_another_architecture_and_a_second_process_are_refused(
    fit, batches, pairs, tokenizer, tmp_path
):
    fit(5)
    with pytest.raises(kt.InputError, match="made on other data"):
        fit(10, data=Batches(pairs[1:61], tokenizer, tokens_per_batch=100))
    with locked(tmp_path / "a"), pytest.raises(kt.InputError, match="Another process"):
        fit(10)
    other = small_model(tokenizer.vocab_size, key_dim=3)
    other.compile("adam", kt.TokenCrossentropy())
    with pytest.raises(kt.InputError, match=r"architecture has changed.*\(2, 8\).*\(2, 3\)"):
        resumable_fit(other, batches, tmp_path / "a", steps=10)


def test_the_moving_average_is_what_validation_sees_and_leaves_training_alone(fit, traced):
    model, trained, seen = traced[0], [], []
    watch = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: trained.append(model.weights[0].numpy()),
        on_epoch_end=lambda *_: seen.append(model.weights[0].numpy()),
    )
    plain, _ = fit(10, folder="plain")
    final, _ = fit(10, MovingAverage(0.4), watch)

    average = traced[1][0][1]
    for update, weights in enumerate(trained, 1):
        decay = min(0.4, update / (update + 9))
        average = decay * average + (1 - decay) * weights
    assert_same_weights([trained[-1]], plain[:1], atol=0)
    assert_same_weights([seen[-1], final[0]], [average] * 2, atol=1e-6)


def test_checkpoints_of_1_and_3_average_to_2_which_loads(tokenizer, tmp_path):
    model = small_model(tokenizer.vocab_size)
    for step, value, interrupted in [(1, 9, False), (2, 1, False), (3, 3, False), (4, 7, True)]:
        model.set_weights([np.full(weight.shape, value) for weight in model.weights])
        checkpoint = Checkpoint({"step": step})
        checkpoint.put_weights(model)
        write_checkpoint(tmp_path, checkpoint, interrupted=interrupted, keep=5)
    assert average_checkpoints(model, tmp_path, last=2) == 2

    kt.Translator(model, tokenizer, beam_size=1).save(tmp_path / "mean")
    loaded = kt.Translator.load(tmp_path / "mean")
    assert all(w.dtype == "float32" and (w == 2).all() for w in loaded.model.get_weights())


def test_bleu_reaches_the_logs_in_time_for_stock_callbacks(fit, translator, pairs, tmp_path):
    bleu = BleuCallback(translator, pairs[-20:])
    stop = keras.callbacks.EarlyStopping("val_bleu", mode="max", patience=1)
    name = tmp_path / "{epoch}.weights.h5"
    keep = keras.callbacks.ModelCheckpoint(name, "val_chrf", 0, True, True, mode="max")
    _, history = fit(50, bleu, stop, keep)
    assert history["val_bleu"] == [bleu.latest.bleu] * 2
    assert bleu.latest.bleu > 80
    assert [path.name for path in tmp_path.glob("*.h5")] == ["1.weights.h5"]
