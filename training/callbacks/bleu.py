"""BLEU and chrF during `fit`."""

import logging
from typing import Any

import keras

from keras_transformer.common.messages import listing
from keras_transformer.evaluation import Evaluation, Evaluator
from keras_transformer.training.data.token_cache import text_pairs
from keras_transformer.training.strategies import Workers
from keras_transformer.translator import Translator, calibrated, profile_of

logger = logging.getLogger(__name__)


def without_checks(translator: Translator) -> Translator:
    """Early in training every result would fail, and be searched for again."""
    profile = profile_of(translator.metadata, translator.settings, translator.tokenizer)
    return translator.with_settings(checks=False) if profile.is_checked else translator


class BleuCallback(keras.callbacks.Callback):
    """After each epoch, translates `pairs` and adds "val_bleu" and "val_chrf" to the logs.

    List it before the callbacks that monitor those, and give them `mode="max"`. It scores first
    attempts only, and fits the translator's checks to them, in its `metadata`.

    Args:
        translator: One around the model that is being trained.
        pairs: (source, reference) strings.
        target_lang, tokenize: Choose sacreBLEU's tokenizer, as for `evaluation.Evaluator`.

    Attributes:
        latest: The last `Evaluation`, with its translations. Of several workers, the chief has it.
    """

    def __init__(
        self,
        translator: Translator,
        pairs: Any,
        *,
        target_lang: str | None = None,
        tokenize: str | None = None,
    ) -> None:
        super().__init__()
        self.translator = translator
        self.evaluator = Evaluator(
            text_pairs(pairs),
            target_lang=target_lang or translator.metadata.get("target_lang"),
            tokenize=tokenize,
        )
        self.latest: Evaluation | None = None
        self._unchecked = without_checks(translator)

    def validate(self) -> Evaluation:
        """Scores the model's current weights, and calibrates the checks to them."""
        translator, evaluation = self.translator, self.evaluator(self._unchecked)
        profile = profile_of(translator.metadata, translator.settings, translator.tokenizer)
        if any(profile.codes):
            pairs, confidences = self.evaluator.pairs, evaluation.confidences
            translator.metadata["calibration"] = calibrated(profile, pairs, confidences)
        return evaluation

    def on_train_begin(self, logs: Any = None) -> None:
        self._workers = Workers(self.model.distribute_strategy)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        # All workers take the chief's scores, so that all stop early or none does.
        if self._workers.is_chief:
            is_first, self.latest = self.latest is None, self.validate()
            if is_first and (refused := self.latest.too_long):
                sources = listing((self.evaluator.pairs[index][0] for index in refused), most=3)
                logger.warning(
                    f"{len(refused):,} of {len(self.evaluator.pairs):,} validation pairs are "
                    f"refused as too long, and scored as blank: {sources}. The limit is "
                    f"'translation.max_characters', {self.translator.settings.max_characters:,}."
                )
        scores = (self.latest.bleu, self.latest.chrf) if self.latest else (0.0, 0.0)
        if logs is not None:
            logs["val_bleu"], logs["val_chrf"] = self._workers.from_chief(scores).tolist()
