"""The ids around each pair: those that a translator's settings put there when it searches."""

from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.text.tokenizer import Tokenizer

FRAME_SETTINGS = ("source_prefix", "source_suffix", "first_token")


class Frame(NamedTuple):
    """Attributes:
    prefix: What stands before the source.
    ending: What follows it: the end token, and the suffix.
    first: What stands between the start token and the target. The model learns to write it.
    """

    prefix: list[int]
    ending: list[int]
    first: list[int]

    @classmethod
    def of(
        cls,
        tokenizer: Tokenizer,
        source_prefix: str = "",
        source_suffix: str = "",
        first_token: str = "",
    ) -> Self:
        source, first = tokenizer.source, tokenizer.target.encode_prefix(first_token)
        if len(first) > 1:
            raise InputError(f"`first_token` must be one token. Received {first_token!r}.")
        ending = [source.end_id, *source.encode_prefix(source_suffix)]
        return cls(source.encode_prefix(source_prefix), ending, first)

    @property
    def key(self) -> str:
        """Tells a cache in this frame from one in another."""
        rest = f" {self.ending} {self.first}" if self.ending[1:] or self.first else ""
        return (f" {self.prefix}" if self.prefix else "") + rest

    def around(
        self, source: tf.RaggedTensor, target: tf.RaggedTensor
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Without the last id of the source and of the target, which a batch adds."""

        def in_each_row(ids: list[int]) -> np.ndarray:
            return np.tile(np.array(ids, np.int32), (source.shape[0], 1))

        return (
            tf.concat([in_each_row(self.prefix), source, in_each_row(self.ending[:-1])], axis=1),
            tf.concat([in_each_row(self.first), target], axis=1),
        )
