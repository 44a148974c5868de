"""Raw text to raw text in TensorFlow ops: what `Translator` runs and what an export holds.

Serving fails a whole batch of requests on one error, so nothing here asserts on content.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.decoding import Hypotheses, TokenRules, beam_search, score_labels
from keras_transformer.inference.pieces import cut_to_limit, map_in_batches, padded, row_lengths
from keras_transformer.inference.settings import TranslationSettings
from keras_transformer.model import Transformer
from keras_transformer.text.cleaning import clean, has_letters, one_line, plain_spaces, valid_utf8
from keras_transformer.text.sentences import join_sentences, line_breaks, split_sentences
from keras_transformer.text.tokenizer import Tokenizer

Outputs = dict[str, tf.Tensor]

NO_SCORE = -1e9  # Of a refused row or an empty n-best place. JSON has no infinity.

_WIDE_BEAM = 8  # Past this, batches shrink as the beam grows, so that memory stays bounded.
_UNEQUAL = "Both inputs must have the same number of rows."

SIGNATURE_INPUTS = {
    "serving_default": ("text",),
    "segments": ("text",),
    "nbest": ("text",),
    "complete": ("text", "prefix"),
    "score": ("text", "translation"),
}


class TranslationGraph:
    """Each name in `SIGNATURE_INPUTS` is a method, and `signatures` holds it as a `tf.function`."""

    def __init__(
        self, model: Transformer, tokenizer: Tokenizer, settings: TranslationSettings
    ) -> None:
        self.model, self.tokenizer, self.settings = model, tokenizer, settings
        target = tokenizer.target
        self.rules = TokenRules(
            start_id=target.start_id,
            end_id=target.end_id,
            # A model may have more ids than its tokenizer, which found the corpus too small.
            banned_ids=[
                *target.unwritable_ids,
                *range(len(target), model.target_embedding.vocab_size),
            ],
            blank_ids=target.blank_ids,
            suffix_ids=target.suffix_ids,
        )
        self.source_prefix = tokenizer.source.encode_prefix(settings.source_prefix)
        # One position is taken by the start or the end token.
        positions = model.target_embedding.position_encoding.max_length or 2**30
        self.max_source_tokens = min(settings.max_tokens, positions - 1 - len(self.source_prefix))
        if self.max_source_tokens < 2:
            raise InputError(
                f"`source_prefix` leaves no room in the model's {positions} positions."
            )
        self.max_target_tokens = min(self.max_source_tokens + settings.extra_length, positions - 1)

        ids = tf.RaggedTensorSpec([None, None], tf.int32)
        strings = tf.TensorSpec([None], tf.string)
        # Traced once, and shared by the signatures.
        self._encode_pair = _function(self._admit_pair, [strings, strings])
        self._search = _function(self._search_all, [ids, ids, tf.TensorSpec([], tf.int32)])
        self.signatures = {
            name: _function(
                getattr(self, name), [tf.TensorSpec([None], tf.string, i) for i in inputs]
            )
            for name, inputs in SIGNATURE_INPUTS.items()
        }

    def serving_default(self, text: tf.Tensor) -> Outputs:
        if not self.settings.split_sentences:
            return self.segments(text)
        text, refused = self._admit(text)
        text, tags = self.tokenizer.source.remove_tags(text)
        pieces = split_sentences(clean(text), self.settings.abbreviations)
        tags = tf.gather(tags, pieces.value_rowids())
        translations, scores, unfinished = self._translate(pieces.values, tags)
        return {
            "translation": join_sentences(
                pieces.with_values(translations + line_breaks(pieces.values))
            ),
            "score": _finite(tf.reduce_sum(pieces.with_values(scores), axis=1), refused),
            "status": _status(tf.reduce_any(pieces.with_values(unfinished), axis=1), refused),
        }

    def segments(self, text: tf.Tensor) -> Outputs:
        text, refused = self._admit(text)
        translations, scores, unfinished = self._translate(*self.tokenizer.source.remove_tags(text))
        return {
            "translation": translations,
            "score": _finite(scores, refused),
            "status": _status(unfinished, refused),
        }

    def nbest(self, text: tf.Tensor) -> Outputs:
        source, prefix, copies, refused = self._encode_start(text, tf.fill(tf.shape(text), ""))
        n_best = self.settings.n_best or self.settings.beam_size
        translations, scores, unfinished = self._search(source, prefix, n_best)
        return {
            "translations": tf.concat(
                [translations[:, :1] + copies[:, None], translations[:, 1:n_best]], axis=1
            ),
            "scores": _finite(scores[:, :n_best], refused[:, None]),
            "status": _status(tf.reduce_any(unfinished[:, :n_best], axis=1), refused),
        }

    def complete(self, text: tf.Tensor, prefix: tf.Tensor) -> Outputs:
        source, prefix_ids, copies, refused = self._encode_start(text, prefix)
        translations, scores, unfinished = self._search(source, prefix_ids, 1)
        # With a blank source there is no search, and nothing to add to the prefix.
        searched = row_lengths(source) > 0
        return {
            "translation": tf.where(
                searched, translations[:, 0], self.tokenizer.target.decode(prefix_ids) + copies
            ),
            "score": _finite(scores[:, 0], refused),
            "status": _status(unfinished[:, 0], refused),
        }

    def score(self, text: tf.Tensor, translation: tf.Tensor) -> Outputs:
        source, target, refused = self._encode_pair(text, translation)

        def score_rows(rows: tf.Tensor) -> tf.Tensor:
            labels = padded(target, rows, end_id=self.rules.end_id)
            shifted = tf.pad(labels[:, :-1], [[0, 0], [1, 0]], constant_values=self.rules.start_id)
            inputs = {"source": self._source(source, rows), "target": shifted}
            return score_labels(
                self.model(inputs, training=False), labels, self.settings.length_penalty
            )

        lengths = tf.maximum(row_lengths(source), row_lengths(target))
        zeros = tf.zeros_like(lengths, tf.float32)
        scores = self._in_batches(score_rows, lengths, zeros)
        return {
            "score": _finite(scores, refused),
            "status": _status(tf.zeros_like(refused), refused),
        }

    def _admit(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The text with rows over the cap made blank, and which those are."""
        cap = self.settings.max_characters
        text = valid_utf8(tf.strings.substr(text, 0, 4 * cap + 1))  # 4 bytes a character at most.
        refused = tf.strings.length(text, "UTF8_CHAR") > cap
        return tf.where(refused, "", text), refused

    def _admit_pair(
        self, source: tf.Tensor, target: tf.Tensor
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor, tf.Tensor]:
        """Both sides as ids. Each is one segment that cannot be cut, so a long one is refused."""
        # This is shape, not content: the batcher turns such a request away before it joins others.
        same_size = tf.equal(tf.size(source), tf.size(target))
        with tf.control_dependencies([tf.raw_ops.Assert(condition=same_size, data=[_UNEQUAL])]):
            (source, long_source), (target, long_target) = self._admit(source), self._admit(target)
        source = self.tokenizer.source.encode(plain_spaces(source))
        target = self.tokenizer.target.encode_words(target)  # Here a language tag is only text.
        refused = long_source | long_target
        refused |= row_lengths(source) > self.max_source_tokens
        refused |= row_lengths(target) > self.max_target_tokens
        return _emptied(source, refused), _emptied(target, refused), refused

    def _encode_start(
        self, text: tf.Tensor, prefix: tf.Tensor
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor, tf.Tensor, tf.Tensor]:
        """As `_admit_pair`, with the copies that take a search's place where no prefix is given."""
        source, prefix_ids, refused = self._encode_pair(text, prefix)
        words, _ = self.tokenizer.source.remove_tags(tf.where(refused, "", text))
        copied = self._is_copied(words) & tf.equal(row_lengths(prefix_ids), 0)
        return _emptied(source, copied), prefix_ids, one_line(tf.where(copied, words, "")), refused

    def _is_copied(self, segments: tf.Tensor) -> tf.Tensor:
        return ~has_letters(segments) & self.settings.copy_without_letters

    def _translate(
        self, segments: tf.Tensor, tags: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each segment's translation, its score, and whether it is unfinished."""
        vocabulary = self.tokenizer.source
        limit = self.max_source_tokens - bool(vocabulary.tag_ids)
        copied = self._is_copied(segments)
        ids = vocabulary.encode_words(plain_spaces(tf.where(copied, "", segments)))
        parts, splits = cut_to_limit(ids, limit, vocabulary)
        parts = vocabulary.add_tags(
            parts, tf.gather(tags, tf.ragged.row_splits_to_segment_ids(splits))
        )
        no_prefix = _emptied(parts, tf.ones_like(parts.row_lengths(), tf.bool))
        translations, scores, unfinished = (
            tf.RaggedTensor.from_row_splits(result[:, 0], splits, validate=False)
            for result in self._search(parts, no_prefix, 1)
        )
        texts = tf.where(copied, one_line(segments), join_sentences(translations))
        return texts, tf.reduce_sum(scores, 1), tf.reduce_any(unfinished, 1)

    def _search_all(
        self, source: tf.RaggedTensor, prefix: tf.RaggedTensor, n_best: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Texts, scores and unfinished flags, each (rows, beam size), filled up to `n_best`."""
        beam_size = self.settings.beam_size
        lengths = row_lengths(source)
        max_lengths = tf.maximum(lengths + self.settings.extra_length, row_lengths(prefix))
        max_lengths = tf.minimum(max_lengths, self.max_target_tokens)

        def search_rows(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
            limits = tf.gather(max_lengths, rows)
            found = self._decode(self._source(source, rows), limits, padded(prefix, rows), n_best)
            rest = [[0, 0], [0, beam_size - n_best]]
            ids = tf.pad(found.ids, [*rest, [0, 0]])
            unfinished = tf.math.count_nonzero(ids, axis=2, dtype=tf.int32) >= limits[:, None]
            return self.tokenizer.target.decode(ids), tf.pad(found.scores, rest), unfinished

        shape = (tf.size(lengths), beam_size)
        blank_scores = tf.broadcast_to([0.0] + [NO_SCORE] * (beam_size - 1), shape)
        blank = (tf.fill(shape, ""), blank_scores, tf.fill(shape, False))
        # A long prefix makes a row as costly as a long source does.
        costs = tf.where(lengths > 0, tf.maximum(lengths, row_lengths(prefix)), 0)
        return self._in_batches(search_rows, costs, blank, -(-beam_size // _WIDE_BEAM))

    def _in_batches(
        self, function: Callable[..., Any], lengths: tf.Tensor, defaults: Any, weight: int = 1
    ) -> Any:
        tokens, parallel = self.settings.tokens_per_batch // weight, self.settings.parallel_batches
        return map_in_batches(function, lengths, tokens, defaults, parallel)

    def _decode(
        self, source: tf.Tensor, max_lengths: tf.Tensor, prefix: tf.Tensor, n_best: tf.Tensor
    ) -> Hypotheses:
        return beam_search(
            self.model.decode_step,
            *self.model.start_decoding(source),
            rules=self.rules,
            max_lengths=max_lengths,
            beam_size=self.settings.beam_size,
            length_penalty=self.settings.length_penalty,
            n_best=n_best,
            prefix=prefix,
            stopping=self.settings.stopping,
        )

    def _source(self, ids: tf.RaggedTensor, rows: tf.Tensor) -> tf.Tensor:
        prefix = tf.tile(tf.constant([self.source_prefix], tf.int32), [tf.size(rows), 1])
        return tf.concat([prefix, padded(ids, rows, end_id=self.tokenizer.source.end_id)], axis=1)


def _function(method: Callable[..., Any], inputs: list[Any]) -> Any:
    return tf.function(method, input_signature=inputs, autograph=False)


def _emptied(ids: tf.RaggedTensor, rows: tf.Tensor) -> tf.RaggedTensor:
    values = tf.boolean_mask(ids.values, ~tf.gather(rows, ids.value_rowids()))
    lengths = tf.where(rows, tf.zeros((), tf.int64), ids.row_lengths())
    return tf.RaggedTensor.from_row_lengths(values, lengths, validate=False)


def _finite(scores: tf.Tensor, refused: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.math.is_finite(scores) & ~refused, scores, NO_SCORE)


def _status(unfinished: tf.Tensor, refused: tf.Tensor) -> tf.Tensor:
    return tf.where(refused, "too_long", tf.where(unfinished, "unfinished", "ok"))
