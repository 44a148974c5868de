"""Finds a glossary's terms in text, inside the graph.

Text is cut into units: words, and single characters of anything else. Each run of a few units is
looked up, so the time does not grow with the glossary.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import tensorflow as tf

from keras_transformer.protection.plurals import as_plurals, plurals_of
from keras_transformer.protection.spans import HINT, Kind, Spans, split_on
from keras_transformer.text.characters import IN_A_WORD
from keras_transformer.text.cleaning import (
    as_strings,
    has_letters,
    one_line,
    plain_spaces,
    valid_utf8,
)
from keras_transformer.text.tables import (
    Table,
    any_in,
    indices_of,
    keyed,
    parts_of,
    places_in,
    split_at,
    sums_before,
)

MOST_UNITS = 16
MOST_CHARACTERS = 100  # Of either side of a term.
MOST_BYTES_FOR_A_ROW = 100_000

_UNIT = rf"{IN_A_WORD}+|\S"
_EVERY_ROW, _NO_ROW = -1, -2
_MOST_GROWTH = 1_000  # Target terms may make a row longer by a third, and by so many bytes.
_MOST_ROUNDS = 16  # Of choosing among terms that overlap. Each round settles one of every chain.


class Terms(NamedTuple):
    """From a row's number and a source term to the target term."""

    table: Table
    most_units: tf.Tensor

    @classmethod
    def for_every_row(cls, glossary: Mapping[str, str], is_english: bool) -> Self:
        with tf.init_scope():
            sources, targets = (
                tidied(as_strings(list(side))) for side in (glossary, glossary.values())
            )
            rows = tf.fill([len(glossary)], _EVERY_ROW)
            return cls._of(rows, sources, targets, tf.constant(is_english))

    @classmethod
    def for_each_row(cls, glossaries: tf.Tensor, are_english: tf.Tensor) -> tuple[Self, tf.Tensor]:
        """From lines of source, tab, target. Also tells the rows with a line that is not used."""
        too_long = tf.strings.length(glossaries) > MOST_BYTES_FOR_A_ROW
        text = valid_utf8(tf.where(too_long, "", glossaries))
        # So that they cost nothing, blank lines go at once, and one stands for those without a tab.
        text = tf.strings.regex_replace(tf.strings.strip(text), r"\s*[\r\n]\s*", "\n")
        with_tabs = tf.strings.regex_replace(text, r"(?m)^[^\t\n]+(?:\n[^\t\n]+)*$", "-")
        lines, rows, _ = split_at(with_tabs, "\n")
        lines = tf.strings.strip(lines)
        sources, targets = (
            tidied(tf.strings.regex_replace(lines, other, "")) for other in ("\t.*", "^[^\t]*")
        )
        is_sound = tf.strings.regex_full_match(lines, "[^\t]+\t+[^\t]+") & fits(sources, targets)
        sound = indices_of(is_sound)
        sound_rows, *sides = (tf.gather(column, sound) for column in (rows, sources, targets))
        terms = cls._of(sound_rows, sides[0], sides[1], tf.gather(are_english, sound_rows))
        is_used = is_sound & tf.equal(terms.table.get(_key(rows, sources), ""), targets)
        return terms, too_long | any_in(~is_used & (lines != ""), rows, tf.size(glossaries))

    @classmethod
    def _of(
        cls, rows: tf.Tensor, sources: tf.Tensor, targets: tf.Tensor, are_english: tf.Tensor
    ) -> Self:
        """Plurals come last, so that one which is a term of its own wins."""
        most = tf.reduce_max(tf.concat([[1], _count_units(sources)], 0))
        forms = tf.concat([sources[None], tf.where(are_english, plurals_of(sources), sources)], 0)
        plural = as_plurals(sources, targets)
        # A term that is not translated keeps its own plural.
        targets = tf.where(tf.equal(sources, targets), forms, tf.stack([targets, plural, plural]))
        keys = _key(tf.tile(rows, tf.shape(forms)[:1]), tf.reshape(forms, [-1]))
        return cls(Table.of(keys, tf.reshape(targets, [-1])), most)


def tidied(terms: tf.Tensor) -> tf.Tensor:
    return one_line(plain_spaces(terms))


