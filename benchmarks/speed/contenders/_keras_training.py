"""What the two contenders that use `fit` share."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

import keras_transformer as kt
from benchmarks.speed.rows import ADAM_BETAS, ADAM_EPSILON, LABEL_SMOOTHING, WARMUP_STEPS, Job
from benchmarks.speed.workers import Clock


def compile_as_the_paper(model: keras.Model, job: Job, **options: Any) -> None:
    schedule = kt.WarmupSchedule(job.shape["d_model"], WARMUP_STEPS)
    optimizer = keras.optimizers.Adam(schedule, *ADAM_BETAS, ADAM_EPSILON)
    # Keras' own losses smooth only one-hot labels, which would slow KerasHub for no good reason.
    model.compile(optimizer, kt.TokenCrossentropy(LABEL_SMOOTHING), **options)


def fit_for_ever(
    model: keras.Model, dataset: tf.data.Dataset, clock: Clock, next_count: Callable[[], int]
) -> None:
    """`next_count` gives the real target tokens of each batch in turn."""

    class Tick(keras.callbacks.Callback):
        def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
            float(logs["loss"])  # Waits for the update.
            clock.tick(next_count())

    model.fit(dataset.repeat(), steps_per_epoch=2**30, callbacks=[Tick()], shuffle=False, verbose=0)
