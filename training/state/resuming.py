"""`model.fit` that can be killed and called again, and then ends as though it had not been."""

import contextlib
import logging
import math
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_transformer.common.checks import check_positive
from keras_transformer.common.errors import InputError
from keras_transformer.training.callbacks.averaging import MovingAverage
from keras_transformer.training.data.batches import Batches
from keras_transformer.training.state.checkpoints import (
    Checkpoint,
    checkpoint_files,
    newest_whole_checkpoint,
    write_checkpoint,
)
from keras_transformer.training.state.locking import locked
from keras_transformer.training.state.training_state import (
    capture,
    restore_callbacks,
    restore_model,
)
from keras_transformer.training.strategies import Workers

logger = logging.getLogger(__name__)


class TrainingInterrupted(KeyboardInterrupt):
    """SIGTERM or Ctrl-C has stopped training, after a checkpoint was saved."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def resumable_fit(
    model: keras.Model,
    batches: Batches,
    folder: str | os.PathLike[str],
    *,
    steps: int,
    steps_per_epoch: int | None = None,
    checkpoint_every: int | None = None,
    keep_checkpoints: int = 5,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    **fit_arguments: Any,
) -> keras.callbacks.History:
    """Calls `model.fit` from the newest checkpoint in `folder`, up to `steps` batches in all.

    A checkpoint holds the weights, the optimizer, dropout's seeds, the place in the data, and the
    state of `MovingAverage`, `EarlyStopping`, `ModelCheckpoint` and `ReduceLROnPlateau`. Your own
    callback can name JSON values or lists of arrays in a tuple `resumable_attributes`.

    Args:
        model: A compiled `Transformer`.
        batches: The training data.
        folder: For the checkpoints. All workers must see it; only the chief writes.
        steps: Where training ends. A higher number continues a run that has ended.
        steps_per_epoch: The steps between validations. By default one pass over the data.
        checkpoint_every: In steps. By default after each validation.
        keep_checkpoints: Older ones are deleted.
        callbacks, **fit_arguments: For `fit`. Each batch's and epoch's logs hold "step".

    Raises:
        TrainingInterrupted: On SIGTERM or Ctrl-C, after saving.
        FloatingPointError: The loss or the weights are not finite. Nothing is saved then.
    """
    check_positive(
        steps=steps,
        steps_per_epoch=steps_per_epoch,
        checkpoint_every=checkpoint_every,
        keep_checkpoints=keep_checkpoints,
    )
    if not model.compiled or model.steps_per_execution != 1:
        raise ValueError("`resumable_fit` needs a model compiled with `steps_per_execution=1`.")
    folder, workers = Path(folder), Workers(model.distribute_strategy)
    if not model.optimizer.built:  # All workers make each variable together, so not in turn below.
        with model.distribute_strategy.scope():
            model.optimizer.build(model.trainable_variables)
    with contextlib.ExitStack() as stack:
        with workers.chief_first():
            if workers.is_chief:
                stack.enter_context(locked(folder))
            checkpoint = _resume(model, batches, folder, workers)
        clock = _Clock(checkpoint, steps, steps_per_epoch or len(batches), callbacks)
        if workers.sum([clock.step != workers.from_chief([clock.step])[0]])[0]:
            raise InputError(f"The workers see different checkpoints: {folder} must be shared.")
        saver = _Saver(
            folder,
            clock,
            workers,
            list(callbacks),
            restored=checkpoint,
            data=batches.fingerprint(),
            every=checkpoint_every or clock.steps_per_epoch,
            keep=keep_checkpoints,
        )
        del checkpoint
        stack.enter_context(saver.catching_signals())
        epochs = math.ceil(steps / clock.steps_per_epoch)
        return model.fit(
            batches.stream(clock.step),
            steps_per_epoch=clock.steps_per_epoch,
            initial_epoch=epochs if clock.has_ended else clock.step // clock.steps_per_epoch,
            epochs=epochs,
            shuffle=False,
            callbacks=[clock, *callbacks, saver],
            **fit_arguments,
        )


def _resume(
    model: keras.Model, batches: Batches, folder: Path, workers: Workers
) -> Checkpoint | None:
    checkpoint, damaged = newest_whole_checkpoint(folder)
    if checkpoint is not None:
        if checkpoint.state["data"] != batches.fingerprint():
            raise InputError(
                f"The checkpoints in {folder} were made on other data: the corpus, the tokenizer, "
                "the batch size or the seed has changed."
            )
        restore_model(model, checkpoint)
        for path in damaged if workers.is_chief else ():  # Only now that nothing is refused.
            path.replace(path.with_suffix(".damaged"))
        logger.info(f"Resuming from step {checkpoint.state['step']:,}.")
    return checkpoint


class _Clock(keras.callbacks.Callback):
    """Counts steps across resumes, and ends each epoch where an unbroken run would."""

    def __init__(
        self,
        checkpoint: Checkpoint | None,
        steps: int,
        steps_per_epoch: int,
        callbacks: Sequence[keras.callbacks.Callback],
    ) -> None:
        super().__init__()
        state: dict[str, Any] = (
            checkpoint.state if checkpoint else {"step": 0, "stopped_early_under": None}
        )
        self.step, self.steps, self.steps_per_epoch = state["step"], steps, steps_per_epoch
        # An early stop holds for as long as the limits that it was made under.
        self.limits = [steps, *(c.patience for c in callbacks if hasattr(c, "patience"))]
        self.has_ended = self.step >= steps or state["stopped_early_under"] == self.limits
        if self.has_ended:
            logger.info("The run has ended. To go on, raise its steps or its patience.")
        self._only_ending_epoch = False

    @property
    def at_epoch_end(self) -> bool:
        return self.step % self.steps_per_epoch == 0 or self.step == self.steps

    def end_epoch(self) -> None:
        """`fit` leaves an epoch when told to stop, and asks again only after `on_epoch_end`."""
        self._only_ending_epoch = not self.model.stop_training
        self.model.stop_training = True

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.step += 1
        logs["step"] = self.step

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs["step"] = self.step
        if self._only_ending_epoch:
            self.model.stop_training = self._only_ending_epoch = False


class _Saver(keras.callbacks.Callback):
    """Runs after all other callbacks, so that it saves what they have made of each step."""

    def __init__(
        self,
        folder: Path,
        clock: _Clock,
        workers: Workers,
        others: list[keras.callbacks.Callback],
        *,
        restored: Checkpoint | None,
        data: str,
        every: int,
        keep: int,
    ) -> None:
        super().__init__()
        self._folder, self._clock, self._workers, self._others = folder, clock, workers, others
        self._restored, self._data, self._every, self._keep = restored, data, every, keep
        self._signal = 0

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first signal asks for a checkpoint. A second acts as it would have without us."""

        def note(number: int, frame: Any) -> None:
            self._signal = number
            signal.signal(number, before[signal.Signals(number)])

        on_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
        before = {number: signal.signal(number, note) or signal.SIG_DFL for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def on_train_begin(self, logs: Any = None) -> None:
        if self._restored is not None:  # Only now, since callbacks reset themselves at this point.
            restore_callbacks(self._others, self._restored)
            self._restored = None

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise self._diverged("The loss is")
        if self._clock.at_epoch_end:
            self._clock.end_epoch()
        elif not self.model.stop_training:
            self._save_if_due(stopping=False)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._save_if_due(stopping=self.model.stop_training)

    def _save_if_due(self, stopping: bool) -> None:
        step = self._clock.step
        is_due = stopping or step % self._every == 0 or step == self._clock.steps
        interrupted = self._workers.sum([self._signal])[0] > 0
        if is_due or interrupted:
            with self._workers.chief_first():
                self._save(stopping, interrupted=not is_due)
        if interrupted:
            message = f"Interrupted at step {step:,}, which is saved. Run the same again to resume."
            raise TrainingInterrupted(message, self._signal or signal.SIGTERM)

    def _save(self, stopping: bool, interrupted: bool) -> None:
        if not self._workers.is_chief:
            return
        state = {
            "step": self._clock.step,
            "stopped_early_under": self._clock.limits if stopping else None,
            "data": self._data,
        }
        with contextlib.ExitStack() as stack:
            for callback in self._others:
                if isinstance(callback, MovingAverage):
                    stack.enter_context(callback.trained_weights())
            checkpoint = capture(self.model, self._others, state)
        if not all(np.isfinite(weight).all() for weight in checkpoint.weights_for(self.model)):
            raise self._diverged("The weights are")
        write_checkpoint(self._folder, checkpoint, interrupted=interrupted, keep=self._keep)

    def _diverged(self, subject: str) -> FloatingPointError:
        files = checkpoint_files(self._folder)
        kept = f"The last good checkpoint is {files[-1]}." if files else "There is no checkpoint."
        return FloatingPointError(
            f"{subject} not finite at step {self._clock.step:,}, so training has stopped. {kept} "
            "A lower rate, a longer warm-up or clipping may help."
        )
