"""From segments to their translations: stand in, search, put back."""

import functools
from typing import NamedTuple

import tensorflow as tf

from keras_transformer.decoding import seldom
from keras_transformer.engine import emptied, row_lengths, traced_once
from keras_transformer.protection import (
    Kind,
    Segments,
    Spans,
    StandIns,
    Tags,
    binding,
    can_be_written,
    capitals,
    escaped,
    lacks_a_term,
    stand_ins,
    with_tags,
    within_limits,
)
from keras_transformer.text.cutting import cut_to_limit
from keras_transformer.text.sentences import join_sentences
from keras_transformer.text.tables import ByRow, any_in, groups_of, indices_of, places_in
from keras_transformer.translator.attempts import MOST_RETRIED, Attempts
from keras_transformer.translator.confidence import Evidence
from keras_transformer.translator.searching import Search

# A search costs about the same however short its segment is, so their number is bounded too.
FREE_SEGMENTS, BYTES_FOR_A_SEGMENT = 128, 8


class Results(NamedTuple):
    """Each has a row for each segment, but `originals`, which `texts` refer to."""

    texts: tf.Tensor
    scores: tf.Tensor
    unfinished: tf.Tensor
    unmet: tf.Tensor
    too_long: tf.Tensor
    originals: ByRow
    evidence: Evidence


class _Parts(NamedTuple):
    """Segments, cut to what the model can take."""

    ids: tf.RaggedTensor
    segments: tf.Tensor
    of_spans: tf.Tensor
    places: tf.Tensor  # How many tokens of its part come before each span.


