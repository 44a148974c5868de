"""The second step and the last: stand-ins take the placeholders' places, and give them back.

A stand-in is a short name that any model can write. Until a row is whole, whatever is to be copied
is only referred to by its span's number, so that nothing can escape, split or tidy it. Those
numbers count within a row, and are looked up among that row's spans alone.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_transformer.protection.capitals import SHIFT, UNSHIFT
from keras_transformer.protection.placeholders import stand_for_numbers
from keras_transformer.protection.spans import Kind, Spans, split_on
from keras_transformer.text.cleaning import has_letters, one_line
from keras_transformer.text.tables import (
    ByRow,
    Table,
    any_in,
    earlier_equals,
    indices_of,
    keyed,
    places_in,
    sums_before,
)

# No two names can overlap in a text. A count stands in as a number, so that a plural follows it.
_WORDS = [first + second for first in "XYZQ" for second in "123456789"]
_NUMBERS = [first + second for first in "4567" for second in "38912"]
NAMES = _WORDS + _NUMBERS
_A_NAME = "[XYZQ][1-9]|[4-7][12389]"
_LIKE_A_NAME = "(?:[XYZQ][ -]?|[xyzq])[1-9]"
_REFERENCE = "\x03"  # On both sides of a span's number. Neither text nor model can write it.
A_REFERENCE = rf"{_REFERENCE}\d{{1,9}}{_REFERENCE}"


class StandIns(NamedTuple):
    """Attributes:
    text: What the model reads of each segment. It is blank for one that is copied.
    before, after: What stands at each segment's edges, unread.
    is_short: Whether a segment has more placeholders than there are names.
    shown: What the model reads of each span.
    starts: The byte of `text` at which each span starts.
    is_read: Whether each span lies within `text`.
    references: What refers to each span.
    """

    text: tf.Tensor
    before: tf.Tensor
    after: tf.Tensor
    is_short: tf.Tensor
    shown: tf.Tensor
    starts: tf.Tensor
    is_read: tf.Tensor
    references: tf.Tensor


def stand_in(spans: Spans, rows: tf.Tensor, may_copy: tf.Tensor) -> StandIns:
    """A segment that `may_copy` is not read at all if it has no letters to translate."""
    count, is_text = tf.size(may_copy), spans.are(Kind.TEXT)
    is_blank = is_text & (tf.strings.strip(spans.text) == "")
    has_words = any_in(is_text & has_letters(spans.text), spans.owner, count)
    has_content = any_in(~is_blank & ~spans.are(Kind.PICTURE, *Kind.PLACED), spans.owner, count)
    is_read = tf.gather(has_words | (has_content & ~may_copy), spans.owner)

    inner = tf.cast(is_read & ~is_blank & ~spans.are(Kind.PICTURE), tf.int32)
    so_far = sums_before(inner, spans.owner)
    total = tf.gather(tf.math.unsorted_segment_sum(inner, spans.owner, count), spans.owner)
    is_before, is_after = tf.equal(so_far + inner, 0), is_read & tf.equal(so_far, total)
    is_read = ~is_before & ~is_after

    as_text = spans.are(Kind.TEXT, Kind.TERM)
    shown = tf.where(as_text, spans.text, tf.where(spans.are(Kind.SPACE), " ", ""))
    shown = tf.where(is_read, shown, "")
    is_named, is_number = is_read & spans.are(*Kind.COPIED), stand_for_numbers(spans.text)
    shown = _named(spans, shown, is_named & is_number, count, _NUMBERS)
    shown = _named(spans, shown, is_named & (shown == ""), count, NAMES)
    is_nameless = is_named & (shown == "")

    whole = spans.joined(shown, count)
    numbers = tf.strings.as_string(places_in(tf.gather(rows, spans.owner)))
    references = _REFERENCE + numbers + _REFERENCE
    references = tf.where(spans.match(f"[{SHIFT}{UNSHIFT}]"), spans.text, references)
    written = tf.where(as_text, spans.text, references)
    before = spans.joined(tf.where(is_before, written, ""), count) + _only(whole, "^ ")
    nameless = spans.joined(tf.where(is_nameless, " " + written, ""), count)
    after = nameless + _only(whole, " $") + spans.joined(tf.where(is_after, written, ""), count)
    shown = _singly_spaced(shown, spans.owner)
    starts = sums_before(tf.strings.length(shown), spans.owner)
    is_short = nameless != ""
    return StandIns(one_line(whole), before, after, is_short, shown, starts, is_read, references)


def in_prefixes(prefixes: Spans, spans: Spans, stand_ins: StandIns) -> tf.Tensor:
    """The beginnings of translations, with the stand-ins of the placeholders that they hold."""

    def keys(spans: Spans) -> tf.Tensor:
        key = keyed(spans.owner, tf.where(spans.are(*Kind.COPIED), spans.text, ""))
        return keyed(earlier_equals(key)[0], key)

    names = Table.of(keys(spans), stand_ins.shown).get(keys(prefixes), prefixes.text)
    texts = tf.where(prefixes.are(Kind.TEXT), prefixes.text, names)
    return prefixes.joined(texts, tf.size(stand_ins.text))


def put_back(
    translations: tf.Tensor, spans: Spans, stand_ins: StandIns
) -> tuple[tf.Tensor, tf.Tensor]:
    """Translations (segments, n) with references for stand-ins, and which lacked any.

    The search sees to it that each is written once. One that is still missing goes last.
    """
    count, n = tf.unstack(tf.shape(translations))
    named = indices_of(spans.are(*Kind.COPIED) & (stand_ins.shown != ""))
    owners = tf.gather(spans.owner, named)
    table = Table.of(keyed(owners, tf.gather(stand_ins.shown, named)), tf.range(tf.size(named)))
    references = tf.gather(stand_ins.references, named)

    # A tag's reference is taken whole, so that its digits are never read as a name.
    pieces, parents, is_name = split_on(tf.reshape(translations, [-1]), f"{A_REFERENCE}|{_A_NAME}")
    item = table.get(keyed(parents // n, tf.where(is_name, pieces, "")), -1)
    place, numbers = tf.where(item < 0, -1, item * n + parents % n), tf.range(tf.size(pieces))
    first = tf.math.unsorted_segment_min(numbers, place, tf.size(named) * n)
    is_missing = first >= tf.size(pieces)
    is_first = tf.equal(tf.gather(tf.concat([[-1], first], 0), place + 1), numbers)
    written = tf.where(is_first, tf.gather(tf.concat([[""], references], 0), item + 1), "")
    pieces = tf.where(item < 0, pieces, written)
    texts = tf.reshape(tf.strings.unsorted_segment_join(pieces, parents, count * n), (count, n))
    # A model that has read "X1" may go on to "X2", or write "x1" as well.
    has_names = any_in(
        tf.strings.regex_full_match(tf.gather(stand_ins.shown, named), _LIKE_A_NAME), owners, count
    )
    has_own = any_in(
        spans.are(Kind.TEXT, Kind.TERM) & spans.match(f"(?i).*{_LIKE_A_NAME}.*"), spans.owner, count
    )
    without_strays = tf.strings.regex_replace(texts, rf" ?\b{_LIKE_A_NAME}\b", "")
    texts = tf.where((has_names & ~has_own)[:, None], without_strays, texts)
    missing = tf.where(tf.reshape(is_missing, (-1, n)), " " + references[:, None], "")
    missing = tf.strings.unsorted_segment_join(missing, owners, count)
    texts = stand_ins.before[:, None] + texts + missing + stand_ins.after[:, None]
    texts = tf.strings.regex_replace(tf.strings.regex_replace(texts, " +", " "), "^ | $", "")
    return texts, (missing != "") | stand_ins.is_short[:, None]


def resolved(texts: tf.Tensor, originals: ByRow) -> tf.Tensor:
    """`texts` (rows, n), with the text of the row's own span for each reference."""
    pieces, parents, is_reference = split_on(tf.reshape(texts, [-1]), A_REFERENCE)
    digits = tf.strings.regex_replace(tf.where(is_reference, pieces, "-1"), _REFERENCE, "")
    rows, numbers = parents // tf.shape(texts)[1], tf.strings.to_number(digits, tf.int32)
    pieces = originals.get(rows, numbers, tf.where(is_reference, "", pieces))
    whole = tf.strings.unsorted_segment_join(pieces, parents, tf.size(texts))
    return tf.reshape(whole, tf.shape(texts))


