"""Raw text to raw text in TensorFlow ops: what `Translator` runs and what an export holds.

Serving fails a whole batch of requests on one error, so nothing here asserts on content.
"""

import functools
import itertools
from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from keras_transformer.engine import emptied, row_lengths, traced_once
from keras_transformer.protection import Finder, Segments, rejoined, stand_ins
from keras_transformer.text.cleaning import admitted, plain_spaces
from keras_transformer.text.tables import any_in
from keras_transformer.translator import requests
from keras_transformer.translator.confidence import Evidence
from keras_transformer.translator.searching import Search
from keras_transformer.translator.signatures import (
    Mode,
    Outputs,
    of_one_size,
    status_of,
    traced,
    without_confidence,
)
from keras_transformer.translator.tasks import NO_SCORE
from keras_transformer.translator.translating import Steps


class _Rows(NamedTuple):
    translation: tf.Tensor
    score: tf.Tensor
    confidence: tf.Tensor
    status: tf.Tensor


class TranslationGraph:
    """Attributes:
    translations: A `tf.function` for each `Mode`.
    functions: Those by name, with `nbest`, `complete` and `score`. All give the confidence.
    signatures: One for each name in `SIGNATURE_INPUTS`.
    """

    def __init__(self, search: Search, glossary: Mapping[str, str] | None = None) -> None:
        self.search, self._settings = search, search.settings
        self._has_glossary = bool(glossary)
        self._finder = Finder(
            search.tokenizer, search.settings, glossary or {}, search.profile.codes[0]
        )
        self._steps = Steps(search)
        self._whole_rows = traced_once(self._translate_segments)
        self._several = traced_once(self._steps.n_best)
        self._segments, self._resolved = (
            traced_once(self._finder.segments),
            traced_once(stand_ins.resolved),
        )
        self._rejoined = traced_once(rejoined)
        self._admit_pair = traced_once(self._admit_both)
        modes = itertools.starmap(Mode, itertools.product((False, True), repeat=3))
        self.translations = {
            mode: traced(functools.partial(self._translate, mode), mode.signature) for mode in modes
        }
        others = {
            m.__name__: traced(m, m.__name__) for m in (self.nbest, self.complete, self.score)
        }
        self.functions = {mode.name: f for mode, f in self.translations.items()} | others
        # Of two modes with the same signature, the one that splits comes later and stays.
        served = {mode.signature: f for mode, f in self.translations.items()} | others
        self.signatures = {name: without_confidence(f, name) for name, f in served.items()}
        self.signatures["translate"] = traced(self.translate, "translate")

    def translate(self, *inputs: tf.Tensor) -> Outputs:
        """Each row in its own format. One that asks for what the model lacks is refused."""
        text, source_lang, target_lang, glossary, format = of_one_size(*inputs)
        is_served = requests.is_served(source_lang, target_lang, self.search.profile.languages)
        is_text, is_markup = requests.formats(format)
        faults = {"bad_language": ~is_served, "bad_format": ~(is_text | is_markup)}
        text, faults["too_long"] = admitted(text, self._settings.max_characters)
        refused = tf.reduce_any(list(faults.values()), 0)
        terms, faults["bad_glossary"] = self._finder.own_terms(glossary)

        # Each row is there twice, in its format and blank in the other, so one search serves both.
        count, split = tf.size(text), self._settings.split_sentences
        as_text, as_markup = (
            self._segments(tf.where(wanted & ~refused, text, ""), split, markup, terms)
            for wanted, markup in ((is_text, False), (is_markup, True))
        )
        segments = requests.one_after_the_other(as_text, as_markup, count)
        rows = self._whole_rows(segments, segments.rows >= count, True, 2 * count)
        own = tf.range(count) + tf.where(is_markup, count, 0)
        return _outputs(_Rows(*(tf.gather(column, own) for column in rows)), refused, faults)

    def nbest(self, text: tf.Tensor) -> Outputs:
        n_best = self._settings.n_best or self._settings.beam_size
        return self._n_best(text, tf.fill(tf.shape(text), ""), n_best)

    def complete(self, text: tf.Tensor, prefix: tf.Tensor) -> Outputs:
        found = self._n_best(text, prefix, 1)
        return {
            "translation": found["translations"][:, 0],
            "score": found["scores"][:, 0],
            "confidence": found["confidence"][:, 0],
            "status": found["status"],
        }

    def score(self, text: tf.Tensor, translation: tf.Tensor) -> Outputs:
        """Each side is one segment that cannot be cut, so a long one is refused."""
        search = self.search
        text, translation, refused = self._admit_pair(text, translation)
        source = search.tokenizer.source.encode(plain_spaces(text))
        target = search.tokenizer.target.encode_words(translation)  # A language tag is only text.
        refused |= row_lengths(source) > search.max_source_tokens
        refused |= row_lengths(target) > search.max_target_tokens
        scores = search.scores(emptied(source, refused), emptied(target, refused))
        evidence = Evidence.of(scores, row_lengths(target) + 1, self._settings.length_penalty)
        return {
            "score": _finite(scores, refused),
            "confidence": tf.where(refused, 0.0, evidence.confidence),
            "status": status_of(too_long=refused),
        }

    def _translate(self, mode: Mode, text: tf.Tensor, glossary: tf.Tensor | None = None) -> Outputs:
        terms, faults = None, {}
        if glossary is not None:
            text, glossary = of_one_size(text, glossary)
            terms, faults["bad_glossary"] = self._finder.own_terms(glossary)
        text, refused = admitted(text, self._settings.max_characters)
        split = mode.split and self._settings.split_sentences
        segments = self._segments(text, split, mode.markup, terms)
        is_markup = tf.fill(tf.shape(segments.rows), mode.markup)
        has_terms = self._has_glossary or mode.markup or terms is not None
        rows = self._whole_rows(segments, is_markup, has_terms, tf.size(text))
        return _outputs(rows, refused, {"too_long": refused, **faults})

    def _translate_segments(
        self, segments: Segments, is_markup: tf.Tensor, has_terms: bool, count: tf.Tensor
    ) -> _Rows:
        found, rows = self._steps.best(segments, has_terms, is_markup), segments.rows
        evidence = found.evidence.summed(rows, count)
        return _Rows(
            self._rejoined(found.texts, segments, found.originals, count),
            tf.math.unsorted_segment_sum(found.scores, rows, count),
            evidence.confidence,
            status_of(
                unmet=any_in(found.unmet, rows, count),
                unfinished=any_in(found.unfinished, rows, count),
                doubtful=evidence.is_doubtful,
            ),
        )

    def _n_best(self, text: tf.Tensor, prefix: tf.Tensor, n_best: int) -> Outputs:
        text, prefix, refused = self._admit_pair(text, prefix)
        segments, prefixes = (
            self._segments(text, False, False, None),
            self._finder.copied_in(prefix),
        )
        found, too_long = self._several(segments, prefixes, tf.constant(n_best), self._has_glossary)
        refused |= too_long
        scores = _finite(tf.reshape(found.scores, (-1, n_best)), refused[:, None])
        texts = self._resolved(tf.reshape(found.texts, (-1, n_best)), found.originals)
        confidence = tf.reshape(found.evidence.confidence, (-1, n_best))
        return {
            "translations": tf.where(scores > NO_SCORE, texts, ""),
            "scores": scores,
            "confidence": tf.where(scores > NO_SCORE, confidence, 0.0),
            "status": status_of(
                too_long=refused,
                unmet=found.unmet,
                unfinished=found.unfinished,
                doubtful=found.evidence.of_the_best().is_doubtful,
            ),
        }

    def _admit_both(self, source: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, ...]:
        (source, long_source), (target, long_target) = (
            admitted(text, self._settings.max_characters) for text in of_one_size(source, target)
        )
        refused = long_source | long_target
        return tf.where(refused, "", source), tf.where(refused, "", target), refused


def _outputs(rows: _Rows, refused: tf.Tensor, faults: dict[str, tf.Tensor]) -> Outputs:
    """The `faults` of a request come before those of its translation."""
    return rows._replace(
        score=_finite(rows.score, refused),
        confidence=tf.where(refused, 0.0, rows.confidence),
        status=status_of(rows.status, **faults),
    )._asdict()


def _finite(scores: tf.Tensor, refused: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.math.is_finite(scores) & ~refused, scores, NO_SCORE)
