"""What the export of a bare `Transformer` serves: `generate`, between the user's own functions.

One error would fail every row of a call, so nothing here asserts on content.
"""

from collections.abc import Callable
from typing import Any, Literal

import tensorflow as tf
from pydantic import Field

from keras_transformer.common.settings import Settings
from keras_transformer.decoding import TokenRules, arguments
from keras_transformer.engine import Batching, Generator
from keras_transformer.export.user_functions import traced_postprocess, traced_preprocess
from keras_transformer.model import Transformer
from keras_transformer.text.cleaning import admitted, valid_utf8
from keras_transformer.translator import NO_SCORE

_MOST = 10**8  # The graph counts in int32.


class BareSettings(Settings):
    """All but these three are arguments of `Transformer.generate`, with one value for all rows.

    Attributes:
        max_tokens: A source of more ids is refused.
        max_characters: A longer text is refused.
        tokens_per_batch: About how many source tokens are worked on at once; it bounds memory.
    """

    start_id: int
    end_id: int
    max_length: int | None = Field(default=None, ge=1, le=_MOST)
    min_length: int = Field(default=0, ge=0, le=_MOST)
    first_ids: int | None = None
    beam_size: int = 4
    length_penalty: float = 0.6
    banned_ids: tuple[int, ...] = ()
    stopping: Literal["exact", "early"] = "early"
    no_repeat_ngram_size: int = 0
    repetition_penalty: float = 1.0
    max_tokens: int = Field(default=256, ge=1, le=_MOST)
    max_characters: int = Field(default=10_000, ge=1, le=_MOST)
    tokens_per_batch: int = Field(default=2048, ge=1, le=_MOST)

    @property
    def opening(self) -> list[int]:
        """What the decoder is fed before the output."""
        return [self.start_id] if self.first_ids is None else [self.start_id, self.first_ids]

    @property
    def rules(self) -> TokenRules:
        return TokenRules(start_id=self.start_id, end_id=self.end_id, banned_ids=self.banned_ids)

    def search_arguments(self) -> dict[str, Any]:
        """As `beam_search` takes them."""
        limits = {"max_length", "max_tokens", "max_characters", "tokens_per_batch"}
        alike = self.model_dump(exclude={"start_id", "end_id", "banned_ids", *limits})
        return {"rules": self.rules, "max_lengths": self.max_length, **alike}


class BareGraph:
    """`signature` goes from `source` or `text` to `score` and `ids` or `translation`."""

    def __init__(
        self,
        model: Transformer,
        settings: BareSettings,
        preprocess: Callable[..., Any] | None = None,
        postprocess: Callable[..., Any] | None = None,
        quantize: Literal["int8"] | None = None,
    ) -> None:
        self.architecture, self.settings = model.architecture, settings
        self._generator = Generator(
            model,
            settings.rules,
            beam_size=settings.beam_size,
            length_penalty=settings.length_penalty,
            stopping=settings.stopping,
            no_repeat_ngram_size=settings.no_repeat_ngram_size,
            repetition_penalty=settings.repetition_penalty,
            batching=Batching(settings.tokens_per_batch),
            is_fixed=True,
            quantize=quantize,
        )
        positions = self.architecture.most_positions
        self.max_tokens = min(settings.max_tokens, positions)
        # Fixed, since the server cannot join the parts of a request whose widths differ.
        by_default = max(self.max_tokens + arguments.EXTRA_LENGTH, settings.min_length)
        self.width = min(settings.max_length or by_default, positions - len(settings.opening))
        self.preprocess: Any = None
        self.postprocess: Any = None
        self.input = tf.TensorSpec([None, None], tf.int32, "source")
        if preprocess is not None:
            self.preprocess = traced_preprocess(preprocess)
            self.input = tf.TensorSpec([None], tf.string, "text")
        if postprocess is not None:
            vocab_size = self.architecture.output_size
            self.postprocess = traced_postprocess(postprocess, vocab_size, self.width)
        self.signature = tf.function(self._serve, autograph=False).get_concrete_function(self.input)

    def admit(self, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The source's ids with the rows that are refused made empty, and which those are."""
        source, refused = rows, False
        if self.preprocess:
            text, refused = admitted(rows, self.settings.max_characters)
            source = self.preprocess(text)
        known = (source >= 0) & (source < self.architecture.vocab_size)
        refused |= ~tf.reduce_all(known, axis=1) | (arguments.extents(source) > self.max_tokens)
        return tf.where(refused[:, None], 0, tf.cast(source, tf.int32)), refused

    def search(self, source: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each row's best ids, and their score."""
        settings = self.settings
        found = self._generator(
            source,
            settings.max_length,
            min_length=settings.min_length,
            first_ids=settings.first_ids,
        )
        return found.ids[:, 0], found.scores[:, 0]

    def _serve(self, rows: tf.Tensor) -> dict[str, tf.Tensor]:
        source, refused = self.admit(rows)
        return answers(*self.search(source), refused, self.width, self.postprocess)


def answers(
    ids: tf.Tensor, scores: tf.Tensor, refused: tf.Tensor, width: int, postprocess: Any
) -> dict[str, tf.Tensor]:
    """A signature's outputs, from each row's best ids and their score."""
    ids = tf.ensure_shape(tf.pad(ids, [[0, 0], [0, width - tf.shape(ids)[1]]]), (None, width))
    scores = tf.where(tf.math.is_finite(scores) & ~refused, scores, NO_SCORE)
    if postprocess is None:
        return {"ids": ids, "score": scores}
    translations = valid_utf8(postprocess(ids))
    return {"translation": tf.where(ids[:, 0] != 0, translations, ""), "score": scores}
