"""Averages of weights: over checkpoints (section 6.1 of the paper), and a moving one."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.common.checks import check_positive, check_rate
from keras_transformer.common.errors import InputError
from keras_transformer.training.state.checkpoints import checkpoint_files, read_checkpoint

logger = logging.getLogger(__name__)

_USUAL_LAST = 5  # The paper's.


def average_checkpoints(
    model: keras.Model, folder: str | os.PathLike[str], *, last: int = _USUAL_LAST
) -> int:
    """Sets the weights to the mean of the `last` checkpoints, and returns how many there were.

    `folder` is that of `resumable_fit`. Checkpoints made by an interruption do not count.
    """
    check_positive(last=last)
    files = checkpoint_files(Path(folder), interrupted=False)[-last:]
    if not files:
        raise InputError(f"There are no checkpoints in {folder}.")
    if len(files) < last:
        # A run keeps fewer than the usual number unless told otherwise, so that is no mistake.
        logger.log(
            logging.INFO if last == _USUAL_LAST else logging.WARNING,
            f"The mean is of all the checkpoints in {folder}: {len(files)}, not {last}.",
        )
    totals = [np.zeros(weight.shape, np.float64) for weight in model.weights]
    for file in files:
        weights = read_checkpoint(file, "weights/").weights_for(model)
        for total, weight in zip(totals, weights, strict=True):
            total += weight
    model.set_weights([total / len(files) for total in totals])
    return len(files)


class MovingAverage(keras.callbacks.Callback):
    """Keeps a moving average of the weights, and puts it in their place between epochs.

    Validation and the callbacks after this one see the average, and `fit` ends with it; training
    goes on from the weights themselves. Unlike an optimizer's `use_ema`, it starts with a short
    memory, about the last tenth of the updates, so that it is of use from the first epoch on.

    Args:
        decay: The share of the average that an update keeps, once the memory has grown.
    """

    resumable_attributes = ("updates", "averages")

    def __init__(self, decay: float = 0.999) -> None:
        super().__init__()
        check_rate(decay=decay)
        self.decay = decay
        self.updates = 0
        self._set_aside: list[np.ndarray] | None = None

    @property
    def averages(self) -> list[np.ndarray]:
        return [average.numpy() for average in self._averages]

    @averages.setter
    def averages(self, values: list[np.ndarray]) -> None:
        for average, value in zip(self._averages, values, strict=True):
            average.assign(value)

    def on_train_begin(self, logs: Any = None) -> None:
        self.updates, self._set_aside = 0, None
        self._weights = self.model.trainable_weights
        self._averages = [tf.Variable(weight.numpy(), trainable=False) for weight in self._weights]
        self._update = tf.function(self._move, autograph=False)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.updates += 1
        self._update(tf.constant(1 - min(self.decay, self.updates / (self.updates + 9))))

    @contextlib.contextmanager
    def trained_weights(self) -> Iterator[None]:
        """For the while, the model holds the weights that training would go on from."""
        was_averaged = self._set_aside is not None
        self._use_trained_weights()
        yield
        if was_averaged:
            self._use_average()

    def _use_average(self) -> None:
        if self._set_aside is None:
            self._set_aside = [weight.numpy() for weight in self._weights]
            self._assign(self.averages)

    def _use_trained_weights(self) -> None:
        if self._set_aside is not None:
            self._assign(self._set_aside)
            self._set_aside = None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._use_trained_weights()

    def on_test_begin(self, logs: Any = None) -> None:
        self._use_average()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._use_average()

    def on_train_end(self, logs: Any = None) -> None:
        self._use_average()

    def _move(self, rate: tf.Tensor) -> None:
        for average, weight in zip(self._averages, self._weights, strict=True):
            average.assign_add(tf.cast(rate, average.dtype) * (weight.value - average))

    def _assign(self, values: list[np.ndarray]) -> None:
        for weight, value in zip(self._weights, values, strict=True):
            weight.assign(value)
