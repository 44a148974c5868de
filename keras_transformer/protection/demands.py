"""The terms and stand-ins that a search must write."""

import tensorflow as tf

from keras_transformer.decoding import Phrases
from keras_transformer.protection.spans import Kind, Spans
from keras_transformer.text.tables import (
    any_in,
    earlier_equals,
    groups_of,
    indices_of,
    keyed,
    parts_of,
    places_in,
    sums_before,
)
from keras_transformer.text.vocabulary import Vocabulary

# Each demand takes steps of the search. Those past a limit are left to the model, and checked.
MOST_REPEATS = 8  # A term that a sentence has more often is demanded once.
FEW_DEMANDS = 8  # Every sentence may have so many.
MOST_DEMANDS = 56  # The sentences of a row that have more share these.
_OF_ANY_ROW, _BYTES_FOR_ANOTHER = 64, 64  # All the sentences of a row, by its length.
_MOST_SOUGHT = 64
_BYTES_OF_ONE = 16  # A long term counts as several.


def within_limits(demanded: Spans, rows: tf.Tensor, sizes: tf.Tensor) -> tuple[Spans, tf.Tensor]:
    """What the search is to enforce, and the sentences whose fields may then lose their order.

    `rows` has the row of each sentence, and `sizes` the bytes of each row.
    """
    count = tf.size(demanded.text)
    _, kinds = tf.unique(keyed(demanded.owner, demanded.text))
    repeats = tf.math.unsorted_segment_sum(tf.ones_like(kinds), kinds, count)
    firsts = tf.math.unsorted_segment_min(tf.range(count), kinds, count)
    is_kept = tf.gather(repeats <= MOST_REPEATS, kinds)
    is_kept |= tf.equal(tf.gather(firsts, kinds), tf.range(count))

    weights = tf.where(is_kept, 1 + tf.strings.length(demanded.text) // _BYTES_OF_ONE, 0)
    has_many = tf.math.unsorted_segment_sum(weights, demanded.owner, tf.size(rows)) > FEW_DEMANDS
    shared = tf.where(tf.gather(has_many, demanded.owner), weights, 0)
    rows_of = tf.gather(rows, demanded.owner)
    is_kept &= tf.equal(shared, 0) | (sums_before(shared, rows_of) < MOST_DEMANDS)
    allowed = _OF_ANY_ROW + tf.gather(sizes, rows_of) // _BYTES_FOR_ANOTHER
    is_kept &= sums_before(tf.where(is_kept, weights, 0), rows_of) < allowed
    is_unordered = any_in(demanded.are(Kind.FIELD) & ~is_kept, demanded.owner, tf.size(rows))
    return demanded.at(indices_of(is_kept)), is_unordered


class Demands:
    """Made from spans whose text is demanded, and whose owners are the sentences of a search."""

    def __init__(self, spans: Spans, sentences: tf.Tensor, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.counts = tf.math.unsorted_segment_sum(
            tf.ones_like(spans.owner), spans.owner, sentences
        )
        self._starts = tf.cumsum(self.counts, exclusive=True)

        ids = vocabulary.encode_words(spans.text, inner=True)
        owners, count = groups_of(ids.row_splits), tf.size(spans.text)
        spellings = tf.gather(vocabulary.spellings, ids.values)
        spelt = tf.strings.unsorted_segment_join(spellings, owners, count)
        places = tf.stack([owners, sums_before(tf.strings.length(spellings), owners)], axis=1)
        width = tf.reduce_max(tf.concat([[0], tf.strings.length(spelt)], 0)) + 1
        next_ids = tf.scatter_nd(places, ids.values, (count, width))

        # Fields wait for the field before them, and a term's repeats for its first.
        _, previous = earlier_equals(
            keyed(spans.owner, tf.where(spans.are(Kind.FIELD), "", spans.text))
        )
        after = tf.where(previous < 0, -1, previous - tf.gather(self._starts, spans.owner))
        strict = ~spans.are(Kind.TERM)
        other_form = tf.where(strict, spans.text, _in_the_other_case(spans.text))
        columns = tf.stack([spelt, spans.text, other_form], 1), next_ids, after + 1, strict
        self._padded = [_after_a_blank_row(column) for column in columns]

    def of(self, sentences: tf.Tensor) -> Phrases:
        counts = tf.gather(self.counts, sentences)[:, None]
        places = tf.range(tf.maximum(tf.reduce_max(counts), 1))
        rows = tf.where(
            places < counts, tf.gather(self._starts, sentences)[:, None] + places + 1, 0
        )
        forms, next_ids, after, strict = (tf.gather(column, rows) for column in self._padded)
        return Phrases(
            forms=forms,
            next_ids=next_ids,
            after=after - 1,
            strict=strict,
            spellings=self._vocabulary.spellings,
            end_id=self._vocabulary.end_id,
        )


def can_be_written(terms: tf.Tensor, *vocabularies: Vocabulary) -> tf.Tensor:
    """Whether each comes back from its ids as it was, and by ids that a search may write."""
    able = tf.ones_like(terms, tf.bool)
    for vocabulary in vocabularies:
        ids = vocabulary.encode_words(terms)
        is_barred = tf.gather(vocabulary.flags(vocabulary.unwritable_ids), ids.values)
        able &= ~any_in(is_barred, groups_of(ids.row_splits), tf.size(terms))
        able &= tf.equal(vocabulary.decode(ids), terms)
    return able


def lacks_a_term(translations: tf.Tensor, terms: Spans) -> tf.Tensor:
    """For each translation, whether any of its `terms` stands in it too seldom, in any case."""
    texts, wanted = (tf.strings.lower(x, "utf-8") for x in (translations, terms.text))
    keys, kinds = tf.unique(keyed(terms.owner, wanted))
    due = tf.math.unsorted_segment_sum(tf.ones_like(kinds), kinds, tf.size(keys))
    firsts = tf.math.unsorted_segment_min(tf.range(tf.size(kinds)), kinds, tf.size(keys))
    owners, wanted = tf.gather(terms.owner, firsts), tf.gather(wanted, firsts)

    # Each is sought at every byte of its translation. Those past the limit count as missing.
    places = tf.where(
        places_in(owners) < _MOST_SOUGHT, tf.gather(tf.strings.length(texts), owners), 0
    )
    term = groups_of(tf.cumsum(tf.concat([[0], places], 0)))
    sizes = tf.gather(tf.strings.length(wanted), term)
    there = parts_of(texts, tf.gather(owners, term), places_in(term), sizes)
    stands = tf.cast(tf.equal(there, tf.gather(wanted, term)), tf.int32)
    found = tf.math.unsorted_segment_sum(stands, term, tf.size(keys))
    return any_in(found < due, owners, tf.size(translations))


def _after_a_blank_row(column: tf.Tensor) -> tf.Tensor:
    blank = tf.zeros(tf.concat([[1], tf.shape(column)[1:]], 0), column.dtype)
    return tf.concat([blank, column], 0)


def _in_the_other_case(terms: tf.Tensor) -> tf.Tensor:
    """A small first letter may open a sentence, and a capital may be lost inside a compound."""
    first, rest = (
        tf.strings.substr(terms, *part, unit="UTF8_CHAR") for part in ((0, 1), (1, 10**6))
    )
    small, capital = tf.strings.lower(first, "utf-8"), tf.strings.upper(first, "utf-8")
    return tf.where(tf.equal(first, small), " " + capital, small) + rest
