"""What a run shows while it trains: progress on standard error, and TensorBoard logs."""

import contextlib
import logging
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_transformer.common.messages import reason_of
from keras_transformer.common.progress import Progress
from keras_transformer.training.callbacks.bleu import BleuCallback

logger = logging.getLogger(__name__)

_SAMPLES = 5


def _rate(model: keras.Model) -> float:
    return float(getattr(model.optimizer, "inner_optimizer", model.optimizer).learning_rate)


class ProgressReport(keras.callbacks.Callback):
    """The step, loss, rate and speed as training goes. Each validation gets a line."""

    def __init__(self, steps: int, steps_per_pass: int, tokens_per_step: float) -> None:
        super().__init__()
        self._steps, self._steps_per_pass = steps, steps_per_pass
        self._tokens_per_step = tokens_per_step
        self.progress = Progress(steps, "Building the training step")
        self._timed_steps, self._seconds_in_steps = -1, 0.0

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._step_began = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._timed_steps += 1
        if self._timed_steps:  # The first step builds the graph, and says nothing of speed.
            self._seconds_in_steps += time.monotonic() - self._step_began
        self.progress.update(logs["step"], lambda: self._describe(logs))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logger.info(
            f"{self._describe(logs)}{self.progress.time_left} | "
            f"epoch {logs['step'] / self._steps_per_pass:.1f}  validation "
            f"loss {logs['val_loss']:.3f}  BLEU {logs['val_bleu']:.2f}  chrF {logs['val_chrf']:.2f}"
        )

    def _describe(self, logs: dict[str, Any]) -> str:
        text = f"step {logs['step']}/{self._steps}  loss {logs['loss']:.3f}"
        text += f"  rate {_rate(self.model):.1e}"
        if self._timed_steps < 1:
            return text
        speed = self._tokens_per_step * self._timed_steps / self._seconds_in_steps
        return f"{text}  {speed:,.0f} tokens/s"


class TensorBoardReport(keras.callbacks.Callback):
    """Curves and sample translations by step. Keras' own callback counts anew after a resume."""

    def __init__(self, folder: Path, bleu: BleuCallback) -> None:
        super().__init__()
        self._folder, self._bleu = folder, bleu

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        with self._writing():
            self._write(logs)

    def _write(self, logs: dict[str, Any]) -> None:
        step = logs["step"]
        with self._writers["train"].as_default(step):
            tf.summary.scalar("learning_rate", _rate(self.model))
            for name, value in logs.items():
                if name != "step" and not name.startswith("val_"):
                    tf.summary.scalar(name, value)
        with self._writers["validation"].as_default(step):
            for name, value in logs.items():
                if name.startswith("val_"):
                    tf.summary.scalar(name.removeprefix("val_"), value)
            tf.summary.text("samples", self._samples())
        for writer in self._writers.values():
            writer.flush()

    def on_train_begin(self, logs: Any = None) -> None:
        names = ("train", "validation")
        with self._writing():
            self._writers = {n: tf.summary.create_file_writer(str(self._folder / n)) for n in names}

    def on_train_end(self, logs: Any = None) -> None:
        with self._writing():
            for writer in self._writers.values():
                writer.close()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """TensorFlow reports a full disk as it does a device that is out of memory."""
        try:
            yield
        except tf.errors.OpError as error:
            reason = re.search(r"tfevents\S*; ([\w /]+)", error.message)
            raise OSError(
                f"Cannot write the logs in {self._folder}: "
                f"{reason[1] if reason else reason_of(error)}."
            ) from error

    def _samples(self) -> str:
        assert self._bleu.latest is not None
        lines = []
        rows = zip(
            self._bleu.evaluator.pairs[:_SAMPLES], self._bleu.latest.translations, strict=False
        )
        for (source, reference), translation in rows:
            lines += [
                f"source:      {source}",
                f"translation: {translation}",
                f"reference:   {reference}",
                "",
            ]
        # Indented, so that TensorBoard shows it as it is and not as Markdown.
        return "\n".join(f"    {line}" for line in "\n".join(lines).splitlines())
