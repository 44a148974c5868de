"""Notices targets that a borrowed vocabulary cannot spell, as T5's cannot "ñ" or Cyrillic."""

import collections
import logging

import numpy as np
import tensorflow as tf

from keras_transformer.common.messages import listing
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

_SHARE_WORTH_A_WARNING = 0.02


class UnwritableTargets:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._seen = self._unwritable = 0
        self._characters: collections.Counter[str] = collections.Counter()

    def add(self, targets: list[str], ids: tf.RaggedTensor) -> None:
        rows = self._rows_with_unknown(ids)
        self._seen += len(targets)
        self._unwritable += len(rows)
        self._characters.update("".join(targets[row] for row in rows))

    def warn_if_many(self) -> None:
        if self._unwritable <= _SHARE_WORTH_A_WARNING * self._seen:
            return
        characters = [character for character, _ in self._characters.most_common()]
        unknown = self._rows_with_unknown(self._vocabulary.encode(as_strings([*characters])))
        logger.warning(
            f"{self._unwritable:,} of {self._seen:,} targets hold characters that the model's "
            f"vocabulary lacks, such as {listing(characters[row] for row in unknown)}. It cannot "
            "learn to write those."
        )

    def _rows_with_unknown(self, ids: tf.RaggedTensor) -> np.ndarray:
        is_unknown = ids.values.numpy() == self._vocabulary.unknown_id
        return np.unique(ids.value_rowids().numpy()[is_unknown])
