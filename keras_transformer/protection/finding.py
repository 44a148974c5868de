"""The first step: from rows of text to segments, with all that must survive translation marked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import tensorflow as tf

from keras_transformer.engine import traced_once
from keras_transformer.protection import binding, markup, placeholders
from keras_transformer.protection.capitals import Capitals
from keras_transformer.protection.spans import Kind, Spans, split_on
from keras_transformer.protection.terms import Terms, with_endings_as_text, with_terms
from keras_transformer.text.characters import set_of
from keras_transformer.text.cleaning import (
    LINE_BREAKS,
    clean,
    plain_spaces,
    without_controls,
    without_soft_hyphens,
)
from keras_transformer.text.lines import unwrapped
from keras_transformer.text.sentences import layout_after, split_sentences
from keras_transformer.text.tables import ByRow, indices_of, split_at
from keras_transformer.text.tokenizer import Tokenizer

# What the sentence splitter sees in place of each kind: a word, a picture, or nothing.
_WORD, _PICTURE, _INVISIBLE = "\ua66e", "\ufffc", "\u2063"
_MARKS = ["", _INVISIBLE, _WORD, _WORD, _PICTURE, *[_INVISIBLE] * 3, markup.PARAGRAPH]
_A_MARK = f"[{_WORD}{_PICTURE}{_INVISIBLE}]"
_SPACES_OF_MARKUP = f"[ \t{LINE_BREAKS.replace(markup.PARAGRAPH, '')}]+"


class Segments(NamedTuple):
    """Attributes:
    spans: Whose owners are the segments.
    rows: The row of each segment.
    language_tags: The id of each one's language tag, or 0.
    layout: The line breaks, tabs and spaces that follow each.
    blocks: What each `PARAGRAPH` among those stands for, in order.
    in_capitals: Whether each was all in capitals. Its spans are in ordinary case.
    has_terms_left: Whether each has terms that were past a limit, and stay as they were.
    """

    spans: Spans
    rows: tf.Tensor
    language_tags: tf.Tensor
    layout: tf.Tensor
    blocks: ByRow
    in_capitals: tf.Tensor
    has_terms_left: tf.Tensor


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
        self,
        tokenizer: Tokenizer,
        settings: Options,
        glossary: Mapping[str, str],
        source_lang: str | None = None,
    ) -> None:
        """Terms match their English plurals, unless `source_lang` is another language."""
        is_english = (source_lang or "en").lower().startswith("en")
        self.own_terms = traced_once(lambda lines: Terms.for_each_row(lines, is_english))
        self._tokenizer, self._settings = tokenizer, settings
        self._glossary = Terms.for_every_row(glossary, is_english) if glossary else None
        self._capitals = Capitals(tokenizer.source)
        self._placeholders = traced_once(self._split_placeholders)
        self._markup = traced_once(self._split_markup)
        self._sentences = traced_once(self._split_sentences)
        self._words = traced_once(self._as_words)
        self._terms = traced_once(self._with_terms)
        self._in_ordinary_case = traced_once(self._capitals.in_ordinary_case)
        self._unknown = traced_once(self._split_unknown)

    def segments(
        self, text: tf.Tensor, split: bool, is_markup: bool, terms: Terms | None
    ) -> Segments:
        """Without `split`, only a block of markup ends a segment."""
        text, language_tags = self._tokenizer.source.remove_tags(text)
        text = tf.where(language_tags > 0, tf.strings.regex_replace(text, "^ +", ""), text)
        spans, count = Spans.of(without_controls(text, keep_escape=True)), tf.size(text)
        spans = self._markup(spans) if is_markup else self._placeholders(spans)
        if split or is_markup:
            spans, rows, layout, blocks = self._sentences(spans, count, split, is_markup)
        else:
            spans = binding.as_fields(spans, Kind.BLOCK)
            rows, layout = tf.range(count), tf.fill([count], "")
            blocks = ByRow(layout[:0], rows[:0])

        spans, in_capitals = self._words(spans, tf.size(rows))
        has_terms_left = tf.zeros_like(in_capitals)
        if terms or self._glossary:
            spans, has_terms_left = self._terms(spans, rows, terms)
        spans = self._unknown(self._in_ordinary_case(spans, in_capitals))
        language_tags = tf.gather(language_tags, rows)
        return Segments(spans, rows, language_tags, layout, blocks, in_capitals, has_terms_left)

    def copied_in(self, text: tf.Tensor) -> Spans:
        """The spans of a translation's beginning."""
        spans = self._placeholders(Spans.of(without_controls(text, keep_escape=True)))
        return self._unknown(binding.as_fields(spans, Kind.BLOCK))

    def _split_placeholders(self, spans: Spans) -> Spans:
        if self._settings.placeholders:
            spans = placeholders.split_placeholders(spans, self._settings.placeholder_patterns)
        return spans.compact()

    def _split_markup(self, rows: Spans) -> Spans:
        """Entities come after placeholders, since a URL may hold some."""
        spans = markup.split_entities(self._placeholders(markup.split_markup(rows).compact()))
        return markup.with_scripts_attached(spans.compact())

    def _split_unknown(self, spans: Spans) -> Spans:
        if self._settings.placeholders:
            source, target = self._tokenizer.source, self._tokenizer.target
            pattern = placeholders.pattern_of_the_unknown(source, target)
            spans = spans.split(pattern, placeholders.kind_of_the_unknown)
        return binding.bound(spans)

    def _split_sentences(
        self, spans: Spans, count: tf.Tensor, split: bool, is_markup: bool
    ) -> tuple[Spans, tf.Tensor, tf.Tensor, ByRow]:
        """Spans are hidden behind marks meanwhile, so that no stop within one ends a sentence."""
        marks = tf.where(spans.are(Kind.TEXT), spans.text, tf.gather(_MARKS, spans.kind))
        marked = without_soft_hyphens(clean(spans.joined(marks, count)))
        if is_markup:
            marked = tf.strings.regex_replace(marked, _SPACES_OF_MARKUP, " ")
        else:
            marked = unwrapped(marked)
        marked = tf.strings.regex_replace(marked, r"^[\t\p{Zs}]+$", "")
        if split:
            sentences, rows = split_sentences(marked, self._settings.abbreviations)
        else:
            marked = tf.strings.regex_replace(marked, markup.PARAGRAPH, "\\0\x01")
            sentences, rows, _ = split_at(marked, "\x01")

        # A mark that was in the text all along stays what it was.
        spans = spans.split(
            f"{_A_MARK}|{markup.PARAGRAPH}",
            lambda finds: tf.where(finds == markup.PARAGRAPH, Kind.BLOCK, Kind.LOOKALIKE),
        )
        blocks = spans.at(indices_of(spans.are(Kind.BLOCK)))
        hidden = spans.at(indices_of(~spans.are(Kind.TEXT, Kind.BLOCK)))
        pieces, owners, is_mark = split_on(sentences, _A_MARK)
        marks = tf.gather(rows, owners), is_mark
        texts = ByRow(hidden.text, hidden.owner).fill(pieces, *marks)
        kinds = tf.where(hidden.are(Kind.LOOKALIKE), Kind.TEXT, hidden.kind)
        kinds = ByRow(kinds, hidden.owner).fill(Kind.TEXT, *marks)
        layout = layout_after(sentences)
        return Spans(texts, kinds, owners), rows, layout, ByRow(blocks.text, blocks.owner)

    def _as_words(self, spans: Spans, count: tf.Tensor) -> tuple[Spans, tf.Tensor]:
        """The text as a model reads it, and which segments are all in capitals."""
        words = plain_spaces(without_soft_hyphens(clean(spans.text)))
        words = tf.strings.regex_replace(words, f"[ \t{LINE_BREAKS}]+", " ")
        spans = spans._replace(text=tf.where(spans.are(Kind.TEXT), words, spans.text))
        return spans, self._capitals.fill(spans, count)

    def _with_terms(
        self, spans: Spans, rows: tf.Tensor, terms: Terms | None
    ) -> tuple[Spans, tf.Tensor]:
        spans, has_terms_left = with_terms(spans, rows, terms, self._glossary)
        known = self._tokenizer.source.characters & self._tokenizer.target.characters
        return with_endings_as_text(spans, set_of(known)), has_terms_left
