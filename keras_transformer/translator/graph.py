"""Raw text to raw text in TensorFlow ops: what `Translator` runs and what an export holds.

Serving fails a whole batch of requests on one error, so nothing here asserts on content.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.engine import emptied, row_lengths, traced_once
from keras_transformer.protection import Finder, rejoined, stand_ins
from keras_transformer.text.cleaning import admitted, plain_spaces
from keras_transformer.text.tables import any_in
from keras_transformer.translator.searching import NO_SCORE, Search
from keras_transformer.translator.translating import Steps

Outputs = dict[str, tf.Tensor]

_UNEQUAL = "Both inputs must have the same number of rows."

SIGNATURE_INPUTS = {
    "serving_default": ("text",),
    "segments": ("text",),
    "nbest": ("text",),
    "complete": ("text", "prefix"),
    "score": ("text", "translation"),
    "glossary": ("text", "glossary"),
    "markup": ("text",),
    "markup_glossary": ("text", "glossary"),
}


class Mode(NamedTuple):
    """How rows are translated: by sentence or whole, as markup, and with terms of their own."""

    split: bool
    markup: bool
    glossary: bool

    @property
    def name(self) -> str:
        """Of its function in an export."""
        return "_".join(["translation", *itertools.compress(self._fields, self)])

    @property
    def signature(self) -> str:
        """The one that takes its inputs. With markup or a glossary, that one splits."""
        plain = "serving_default" if self.split else "segments"
        return "_".join(["markup"] * self.markup + ["glossary"] * self.glossary) or plain


class TranslationGraph:
    """Attributes:
    translations: A `tf.function` for each `Mode`.
    signatures: One for each name in `SIGNATURE_INPUTS`.
    """

    def __init__(self, search: Search, glossary: Mapping[str, str] | None = None) -> None:
        self.search, self._settings = search, search.settings
        self._has_glossary = bool(glossary)
        self._finder = Finder(search.tokenizer, search.settings, glossary or {})
        steps = Steps(search)
        self._best, self._several = traced_once(steps.best), traced_once(steps.n_best)
        self._segments, self._resolved = (
            traced_once(self._finder.segments),
            traced_once(stand_ins.resolved),
        )
        self._rejoined = traced_once(rejoined)
        self._admit_pair = traced_once(self._admit_both)
        modes = itertools.starmap(Mode, itertools.product((False, True), repeat=3))
        self.translations = {
            mode: _traced(functools.partial(self._translate, mode), mode.signature)
            for mode in modes
        }
        # Of two modes with the same signature, the one that splits comes later and stays.
        self.signatures = {mode.signature: traced for mode, traced in self.translations.items()}
        for method in (self.nbest, self.complete, self.score):
            self.signatures[method.__name__] = _traced(method, method.__name__)

    def nbest(self, text: tf.Tensor) -> Outputs:
        n_best = self._settings.n_best or self._settings.beam_size
        texts, scores, status = self._n_best(text, tf.fill(tf.shape(text), ""), n_best)
        return {"translations": texts, "scores": scores, "status": status}

    def complete(self, text: tf.Tensor, prefix: tf.Tensor) -> Outputs:
        texts, scores, status = self._n_best(text, prefix, 1)
        return {"translation": texts[:, 0], "score": scores[:, 0], "status": status}

    def score(self, text: tf.Tensor, translation: tf.Tensor) -> Outputs:
        """Each side is one segment that cannot be cut, so a long one is refused."""
        search = self.search
        text, translation, refused = self._admit_pair(text, translation)
        source = search.tokenizer.source.encode(plain_spaces(text))
        target = search.tokenizer.target.encode_words(translation)  # A language tag is only text.
        refused |= row_lengths(source) > search.max_source_tokens
        refused |= row_lengths(target) > search.max_target_tokens
        scores = search.scores(emptied(source, refused), emptied(target, refused))
        return {"score": _finite(scores, refused), "status": _status(too_long=refused)}

    def _translate(self, mode: Mode, text: tf.Tensor, glossary: tf.Tensor | None = None) -> Outputs:
        terms, faults = None, {}
        if glossary is not None:
            text, glossary = _of_one_size(text, glossary)
            terms, faults["bad_glossary"] = self._finder.own_terms(glossary)
        text, refused = admitted(text, self._settings.max_characters)
        split, is_markup = mode.split and self._settings.split_sentences, mode.markup
        segments = self._segments(text, split, is_markup, terms)
        has_terms = self._has_glossary or is_markup or terms is not None
        found = self._best(segments, has_terms, is_markup)

        rows, count = segments.rows, tf.size(text)
        return {
            "translation": self._rejoined(found.texts, segments, found.originals, count),
            "score": _finite(tf.math.unsorted_segment_sum(found.scores, rows, count), refused),
            "status": _status(
                too_long=refused,
                **faults,
                unmet=any_in(found.unmet, rows, count),
                unfinished=any_in(found.unfinished, rows, count),
            ),
        }

    def _n_best(self, text: tf.Tensor, prefix: tf.Tensor, n_best: int) -> tuple[tf.Tensor, ...]:
        text, prefix, refused = self._admit_pair(text, prefix)
        segments, prefixes = (
            self._segments(text, False, False, None),
            self._finder.copied_in(prefix),
        )
        found, too_long = self._several(segments, prefixes, tf.constant(n_best), self._has_glossary)
        refused |= too_long
        scores = _finite(tf.reshape(found.scores, (-1, n_best)), refused[:, None])
        texts = self._resolved(tf.reshape(found.texts, (-1, n_best)), found.originals)
        status = _status(too_long=refused, unmet=found.unmet, unfinished=found.unfinished)
        return tf.where(scores > NO_SCORE, texts, ""), scores, status

    def _admit_both(self, source: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, ...]:
        (source, long_source), (target, long_target) = (
            admitted(text, self._settings.max_characters) for text in _of_one_size(source, target)
        )
        refused = long_source | long_target
        return tf.where(refused, "", source), tf.where(refused, "", target), refused


@traced_once
def _of_one_size(first: tf.Tensor, second: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """This is shape, not content: the batcher turns such a request away before it joins others."""
    same_size = tf.equal(tf.size(first), tf.size(second))
    with tf.control_dependencies([tf.raw_ops.Assert(condition=same_size, data=[_UNEQUAL])]):
        return tf.identity(first), tf.identity(second)


def _traced(method: Callable[..., Outputs], signature: str) -> Any:
    inputs = [tf.TensorSpec([None], tf.string, input) for input in SIGNATURE_INPUTS[signature]]
    return tf.function(method, input_signature=inputs, autograph=False)


def _finite(scores: tf.Tensor, refused: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.math.is_finite(scores) & ~refused, scores, NO_SCORE)


def _status(**faults: tf.Tensor) -> tf.Tensor:
    """The name of each row's first fault."""
    status = tf.constant("ok")
    for name, has_it in reversed(faults.items()):
        status = tf.where(has_it, name, status)
    return status