def fits(sources: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Whether each pair of tidied terms has two sides, and keeps the limits."""
    lengths = tf.strings.length(tf.stack([sources, targets]), "UTF8_CHAR")
    sized = tf.reduce_all((lengths > 0) & (lengths <= MOST_CHARACTERS), axis=0)
    return sized & (_count_units(sources) <= MOST_UNITS)


def with_terms(
    spans: Spans, rows: tf.Tensor, own: Terms, shared: Terms | None, sharing: tf.Tensor
) -> tuple[Spans, tf.Tensor]:
    """Puts target terms in place of source terms. `rows` has the row of each owner.

    The `shared` terms hold only in the rows that are `sharing`.
    The term of a plural ends in a hint and an ending, for `with_endings_as_text`.
    Also tells the owners with a term that is past a limit, and stays as it is.
    """
    is_text = spans.are(Kind.TEXT)
    pieces, parents, is_unit = split_on(tf.where(is_text, spans.text, ""), _UNIT)
    ends = sums_before(tf.strings.length(pieces), parents) + tf.strings.length(pieces)
    units = indices_of(is_unit)
    most = tf.reduce_max([terms.most_units for terms in (own, shared) if terms])

    # A run is its first and its last piece. Units are every second piece of a span.
    first, last = tf.repeat(units, most), tf.reshape(units[:, None] + 2 * tf.range(most), [-1])
    span = tf.gather(parents, first)
    runs = indices_of(
        tf.equal(tf.gather(parents, tf.minimum(last, tf.size(pieces) - 1)), span)
        & (last < tf.size(pieces))
    )
    first, last, span = (tf.gather(x, runs) for x in (first, last, span))
    start = tf.gather(ends, first - 1)
    size = tf.gather(ends, last) - start
    texts = _plain_apostrophes(parts_of(spans.text, span, start, size))

    targets = tf.fill(tf.shape(texts), "")
    row = tf.gather(rows, tf.gather(spans.owner, span))
    small = tf.strings.lower(texts, "utf-8")
    every_row = tf.where(tf.gather(sharing, row), _EVERY_ROW, _NO_ROW)
    for terms, number in ((shared, every_row), (own, row)):
        if terms:
            for form in (small, texts):  # The later wins.
                targets = terms.table.get(keyed(number, form), targets)

    found = indices_of(targets != "")
    first, last, size, targets, row = (
        tf.gather(x, found) for x in (first, last, size, targets, row)
    )
    is_chosen, is_undecided = _longest_first(first, last, size, tf.size(pieces))
    growth = tf.where(is_chosen, tf.strings.length(targets) - size, 0)
    lengths = tf.math.unsorted_segment_sum(
        tf.strings.length(spans.text),
        tf.gather(rows, spans.owner),
        tf.reduce_max(tf.concat([[0], rows], 0)) + 1,
    )
    has_room = sums_before(growth, row) <= tf.gather(lengths, row) // 3 + _MOST_GROWTH

    old = spans.at(parents)
    is_left = any_in(
        is_undecided | is_chosen & ~has_room, tf.gather(old.owner, first), tf.size(rows)
    )
    chosen = indices_of(is_chosen & has_room)
    first, last, targets = (tf.gather(x, chosen) for x in (first, last, targets))
    pieces = tf.where(tf.gather(is_text, parents), pieces, old.text)
    return _replaced(old._replace(text=pieces), parents, first, last, targets), is_left


def with_endings_as_text(spans: Spans, known: str) -> Spans:
    """An ending is not demanded. A term has none if it stands alone, or is not all `known`."""
    is_term = spans.are(Kind.TERM)
    stems, endings = (
        tf.strings.regex_replace(spans.text, other, "") for other in (f"{HINT}.*", f"^[^{HINT}]*.?")
    )
    in_a_sentence = spans.beside(spans.are(Kind.TEXT) & has_letters(spans.text))
    is_shown = is_term & in_a_sentence & tf.strings.regex_full_match(stems, f"[{known}]*")
    # Text follows each term, even if it is empty.
    endings = tf.concat([[""], tf.where(is_shown, endings, "")], 0)[:-1]
    return spans._replace(text=endings + tf.where(is_term, stems, spans.text))


def _longest_first(
    first: tf.Tensor, last: tf.Tensor, size: tf.Tensor, count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The chosen runs, and the undecided. Of overlapping ones the longest wins, then the first."""
    covered = tf.minimum(first[:, None] + 2 * tf.range(MOST_UNITS), last[:, None])
    rank = tf.cast(size, tf.int64) * 2**32 - tf.cast(first, tf.int64)

    def highest_over_each_run(values: tf.Tensor) -> tf.Tensor:
        spread = tf.broadcast_to(values[:, None], tf.shape(covered))
        by_piece = tf.math.unsorted_segment_max(spread, covered, count)
        return tf.reduce_max(tf.gather(by_piece, covered), axis=1)

    def choose(chosen: tf.Tensor, undecided: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        chosen |= undecided & tf.equal(
            highest_over_each_run(rank * tf.cast(undecided, tf.int64)), rank
        )
        return chosen, tf.equal(highest_over_each_run(tf.cast(chosen, tf.int64)), 0)

    none = tf.zeros_like(first, tf.bool)
    any_size = (tf.TensorShape([None]),) * 2
    return tf.while_loop(
        lambda _, left: tf.reduce_any(left),
        choose,
        (none, ~none),
        any_size,
        maximum_iterations=_MOST_ROUNDS,
    )


def _replaced(
    pieces: Spans, parents: tf.Tensor, first: tf.Tensor, last: tf.Tensor, targets: tf.Tensor
) -> Spans:
    """The pieces joined into their spans again, but for the runs, which become terms."""
    count = tf.size(parents)
    begins = any_in(tf.ones_like(first, tf.bool), first, count)
    follows = any_in(tf.ones_like(last, tf.bool), last + 1, count)
    is_new = begins | follows | tf.equal(places_in(parents), 0)
    group = tf.cumsum(tf.cast(is_new, tf.int32)) - 1
    spans = pieces._replace(kind=tf.where(begins, Kind.TERM, pieces.kind)).at(indices_of(is_new))
    texts = tf.strings.unsorted_segment_join(pieces.text, group, tf.size(spans.text))
    texts = tf.tensor_scatter_nd_update(texts, tf.gather(group, first)[:, None], targets)
    return spans._replace(text=texts)


def _key(rows: tf.Tensor, sources: tf.Tensor) -> tf.Tensor:
    return keyed(rows, _plain_apostrophes(sources))


def _plain_apostrophes(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(texts, "’", "'")


def _count_units(texts: tf.Tensor) -> tf.Tensor:
    marks = tf.strings.regex_replace(texts, rf"\s*(?:{_UNIT})", "x")
    return tf.strings.length(marks)