def _named(
    spans: Spans, shown: tf.Tensor, wanted: tf.Tensor, count: tf.Tensor, names: list[str]
) -> tf.Tensor:
    """Gives the wanted spans the first names that their segment does not hold already.

    Nor does a name end in the digit that follows one: a model that copies "X2 2" loses count.
    """
    echoes = tf.strings.regex_replace(shown, r"^ ?(\d)", r"X\1 Y\1 Z\1 Q\1 \0")
    held = spans.joined(tf.where(spans.follow(wanted), echoes, shown), count)
    pieces, parents, is_name = split_on(held, _A_NAME)
    found, places = indices_of(is_name), indices_of(wanted)
    taken = any_in(
        tf.equal(tf.gather(pieces, found)[:, None], names), tf.gather(parents, found), count
    )
    owners = tf.gather(spans.owner, places)
    free_so_far = tf.cumsum(tf.cast(~tf.gather(taken, owners), tf.int32), axis=1)
    choice = tf.math.count_nonzero(free_so_far <= places_in(owners)[:, None], 1)
    return tf.tensor_scatter_nd_update(shown, places[:, None], tf.gather([*names, ""], choice))


def _singly_spaced(shown: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
    """Drops a span's first space where its segment starts there, or has one already."""
    filled = indices_of(shown != "")
    texts, owners = tf.gather(shown, filled), tf.gather(owners, filled)
    follows_space = tf.concat([[True], _only(texts, " $") != ""], 0)[:-1]
    is_spare = follows_space | tf.equal(places_in(owners), 0)
    texts = tf.where(is_spare, tf.strings.regex_replace(texts, "^ ", ""), texts)
    return tf.tensor_scatter_nd_update(shown, filled[:, None], texts)


def _only(texts: tf.Tensor, space: str) -> tf.Tensor:
    return tf.where(tf.strings.regex_full_match(texts, f".*{space}.*"), " ", "")
