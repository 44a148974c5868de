"""The first step: from rows of text to segments, with all that must survive translation marked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import tensorflow as tf

from keras_transformer.engine import traced_once
from keras_transformer.protection import markup, placeholders
from keras_transformer.protection.spans import Kind, Spans, split_on
from keras_transformer.protection.terms import Terms, with_terms
from keras_transformer.text.cleaning import LINE_BREAKS, clean, plain_spaces, without_controls
from keras_transformer.text.sentences import line_breaks, split_sentences
from keras_transformer.text.tables import ByRow, indices_of
from keras_transformer.text.tokenizer import Tokenizer

# What the sentence splitter sees in place of each kind: a word, a picture, or nothing.
_WORD, _PICTURE, _INVISIBLE = "\ua66e", "\ufffc", "\u2063"
_MARKS = ["", _INVISIBLE, _WORD, _WORD, _PICTURE, *[_INVISIBLE] * 3, markup.PARAGRAPH]
_A_MARK = f"[{_WORD}{_PICTURE}{_INVISIBLE}]"


class Segments(NamedTuple):
    """Attributes:
    spans: Whose owners are the segments.
    rows: The row of each segment.
    language_tags: The id of each one's language tag, or 0.
    breaks: The line breaks that follow each.
    blocks: The markup that each `PARAGRAPH` among those stands for, in order.
    """

    spans: Spans
    rows: tf.Tensor
    language_tags: tf.Tensor
    breaks: tf.Tensor
    blocks: ByRow


class Options(Protocol):
    """What finding needs of a translator's settings."""

    @property
    def placeholders(self) -> bool: ...
    @property
    def placeholder_patterns(self) -> Sequence[str]: ...
    @property
    def abbreviations(self) -> Sequence[str]: ...


class Finder:
    def __init__(
        self, tokenizer: Tokenizer, settings: Options, glossary: Mapping[str, str]
    ) -> None:
        self._tokenizer, self._settings = tokenizer, settings
        self._glossary = Terms.for_every_row(glossary) if glossary else None
        self._placeholders = traced_once(self._split_placeholders)
        self._markup = traced_once(self._split_markup)
        self._sentences = traced_once(self._split_sentences)
        self._terms = traced_once(self._with_terms)
        self._unknown = traced_once(self._split_unknown)

    def segments(
        self, text: tf.Tensor, split: bool, is_markup: bool, terms: Terms | None
    ) -> Segments:
        """Without `split`, only a block of markup ends a segment."""
        text, language_tags = self._tokenizer.source.remove_tags(text)
        spans, count = Spans.of(without_controls(text)), tf.size(text)
        spans = self._markup(spans) if is_markup else self._placeholders(spans)
        blocks = spans.at(indices_of(spans.are(Kind.BLOCK)))
        if split or is_markup:
            spans, rows, breaks = self._sentences(spans, count, split)
        else:
            rows, breaks = tf.range(count), tf.fill([count], "")

        words = tf.strings.regex_replace(
            plain_spaces(clean(spans.text)), f"[ \t{LINE_BREAKS}]+", " "
        )
        spans = spans._replace(text=tf.where(spans.are(Kind.TEXT), words, spans.text))
        if terms or self._glossary:
            spans = self._terms(spans, rows, terms)
        spans = self._unknown(spans)
        language_tags = tf.gather(language_tags, rows)
        return Segments(spans, rows, language_tags, breaks, ByRow(blocks.text, blocks.owner))

    def copied_in(self, text: tf.Tensor) -> Spans:
        """The spans of a translation's beginning."""
        return self._unknown(self._placeholders(Spans.of(without_controls(text))))

    def _split_placeholders(self, spans: Spans) -> Spans:
        if not self._settings.placeholders:
            return spans
        pattern = placeholders.pattern_of_placeholders(self._settings.placeholder_patterns)
        return spans.split(pattern, placeholders.kind_of_placeholder)

    def _split_markup(self, rows: Spans) -> Spans:
        """Entities come last, since a URL may hold some."""
        spans = markup.split_markup(rows).split(markup.PARAGRAPH, lambda _: tf.constant(Kind.BLOCK))
        return markup.split_entities(self._placeholders(spans))

    def _split_unknown(self, spans: Spans) -> Spans:
        if not self._settings.placeholders:
            return spans
        pattern = placeholders.pattern_of_the_unknown(
            self._tokenizer.source, self._tokenizer.target
        )
        return spans.split(pattern, placeholders.kind_of_the_unknown)

    def _split_sentences(
        self, spans: Spans, count: tf.Tensor, split: bool
    ) -> tuple[Spans, tf.Tensor, tf.Tensor]:
        """Spans are hidden behind marks meanwhile, so that no stop within one ends a sentence."""
        marks = tf.where(spans.are(Kind.TEXT), spans.text, tf.gather(_MARKS, spans.kind))
        marked = clean(spans.joined(marks, count))
        if split:
            sentences = split_sentences(marked, self._settings.abbreviations)
        else:
            marked = tf.strings.regex_replace(marked, f"[{LINE_BREAKS[:-1]}]", " ")
            marked = tf.strings.regex_replace(marked, markup.PARAGRAPH, "\\0\x01")
            sentences = tf.strings.split(marked, "\x01")

        # A mark that was in the text all along stays text.
        own_marks = spans.split(_A_MARK, lambda _: tf.constant(-1))
        hidden = own_marks.at(indices_of(~own_marks.are(Kind.TEXT, Kind.BLOCK)))
        pieces, owners, is_mark = split_on(sentences.values, _A_MARK)
        rows = tf.cast(sentences.value_rowids(), tf.int32)
        marks = tf.gather(rows, owners), is_mark
        texts = ByRow(hidden.text, hidden.owner).fill(pieces, *marks)
        kinds = ByRow(tf.maximum(hidden.kind, Kind.TEXT), hidden.owner).fill(Kind.TEXT, *marks)
        return Spans(texts, kinds, owners), rows, line_breaks(sentences.values)

    def _with_terms(self, spans: Spans, rows: tf.Tensor, terms: Terms | None) -> Spans:
        return with_terms(spans, rows, terms, self._glossary)
