"""Keeps the best model of a run, and stops the run when there has long been no better one."""

import json
import logging
import math
from pathlib import Path
from typing import Any

import keras

from keras_transformer.evaluation import Evaluation
from keras_transformer.training.callbacks.bleu import BleuCallback, without_checks
from keras_transformer.translator import TranslationSettings, Translator, storage

logger = logging.getLogger(__name__)


def scores_of(evaluation: Evaluation) -> dict[str, Any]:
    return {"bleu": evaluation.bleu, "chrf": evaluation.chrf, "signature": evaluation.signature}


def save_unless_worse(translator: Translator, folder: Path, validation: dict[str, Any]) -> bool:
    if (folder / storage.DESCRIPTION).exists():
        stored = storage.read_description(folder)["metadata"].get("validation", {})
        # Only at equal BLEU does the loss decide, and only if both have one.
        ours, theirs = (
            (scores.get("bleu", 0), -scores["loss"] if "loss" in validation.keys() & stored else 0)
            for scores in (validation, stored)
        )
        if ours < theirs:
            return False
    translator.metadata["validation"] = validation
    translator.save(folder)
    return True


def keep_the_parent(folder: Path, bleu: BleuCallback, loss: float) -> None:
    """Makes the model that a fine-tune begins with its best so far."""
    logger.info("Scoring the model that fine-tuning begins with.")
    validation = {**scores_of(bleu.validate()), "loss": loss, "step": 0}
    save_unless_worse(bleu.translator, folder, validation)
    logger.info(
        f"Before fine-tuning: validation loss {loss:.3f}  BLEU {validation['bleu']:.2f}  "
        f"chrF {validation['chrf']:.2f}"
    )


def adopt_search(folder: Path, bleu: BleuCallback) -> None:
    """Gives the kept model the run's search, and the scores that later models must then beat."""
    if not (folder / storage.DESCRIPTION).exists():
        return
    stored = TranslationSettings.stored(storage.read_description(folder)["settings"])
    if stored != bleu.translator.settings:
        kept = Translator.load(folder).with_settings(**dict(bleu.translator.settings))
        validation = kept.metadata.get("validation", {}) | scores_of(
            bleu.evaluator(without_checks(kept))
        )
        kept.metadata["validation"] = validation
        kept.save(folder)
        logger.info(
            f"With the new search, the best model so far has BLEU {validation['bleu']:.2f}."
        )


class KeepBest(keras.callbacks.Callback):
    """Best is by BLEU, and at equal BLEU by loss. Patience does not run down during the warm-up."""

    resumable_attributes = ("best", "waited", "search")

    def __init__(
        self, folder: Path, bleu: BleuCallback, patience: int | None, warmup_steps: int
    ) -> None:
        super().__init__()
        self._folder, self._bleu = folder, bleu
        self.patience, self._warmup_steps = patience, warmup_steps
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.best, self.waited = [-math.inf, -math.inf], 0
        self.search = self._bleu.translator.settings.model_dump_json()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["val_loss"]):
            raise FloatingPointError(
                f"The validation loss is not finite at step {logs['step']:,}, so training has "
                "stopped. The last good checkpoint and the best model are kept."
            )
        if TranslationSettings.stored(json.loads(self.search)) != self._bleu.translator.settings:
            self._start_afresh()  # The restored score is that of another search.
        if (result := [logs["val_bleu"], -logs["val_loss"]]) > self.best:
            self.best, self.waited = result, 0
            if self._bleu.latest is not None:  # Only the chief has it, and only the chief writes.
                validation = {
                    **scores_of(self._bleu.latest),
                    "loss": logs["val_loss"],
                    "step": logs["step"],
                }
                save_unless_worse(self._bleu.translator, self._folder, validation)
        elif logs["step"] > self._warmup_steps:
            self.waited += 1
            if self.patience and self.waited >= self.patience:
                logger.info(f"Stopping: {self.waited} validations have brought no better model.")
                self.model.stop_training = True
                self.waited = 0  # For a run that is made to go on.
