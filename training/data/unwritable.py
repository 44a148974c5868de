"""Targets that a borrowed vocabulary cannot spell, as T5's cannot "ñ" or Cyrillic.

The model learns its unknown token for such a letter. The words that hold one are kept with the
model, so that the token can be read as the right letter again.
"""

import collections
import contextlib
import logging
import unicodedata
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.letters import EXAMPLE_WORDS, WORD
from keras_transformer.text.vocabulary import Vocabulary
from keras_transformer.translator import storage

logger = logging.getLogger(__name__)

_SHARE_WORTH_A_WARNING = 0.02
_MOST_WORDS = 5000
_MOST_COUNTED = 200_000  # Past this the rarer half is forgotten, so that memory stays bounded.
_KNOWN_LETTERS = frozenset("".join(EXAMPLE_WORDS.values()))


class UnwritableTargets:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._seen = self._unwritable = 0
        self._characters: collections.Counter[str] = collections.Counter()
        self._words: collections.Counter[str] = collections.Counter()

    def add(self, targets: list[str], ids: tf.RaggedTensor) -> None:
        self._seen += len(targets)
        for row in self._rows_with_unknown(ids):
            target = unicodedata.normalize("NFC", targets[row])
            lacking = {c for c in target if self._vocabulary.lacks(c) and not c.isspace()}
            self._words.update(word for word in WORD.findall(target) if lacking & set(word))
            self._characters.update(lacking - _KNOWN_LETTERS)
            self._unwritable += bool(lacking - _KNOWN_LETTERS)
        if len(self._words) > _MOST_COUNTED:
            self._words = collections.Counter(dict(self._words.most_common(_MOST_COUNTED // 2)))

    def words(self) -> str:
        """The commonest first, since that one is written where two differ only in such letters."""
        return " ".join(word for word, _ in self._words.most_common(_MOST_WORDS))

    def warn_if_many(self) -> None:
        if self._unwritable <= _SHARE_WORTH_A_WARNING * self._seen:
            return
        characters = [character for character, _ in self._characters.most_common()]
        unknown = self._rows_with_unknown(self._vocabulary.encode(as_strings([*characters])))
        logger.warning(
            f"{self._unwritable:,} of {self._seen:,} targets hold characters that the model's "
            f"vocabulary lacks, such as {listing(characters[row] for row in unknown)}. It learns "
            "to write such letters within the words of these targets, which `train` keeps as "
            "metadata['words']. It cannot learn to write other signs."
        )

    def _rows_with_unknown(self, ids: tf.RaggedTensor) -> np.ndarray:
        is_unknown = ids.values.numpy() == self._vocabulary.unknown_id
        return np.unique(ids.value_rowids().numpy()[is_unknown])


def with_inherited_words(words: str, *models: Path | None) -> str:
    """`words`, and then those of the `models` that are there: a run's own so far, its parent's."""
    for model in filter(None, models):
        with contextlib.suppress(InputError):
            metadata = storage.read_description(storage.locate(model)).get("metadata") or {}
            words += " " + metadata.get("words", "")
    return " ".join([*dict.fromkeys(words.split())][:_MOST_WORDS])
