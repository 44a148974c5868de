"""Text to ids and back, in Python and inside a graph alike."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import tensorflow as tf

from keras_transformer.common.checks import check_choice
from keras_transformer.common.errors import InputError
from keras_transformer.common.files import read_versioned, write_bytes, write_versioned
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.learning import learn
from keras_transformer.text.renumbering import renumbered_model
from keras_transformer.text.vocabulary import Vocabulary

Side: TypeAlias = Literal["source", "target"]

_FORMAT_VERSION = 1
_DESCRIPTION = "tokenizer.json"


class Tokenizer:
    """SentencePiece subwords, applied by tensorflow-text. Get one from `train` or `load`.

    Id 0 is padding. The model's source is `ids + [end_id]`, its target `[start_id] + ids`, and its
    labels `ids + [end_id]`; `encode` adds none of these.
    """

    def __init__(self, source: Vocabulary, target: Vocabulary | None = None) -> None:
        self.source = source
        self.target = source if target is None else target

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        vocab_size: int,
        *,
        model_type: Literal["bpe", "unigram"] = "bpe",
        max_texts: int = 1_000_000,
    ) -> Self:
        """Learns one vocabulary from the sentences of both languages.

        Characters without a piece are spelt in bytes, so nothing is unknown. A small corpus gives
        fewer than `vocab_size` pieces. Of a large one, a sample of `max_texts` is used.
        """
        if isinstance(texts, str | bytes):
            raise TypeError("`texts` must hold sentences. Received a single string.")
        return cls(Vocabulary.from_sentencepiece(learn(texts, vocab_size, model_type, max_texts)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a folder written by `save`, or any SentencePiece model file."""
        path = Path(path)
        if not path.exists():
            raise InputError(f"There is no tokenizer at {path}.")
        description = (
            None if path.is_file() else read_versioned(path / _DESCRIPTION, _FORMAT_VERSION)
        )
        try:
            if description is None:
                return cls(Vocabulary.from_sentencepiece(path.read_bytes()))
            names = ["joint"] if "joint" in description else ["source", "target"]
            return cls(
                *(Vocabulary((path / f"{n}.model").read_bytes(), **description[n]) for n in names)
            )
        except (InputError, KeyError, TypeError, FileNotFoundError) as error:
            raise InputError(f"Cannot read the tokenizer at {path}: {error}") from error

    @classmethod
    def from_keras_nlp(cls, tokenizer: Any) -> Self:
        """Takes the vocabulary of a `keras_nlp.tokenizers.SentencePieceTokenizer`.

        Ids stay the same if its padding is id 0. Otherwise padding is put first and the ids before
        it move up by one; `to_keras_nlp` then gives a tokenizer with the new ids.
        """
        model = getattr(tokenizer, "proto", None)
        if not isinstance(model, bytes):
            raise TypeError(
                "Expected a keras-nlp SentencePieceTokenizer that has its vocabulary. "
                f"Received a {type(tokenizer).__name__} with no `proto`."
            )
        return cls(Vocabulary.from_sentencepiece(model))

    def to_keras_nlp(self, *, side: Side = "source", **options: Any) -> Any:
        """A `keras_nlp.tokenizers.SentencePieceTokenizer` with the same ids, and its `options`.

        It does not clean text as `encode` does, so the two agree on text in NFC whose only white
        space is the space.
        """
        import keras_nlp  # Slow to load, and only this needs it.

        model = renumbered_model(self._side(side))
        return keras_nlp.tokenizers.SentencePieceTokenizer(model, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a folder that holds the SentencePiece model and the numbering of its pieces."""
        path = Path(path)
        path.mkdir(parents=True, exist_ok=True)
        for name, vocabulary in self._vocabularies().items():
            write_bytes(path / f"{name}.model", vocabulary.model)
        description = {name: v.describe() for name, v in self._vocabularies().items()}
        write_versioned(path / _DESCRIPTION, _FORMAT_VERSION, description)

    @property
    def vocab_size(self) -> int:
        return len(self.source)

    @property
    def target_vocab_size(self) -> int:
        """Differs from `vocab_size` only where the two sides have vocabularies of their own."""
        return len(self.target)

    @property
    def start_id(self) -> int:
        return self.target.start_id

    @property
    def end_id(self) -> int:
        return self.target.end_id

    def encode(self, text: Any, *, side: Side = "source") -> Any:
        """A string as a list of ids, strings as lists of ids, or a string tensor as ragged ids."""
        vocabulary = self._side(side)
        if tf.is_tensor(text):
            return (
                vocabulary.encode(text[None])[0]
                if text.shape.rank == 0
                else vocabulary.encode(text)
            )
        if isinstance(text, str | bytes):
            return self.encode([text], side=side)[0]
        return vocabulary.encode(as_strings(list(text))).to_list()

    def decode(self, ids: Any, *, side: Side = "target") -> Any:
        """Undoes `encode`, in the same three forms. Padding and special ids write nothing."""
        vocabulary = self._side(side)
        if tf.is_tensor(ids):
            return vocabulary.decode(ids)
        ids = list(ids)
        if not ids or np.ndim(ids[0]) == 0:
            return self.decode([ids], side=side)[0]
        values = np.concatenate(ids).astype(np.int64)
        if (strays := values[(values < 0) | (values >= len(vocabulary))]).size:
            raise ValueError(f"Ids run from 0 to {len(vocabulary) - 1}. Received {strays[0]}.")
        rows = tf.RaggedTensor.from_row_lengths(values, [len(row) for row in ids])
        return [text.decode() for text in vocabulary.decode(rows).numpy()]

    def fingerprint(self) -> str:
        """A digest that tells this tokenizer from any other."""
        digest = hashlib.sha256(
            json.dumps([v.pieces for v in self._vocabularies().values()]).encode()
        )
        for vocabulary in self._vocabularies().values():
            digest.update(vocabulary.model)
        return digest.hexdigest()

    def _side(self, side: Side) -> Vocabulary:
        check_choice(("source", "target"), side=side)
        return self.source if side == "source" else self.target

    def _vocabularies(self) -> dict[str, Vocabulary]:
        if self.source is self.target:
            return {"joint": self.source}
        return {"source": self.source, "target": self.target}
