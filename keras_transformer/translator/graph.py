"""Raw text to raw text in TensorFlow ops: what `Translator` runs and what an export holds.

One error would fail every row of a call, so nothing here asserts on content.
"""

from collections.abc import Collection, Mapping
from typing import Any

import tensorflow as tf

from keras_transformer.engine import emptied, row_lengths, traced_once
from keras_transformer.protection import Finder, Request, rejoined, stand_ins
from keras_transformer.text.cleaning import admitted
from keras_transformer.text.tables import any_in
from keras_transformer.translator import requests
from keras_transformer.translator.confidence import Evidence
from keras_transformer.translator.searching import Search
from keras_transformer.translator.signatures import (
    FUNCTION_INPUTS,
    SIGNATURE_INPUTS,
    Outputs,
    function_behind,
    of_one_size,
    signature_of,
    status_of,
    traced,
)
from keras_transformer.translator.tasks import NO_SCORE
from keras_transformer.translator.translating import Steps

_Faults = dict[str, tf.Tensor]


class TranslationGraph:
    """Attributes:
    functions: A `tf.function` for each name in `FUNCTION_INPUTS`.
    signatures: One for each name in `SIGNATURE_INPUTS`, which only calls one of those.
    """

    def __init__(self, search: Search, glossary: Mapping[str, str] | None = None) -> None:
        self.search, self._settings, self._cues = search, search.settings, search.cues
        is_english = self._cues.source_codes[0] in ("en", None)
        self._finder = Finder(search.tokenizer, search.settings, glossary or {}, is_english)
        self._steps = Steps(search)
        self._segments = traced_once(self._finder.segments)
        self._several = traced_once(self._n_best)
        self._directions = traced_once(lambda *names: requests.directions(self._cues, *names))
        self._admitted = traced_once(lambda text: admitted(text, self._settings.max_characters))
        self.functions = {
            name: traced(getattr(self, name), inputs) for name, inputs in FUNCTION_INPUTS.items()
        }
        self.signatures = {name: signature_of(self.functions, name) for name in SIGNATURE_INPUTS}

    def concrete(self, names: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those signatures, traced, and the functions that they call."""
        signatures = {name: traced(self.signatures[name], SIGNATURE_INPUTS[name]) for name in names}
        functions = {name: self.functions[name] for name in map(function_behind, names)}
        return (
            {name: function.get_concrete_function() for name, function in signatures.items()},
            {name: function.get_concrete_function() for name, function in functions.items()},
        )

    def translation(self, split: tf.Tensor, **rows: tf.Tensor) -> Outputs:
        """Each row in its own languages and format, and with its own terms."""
        rows = of_one_size(rows)
        is_markup, is_unknown_format = requests.formats(rows["format"])
        [text], directions, faults = self._admit(rows, "text", bad_format=is_unknown_format)
        split &= self._settings.split_sentences
        request = self._request(text, directions, rows["glossary"], is_markup, split)
        segments, has_bad_glossary = self._segments(request)
        found = self._steps.best(segments, directions, is_markup, tf.strings.length(text))

        owners, count = segments.rows, tf.size(text)
        faults["too_long"] |= any_in(found.too_long, owners, count)
        refused, evidence = _any(faults), found.evidence.summed(owners, count)
        texts = rejoined(found.texts, segments, found.originals, count)
        return {
            "translation": tf.where(refused, "", texts),
            "score": _finite(tf.math.unsorted_segment_sum(found.scores, owners, count), refused),
            "confidence": tf.where(refused, 0.0, evidence.confidence),
            "status": status_of(
                **faults,
                bad_glossary=has_bad_glossary,
                unmet=any_in(found.unmet, owners, count),
                unfinished=any_in(found.unfinished, owners, count),
                doubtful=evidence.is_doubtful,
            ),
        }

    def nbest(self, **rows: tf.Tensor) -> Outputs:
        n_best = self._settings.n_best or self._settings.beam_size
        found = self._several(rows | {"prefix": tf.zeros_like(rows["text"])}, tf.constant(n_best))
        return {n: x if n == "status" else tf.reshape(x, (-1, n_best)) for n, x in found.items()}

    def complete(self, **rows: tf.Tensor) -> Outputs:
        found = self._several(rows, tf.constant(1))
        return {
            "translation": found["translations"][:, 0],
            "score": found["scores"][:, 0],
            "confidence": found["confidence"][:, 0],
            "status": found["status"],
        }

    def score(self, **rows: tf.Tensor) -> Outputs:
        """Each side is one segment that cannot be cut, so a long one is refused."""
        search, rows = self.search, of_one_size(rows)
        (text, translation), directions, faults = self._admit(rows, "text", "translation")
        source = search.tokenizer.source.encode_source(text)
        target = search.tokenizer.target.encode_words(translation)  # A language tag is only text.
        faults["too_long"] |= row_lengths(source) > search.max_source_tokens
        faults["too_long"] |= row_lengths(target) > search.max_target_tokens
        refused = _any(faults)
        scores = search.scores(emptied(source, refused), emptied(target, refused), directions)
        evidence = Evidence.of(scores, row_lengths(target) + 1, self._settings.length_penalty)
        return {
            "score": _finite(scores, refused),
            "confidence": tf.where(refused, 0.0, evidence.confidence),
            "status": status_of(**faults),
        }

    def _n_best(self, rows: dict[str, tf.Tensor], n_best: tf.Tensor) -> Outputs:
        (text, prefix), directions, faults = self._admit(of_one_size(rows), "text", "prefix")
        no_terms, no_markup = tf.zeros_like(text), tf.zeros_like(text, tf.bool)
        request = self._request(text, directions, no_terms, no_markup, tf.constant(False))
        segments, _ = self._segments(request)
        found = self._steps.n_best(segments, directions, self._finder.copied_in(prefix), n_best)

        faults["too_long"] |= found.too_long
        scores = _finite(found.scores, _any(faults)[:, None])
        texts = stand_ins.resolved(found.texts, found.originals)
        return {
            "translations": tf.where(scores > NO_SCORE, texts, ""),
            "scores": scores,
            "confidence": tf.where(scores > NO_SCORE, found.evidence.confidence, 0.0),
            "status": status_of(
                **faults,
                unmet=found.unmet,
                unfinished=found.unfinished,
                doubtful=found.evidence.of_the_best().is_doubtful,
            ),
        }

    def _admit(
        self, rows: dict[str, tf.Tensor], *names: str, **others: tf.Tensor
    ) -> tuple[list[tf.Tensor], tf.Tensor, _Faults]:
        """Those inputs, blank in a refused row; the directions; and the reasons for refusing."""
        directions, is_lacking = self._directions(rows["source_lang"], rows["target_lang"])
        texts, too_long = zip(*(self._admitted(rows[name]) for name in names), strict=True)
        faults = {"bad_language": is_lacking, **others, "too_long": tf.reduce_any(too_long, 0)}
        return [tf.where(_any(faults), "", text) for text in texts], directions, faults

    def _request(
        self,
        text: tf.Tensor,
        directions: tf.Tensor,
        glossary: tf.Tensor,
        is_markup: tf.Tensor,
        is_split: tf.Tensor,
    ) -> Request:
        is_english, is_own = self._cues.are_from_english(directions), self._cues.are_own(directions)
        return Request(text, glossary, is_markup, is_split, is_english, shares_terms=is_own)


def _any(faults: _Faults) -> tf.Tensor:
    return tf.reduce_any(list(faults.values()), 0)


def _finite(scores: tf.Tensor, refused: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.math.is_finite(scores) & ~refused, scores, NO_SCORE)
