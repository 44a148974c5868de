"""The first step: from rows of text to segments, with all that must survive translation marked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import tensorflow as tf

from keras_transformer.decoding import seldom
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
    verbatim,
    without_controls,
    without_soft_hyphens,
)
from keras_transformer.text.lines import unwrapped
from keras_transformer.text.sentences import layout_after, split_sentences
from keras_transformer.text.tables import ByRow, any_in, indices_of, split_at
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
    as_written: For a model that reads white space too, each whole text. Otherwise it is blank.
    """

    spans: Spans
    rows: tf.Tensor
    language_tags: tf.Tensor
    layout: tf.Tensor
    blocks: ByRow
    in_capitals: tf.Tensor
    has_terms_left: tf.Tensor
    as_written: tf.Tensor


class Request(NamedTuple):
    """A row for each text.

    Attributes:
        glossary: Its own terms, as lines of source, tab, target.
        is_split: One for all. Without it, only a block of markup ends a segment.
        is_english: Whether its terms match their English plurals.
        shares_terms: Whether the glossary of all rows is in its languages.
    """

    text: tf.Tensor
    glossary: tf.Tensor
    is_markup: tf.Tensor
    is_split: tf.Tensor
    is_english: tf.Tensor
    shares_terms: tf.Tensor


class Options(Protocol):
    """What finding needs of a translator's settings."""

    @property
    def placeholders(self) -> bool: ...
    @property
    def placeholder_patterns(self) -> Sequence[str]: ...
    @property
    def abbreviations(self) -> Sequence[str]: ...
    @property
    def is_another_task(self) -> bool: ...