class Steps:
    """The steps that both ways of translating take are traced once."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._source, self._target = search.tokenizer.source, search.tokenizer.target
        self._translations = traced_once(Attempts(search).translations)
        self._stand_in = traced_once(stand_ins.stand_in)
        self._put_back = traced_once(stand_ins.put_back)
        self._sorted_terms = traced_once(self._with_unwritable_terms_copied)
        self._within_limits = traced_once(within_limits)
        self._unmet = traced_once(_lack_terms)

    def best(
        self, segments: Segments, directions: tf.Tensor, is_markup: tf.Tensor, sizes: tf.Tensor
    ) -> Results:
        """One translation of each segment. The other arguments are by the row, `sizes` in bytes."""
        count, is_markup = tf.size(segments.rows), tf.gather(is_markup, segments.rows)
        spans = self._sorted_terms(segments.spans, is_markup)
        standing = self._stand_in(
            spans, segments.rows, tf.fill([count], self._search.settings.copy_without_letters)
        )
        standing = standing._replace(text=self._to_read(standing, segments))
        parts = self._cut(spans, standing, segments.language_tags)
        rows = tf.gather(segments.rows, parts.segments)
        too_long = tf.gather(self._are_too_long(parts, rows, sizes), rows)
        parts = parts._replace(ids=emptied(parts.ids, too_long))
        no_prefix = emptied(parts.ids, tf.ones_like(too_long))
        demanded = _demanded(spans._replace(owner=parts.of_spans), standing)
        enforced, is_unordered = self._within_limits(demanded, rows, sizes)
        directions, one = tf.gather(directions, rows), tf.constant(1)
        found, evidence = self._translations(
            parts.ids, directions, no_prefix, enforced, one, rows, tf.constant(MOST_RETRIED)
        )
        texts, scores, unfinished, _ = (result[:, 0] for result in found)

        unmet = self._unmet(texts, demanded) | is_unordered
        texts, unplaced = self._with_tags(texts, spans, standing, parts, directions)
        texts = join_sentences(texts, parts.segments, count)
        texts, lacking = self._put_back(texts[:, None], spans, standing)
        texts = capitals.with_capitals(texts[:, 0], segments.in_capitals)
        has_quotes = any_in(spans.are(Kind.TERM) & (spans.text == '"'), spans.owner, count)
        texts = tf.where(is_markup, escaped(texts, has_quotes), texts)
        return Results(
            texts,
            tf.math.unsorted_segment_sum(scores, parts.segments, count),
            any_in(unfinished, parts.segments, count),
            any_in(unmet | unplaced, parts.segments, count)
            | lacking[:, 0]
            | segments.has_terms_left,
            any_in(too_long, parts.segments, count),
            ByRow(spans.text, tf.gather(segments.rows, spans.owner)),
            evidence.of_the_best().summed(parts.segments, count),
        )

    def n_best(
        self, segments: Segments, directions: tf.Tensor, prefixes: Spans, n_best: tf.Tensor
    ) -> Results:
        """Results (segments, `n_best`) that start with the prefixes. Each row is one segment."""
        search, count = self._search, tf.size(segments.rows)
        spans = binding.as_fields(capitals.without_passages(segments.spans), *Kind.PLACED)
        prefixes = binding.as_fields(prefixes, *Kind.PLACED)
        spans = self._sorted_terms(spans, tf.fill([count], False))
        has_prefix = any_in(tf.strings.strip(prefixes.text) != "", prefixes.owner, count)
        standing = self._stand_in(
            spans, segments.rows, ~has_prefix & search.settings.copy_without_letters
        )
        words, *_ = self._source.encode_with_offsets(self._to_read(standing, segments))
        source = self._source.add_tags(words, segments.language_tags)
        prefix = self._target.encode_words(stand_ins.in_prefixes(prefixes, spans, standing))
        refused = row_lengths(source) > search.max_source_tokens
        refused |= row_lengths(prefix) > search.max_target_tokens
        source, prefix = emptied(source, refused), emptied(prefix, refused)

        demanded = _demanded(spans, standing)
        enforced, is_unordered = self._within_limits(
            demanded, segments.rows, tf.zeros([count], tf.int32)
        )
        found, evidence = self._translations(
            source, directions, prefix, enforced, n_best, segments.rows, tf.constant(0)
        )
        texts, scores, unfinished, _ = (result[:, :n_best] for result in found)
        # With a blank source there is no search, and nothing to add to the prefix.
        texts = tf.where(
            row_lengths(source)[:, None] > 0,
            texts,
            search.writing.texts(prefix.to_tensor()[:, None], directions),
        )
        unmet = self._unmet(texts[:, 0], demanded) | is_unordered
        texts, lacking = self._put_back(texts, spans, standing)
        # A prefix with small letters sets the case.
        is_small = prefixes.are(Kind.TEXT) & prefixes.match(r"(?s).*\p{Ll}.*")
        in_capitals = segments.in_capitals & ~any_in(is_small, prefixes.owner, count)
        return Results(
            tf.where(in_capitals[:, None], tf.strings.upper(texts, "utf-8"), texts),
            scores,
            tf.reduce_any(unfinished, 1),
            unmet | lacking[:, 0] | segments.has_terms_left,
            refused,
            ByRow(spans.text, spans.owner),
            Evidence(*(column[:, :n_best] for column in evidence)),
        )

    def _to_read(self, standing: StandIns, segments: Segments) -> tf.Tensor:
        if not self._source.byte_level:
            return standing.text
        is_kept = (segments.as_written != "") & (standing.text != "")
        return tf.where(is_kept, segments.as_written, standing.text)

    def _are_too_long(self, parts: _Parts, rows: tf.Tensor, sizes: tf.Tensor) -> tf.Tensor:
        """Which rows are. The answers to the parts of another task's text make no whole."""
        is_read = tf.cast(row_lengths(parts.ids) > 0, tf.int32)
        counts = tf.math.unsorted_segment_sum(is_read, rows, tf.size(sizes))
        are_crowded = counts > FREE_SEGMENTS + sizes // BYTES_FOR_A_SEGMENT
        if not self._search.settings.is_another_task:
            return are_crowded
        return are_crowded | any_in(places_in(parts.segments) > 0, rows, tf.size(sizes))

    def _with_tags(
        self,
        texts: tf.Tensor,
        spans: Spans,
        standing: StandIns,
        parts: _Parts,
        directions: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        placed = indices_of(standing.is_read & spans.are(*Kind.PLACED))

        def with_them() -> tuple[tf.Tensor, tf.Tensor]:
            references = binding.with_bare_ends_hinted(spans, standing.references)
            columns = (references, spans.kind, parts.of_spans, parts.places)
            tags = Tags(*(tf.gather(column, placed) for column in columns))
            map_alignments = functools.partial(self._search.map_alignments, parts.ids, directions)
            tagged, unplaced = with_tags(texts, tags, self._target, map_alignments)
            return binding.clear_of_punctuation(tagged), unplaced

        return seldom(
            tf.size(placed) > 0, with_them, lambda: (texts, tf.zeros_like(texts, tf.bool))
        )

    def _with_unwritable_terms_copied(self, spans: Spans, is_markup: tf.Tensor) -> Spans:
        def sorted_out() -> Spans:
            terms = tf.where(spans.are(Kind.TERM), spans.text, "")
            is_copied = ~can_be_written(terms, *{self._source: 0, self._target: 0})
            is_escaped = is_copied & tf.gather(is_markup, spans.owner)
            text = tf.where(is_escaped, escaped(terms, True), spans.text)
            return Spans(text, tf.where(is_copied, Kind.PLACEHOLDER, spans.kind), spans.owner)

        return seldom(tf.reduce_any(spans.are(Kind.TERM)), sorted_out, lambda: spans)

    def _cut(self, spans: Spans, standing: StandIns, language_tags: tf.Tensor) -> _Parts:
        ids, _, ends = self._source.encode_with_offsets(standing.text)
        limit = self._search.max_source_tokens - bool(self._source.tag_ids)
        parts, splits = cut_to_limit(ids, limit, self._source)
        segments = groups_of(splits)

        owners = tf.cast(spans.owner, tf.int64)
        token = tf.searchsorted(
            tf.cast(groups_of(ids.row_splits), tf.int64) * 2**32 + tf.cast(ends, tf.int64),
            owners * 2**32 + tf.cast(standing.starts, tf.int64),
            side="right",
            out_type=tf.int64,
        )
        part = tf.searchsorted(parts.row_splits, token, side="right", out_type=tf.int64) - 1
        part = tf.minimum(part, tf.gather(splits, owners + 1) - 1)
        language_tags = tf.gather(language_tags, segments)
        place = tf.cast(token - tf.gather(parts.row_splits, part), tf.int32)
        place += tf.cast(tf.gather(language_tags, part) > 0, tf.int32)
        return _Parts(
            self._source.add_tags(parts, language_tags), segments, tf.cast(part, tf.int32), place
        )


def _lack_terms(texts: tf.Tensor, demanded: Spans) -> tf.Tensor:
    terms = demanded.at(indices_of(demanded.are(Kind.TERM)))
    return seldom(
        tf.size(terms.text) > 0,
        lambda: lacks_a_term(texts, terms),
        lambda: tf.zeros_like(texts, tf.bool),
    )


def _demanded(spans: Spans, standing: StandIns) -> Spans:
    is_demanded = spans.are(Kind.TERM, *Kind.COPIED) & (standing.shown != "")
    return spans._replace(text=standing.shown).at(indices_of(is_demanded))
