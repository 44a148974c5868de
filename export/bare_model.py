"""What the export of a bare `Transformer` serves: `generate`, between the user's own functions.

Serving fails a whole batch of requests on one error, so nothing here asserts on content.
"""

from collections.abc import Callable
from typing import Any, Literal

import tensorflow as tf
from pydantic import Field

from keras_transformer.common.settings import Settings
from keras_transformer.decoding import arguments
from keras_transformer.engine import map_in_batches
from keras_transformer.export.user_functions import (
    resources_of,
    traced_postprocess,
    traced_preprocess,
)
from keras_transformer.model import Transformer
from keras_transformer.text.cleaning import valid_utf8
from keras_transformer.translator import NO_SCORE

_MOST = 10**8  # The graph counts in int32.


class BareSettings(Settings):
    """The first seven are arguments of `Transformer.generate`.

    Attributes:
        max_tokens: A source of more ids is refused.
        max_characters: A longer text is refused.
        tokens_per_batch: About how many source tokens are worked on at once; it bounds memory.
    """

    start_id: int
    end_id: int
    max_length: int | None = Field(default=None, ge=1, le=_MOST)
    beam_size: int = 4
    length_penalty: float = 0.6
    banned_ids: tuple[int, ...] = ()
    stopping: Literal["exact", "early"] = "exact"
    max_tokens: int = Field(default=256, ge=1, le=_MOST)
    max_characters: int = Field(default=10_000, ge=1, le=_MOST)
    tokens_per_batch: int = Field(default=2048, ge=1, le=_MOST)

    def of_the_search(self) -> dict[str, Any]:
        return self.model_dump(exclude={"max_tokens", "max_characters", "tokens_per_batch"})


class BareGraph:
    """`signature` goes from `source` or `text` to `score` and `ids` or `translation`."""

    def __init__(
        self,
        model: Transformer,
        settings: BareSettings,
        preprocess: Callable[..., Any] | None = None,
        postprocess: Callable[..., Any] | None = None,
    ) -> None:
        self.model, self.settings = model, settings
        positions = model.target_embedding.position_encoding.max_length or 2 * _MOST
        self.max_tokens = min(settings.max_tokens, positions)
        # Fixed, since the server cannot join the parts of a request whose widths differ.
        self.width = min(
            settings.max_length or self.max_tokens + arguments.EXTRA_LENGTH, positions - 1
        )
        self.preprocess: Any = None
        self.postprocess: Any = None
        self.resources: list[Any] = []
        self.input = tf.TensorSpec([None, None], tf.int32, "source")
        if preprocess is not None:
            self.preprocess = traced_preprocess(preprocess)
            self.resources += resources_of(self.preprocess)
            self.input = tf.TensorSpec([None], tf.string, "text")
        if postprocess is not None:
            vocab_size = model.target_embedding.vocab_size
            self.postprocess = traced_postprocess(postprocess, vocab_size, self.width)
            self.resources += resources_of(self.postprocess)
        self.signature = tf.function(self._serve, autograph=False).get_concrete_function(self.input)

    def admit(self, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The source's ids with the rows that are refused made empty, and which those are."""
        source, refused = self._encode(rows) if self.preprocess else (rows, False)
        known = (source >= 0) & (source < self.model.source_embedding.vocab_size)
        refused |= ~tf.reduce_all(known, axis=1) | (arguments.extents(source) > self.max_tokens)
        return tf.where(refused[:, None], 0, tf.cast(source, tf.int32)), refused

    def _encode(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        cap = self.settings.max_characters
        text = valid_utf8(tf.strings.substr(text, 0, 4 * cap + 1))  # 4 bytes a character at most.
        refused = tf.strings.length(text, "UTF8_CHAR") > cap
        return self.preprocess(tf.where(refused, "", text)), refused

    def _serve(self, rows: tf.Tensor) -> dict[str, tf.Tensor]:
        source, refused = self.admit(rows)
        lengths = arguments.extents(source)

        def search(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            found = self.model.generate(tf.gather(source, rows), **self.settings.of_the_search())
            ids = found.ids[:, 0]
            return tf.pad(ids, [[0, 0], [0, self.width - tf.shape(ids)[1]]]), found.scores[:, 0]

        blank = tf.zeros((tf.size(lengths), self.width), tf.int32), tf.zeros([tf.size(lengths)])
        ids, scores = map_in_batches(search, lengths, self.settings.tokens_per_batch, blank)
        scores = tf.where(tf.math.is_finite(scores) & ~refused, scores, NO_SCORE)
        if self.postprocess is None:
            return {"ids": ids, "score": scores}
        translations = valid_utf8(self.postprocess(ids))
        return {"translation": tf.where(lengths > 0, translations, ""), "score": scores}