class Finder:
    def __init__(
        self,
        tokenizer: Tokenizer,
        settings: Options,
        glossary: Mapping[str, str],
        is_english: bool = True,
    ) -> None:
        """`glossary` is for all rows. Its terms match their plurals if it `is_english`."""
        self._tokenizer, self._settings = tokenizer, settings
        self._glossary = Terms.for_every_row(glossary, is_english) if glossary else None
        self._capitals = None if settings.is_another_task else Capitals(tokenizer.source)
        self._placeholders = traced_once(self._split_placeholders)
        self._unknown = traced_once(self._split_unknown)

    def segments(self, request: Request) -> tuple[Segments, tf.Tensor]:
        """Also tells the rows whose glossary has a line that is not used."""
        text, language_tags = self._tokenizer.source.remove_tags(request.text)
        text = tf.where(language_tags > 0, tf.strings.regex_replace(text, "^ +", ""), text)
        spans = Spans.of(without_controls(text, keep_escape=True))
        spans = spans.changed_in(request.is_markup, lambda s: markup.split_markup(s).compact())
        # Entities come after placeholders, since a URL may hold some.
        spans = self._placeholders(spans).changed_in(request.is_markup, _split_entities)
        spans, rows, layout, blocks = self._split_sentences(spans, request)

        spans, in_capitals = _as_words(spans), tf.zeros_like(rows, tf.bool)
        if self._capitals:
            in_capitals = self._capitals.fill(spans, tf.size(rows))
        spans, has_terms_left, has_bad_glossary = self._with_terms(spans, rows, request)
        if self._capitals:
            spans = self._capitals.in_ordinary_case(spans, in_capitals)
        language_tags = tf.gather(language_tags, rows)
        columns = (rows, language_tags, layout, blocks, in_capitals, has_terms_left)
        as_written = self._as_written(request, spans, rows)
        return Segments(self._unknown(spans), *columns, as_written), has_bad_glossary

    def copied_in(self, text: tf.Tensor) -> Spans:
        """The spans of a translation's beginning."""
        spans = self._placeholders(Spans.of(without_controls(text, keep_escape=True)))
        return self._unknown(binding.as_fields(spans, Kind.BLOCK))

    def _as_written(self, request: Request, spans: Spans, rows: tf.Tensor) -> tf.Tensor:
        reads_all = self._tokenizer.source.byte_level and self._settings.is_another_task
        if not reads_all or self._settings.placeholders:
            return tf.zeros_like(rows, tf.string)
        whole = tf.where(~request.is_split & ~request.is_markup, verbatim(request.text), "")
        has_terms = any_in(spans.are(Kind.TERM), spans.owner, tf.size(rows))
        return tf.where(has_terms, "", tf.gather(whole, rows))

    def _split_placeholders(self, spans: Spans) -> Spans:
        if self._settings.placeholders:
            spans = placeholders.split_placeholders(spans, self._settings.placeholder_patterns)
        return spans.compact()

    def _split_unknown(self, spans: Spans) -> Spans:
        if self._settings.placeholders:
            source, target = self._tokenizer.source, self._tokenizer.target
            pattern = placeholders.pattern_of_the_unknown(source, target)
            spans = spans.split(pattern, placeholders.kind_of_the_unknown)
        return binding.bound(spans)

    def _split_sentences(
        self, spans: Spans, request: Request
    ) -> tuple[Spans, tf.Tensor, tf.Tensor, ByRow]:
        """Spans are hidden behind marks meanwhile, so that no stop within one ends a sentence."""
        is_whole = ~request.is_split & ~request.is_markup
        spans = spans.changed_in(is_whole, _without_blocks)
        marks = tf.where(spans.are(Kind.TEXT), spans.text, tf.gather(_MARKS, spans.kind))
        marked = without_soft_hyphens(clean(spans.joined(marks, tf.size(is_whole))))
        as_markup = tf.strings.regex_replace(marked, _SPACES_OF_MARKUP, " ")
        marked = tf.where(
            is_whole, marked, tf.where(request.is_markup, as_markup, unwrapped(marked))
        )
        marked = tf.strings.regex_replace(marked, r"^[\t\p{Zs}]+$", "")

        def by_block() -> tuple[tf.Tensor, tf.Tensor]:
            return split_at(tf.strings.regex_replace(marked, markup.PARAGRAPH, "\\0\x01"), "\x01")[
                :2
            ]

        sentences, rows = tf.cond(
            request.is_split,
            lambda: split_sentences(marked, self._settings.abbreviations),
            by_block,
        )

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
        layout = tf.where(tf.gather(is_whole, rows), "", layout_after(sentences))
        return Spans(texts, kinds, owners), rows, layout, ByRow(blocks.text, blocks.owner)

    def _with_terms(
        self, spans: Spans, rows: tf.Tensor, request: Request
    ) -> tuple[Spans, tf.Tensor, tf.Tensor]:
        def found() -> tuple[Spans, tf.Tensor, tf.Tensor]:
            terms, is_bad = Terms.for_each_row(request.glossary, request.is_english)
            new, has_left = with_terms(spans, rows, terms, self._glossary, request.shares_terms)
            known = self._tokenizer.source.characters & self._tokenizer.target.characters
            return with_endings_as_text(new, set_of(known)), has_left, is_bad

        if self._glossary:
            return found()
        has_any = request.glossary != ""
        return seldom(
            tf.reduce_any(has_any), found, lambda: (spans, tf.zeros_like(rows, tf.bool), has_any)
        )


def _split_entities(spans: Spans) -> Spans:
    return markup.with_scripts_attached(markup.split_entities(spans).compact())


def _without_blocks(spans: Spans) -> Spans:
    spaced = tf.strings.regex_replace(spans.text, markup.PARAGRAPH, " ")
    spans = spans._replace(text=tf.where(spans.are(Kind.TEXT), spaced, spans.text))
    return binding.as_fields(spans, Kind.BLOCK)


def _as_words(spans: Spans) -> Spans:
    """The text as a model reads it."""
    words = plain_spaces(without_soft_hyphens(clean(spans.text)))
    words = tf.strings.regex_replace(words, f"[ \t{LINE_BREAKS}]+", " ")
    return spans._replace(text=tf.where(spans.are(Kind.TEXT), words, spans.text))
