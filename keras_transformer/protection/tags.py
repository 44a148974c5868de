"""Puts tags back into a translation that was made without them, by the model's cross-attention.

Each element takes the run of words that attends most to the words that it enclosed, within its
parent's run and beside its siblings'. So the tags nest as they did.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from keras_transformer.engine import row_lengths
from keras_transformer.protection.spans import Kind
from keras_transformer.text.tables import any_in, places_in
from keras_transformer.text.vocabulary import Vocabulary

MOST_TAGS = 64  # Of one sentence.
_INSIDE = 0.4  # A word belongs to an element if more than this share of its attention goes there.
_IMPOSSIBLE = -1e9

# Called as `(function, targets, wanted, defaults)`, it fills in `defaults` for the wanted sentences
# by `function(rows, decoder's input, alignment)`, in batches. See `Search.map_alignments`.
MapAlignments: TypeAlias = Callable[..., tf.Tensor]


class Tags(NamedTuple):
    """Attributes:
    text: What is written for each.
    kind: One of `Kind.PLACED`.
    sentence: The sentence that it stands in.
    place: How many of that sentence's source tokens come before it.
    """

    text: tf.Tensor
    kind: tf.Tensor
    sentence: tf.Tensor
    place: tf.Tensor


def with_tags(
    translations: tf.Tensor, tags: Tags, vocabulary: Vocabulary, map_alignments: MapAlignments
) -> tuple[tf.Tensor, tf.Tensor]:
    """The translations with their tags, and for which no places were found: there they go last."""
    count = tf.size(translations)
    target, starts, _ = vocabulary.encode_with_offsets(translations)
    number = places_in(tags.sentence)
    fits = ~any_in(number >= MOST_TAGS, tags.sentence, count)
    has_tags = any_in(number >= 0, tags.sentence, count)
    cells = tf.stack([tags.sentence, tf.minimum(number, MOST_TAGS - 1)], axis=1)
    shape = (count, tf.reduce_max(tf.concat([[0], cells[:, 1]], 0)) + 1)
    kinds, places = (tf.scatter_nd(cells, column, shape) for column in (tags.kind, tags.place))

    def place(rows: tf.Tensor, targets: tf.Tensor, alignment: tf.Tensor) -> tf.Tensor:
        own = (tf.gather(x, rows) for x in (kinds, places, row_lengths(target)))
        return _positions(alignment, _between_words(targets, vocabulary), *own)

    positions = map_alignments(place, target, has_tags & fits, tf.fill(shape, -1.0))
    positions = tf.gather_nd(positions, cells)
    failed = any_in(positions < 0, tags.sentence, count)
    last = tf.cast(tf.gather(row_lengths(target), tags.sentence), tf.float32)
    positions = tf.where(tf.gather(failed, tags.sentence), last, positions)

    # From tokens to bytes. Only a closing tag stands before the space that starts a word.
    texts = tf.gather(translations, tags.sentence)
    token = tf.cast(positions, tf.int32) + tf.gather(
        tf.cast(target.row_splits, tf.int32), tags.sentence
    )
    offsets = tf.gather(tf.concat([starts, [0]], 0), token)
    offsets = tf.where(positions >= last, tf.strings.length(texts), offsets)
    at_space = tf.equal(tf.strings.substr(texts, offsets, tf.ones_like(offsets)), " ")
    offsets += tf.cast(at_space & (tags.kind != Kind.CLOSING), tf.int32)
    order = tf.argsort(
        tf.cast(tags.sentence, tf.float64) * 2**30 + tf.cast(positions, tf.float64), stable=True
    )
    return _inserted(
        translations,
        tf.nest.map_structure(lambda x: tf.gather(x, order), tags._replace(place=offsets)),
    ), failed


def _between_words(targets: tf.Tensor, vocabulary: Vocabulary) -> tf.Tensor:
    """For the gap after each of `targets`, the start token included, whether a tag may go there."""
    following = tf.pad(targets[:, 1:], [[0, 0], [0, 1]])
    is_inside = tf.gather(vocabulary.flags(vocabulary.word_end_ids), targets)
    is_inside &= tf.gather(vocabulary.flags(vocabulary.suffix_ids), following)
    is_inside |= ~tf.gather(vocabulary.flags(vocabulary.character_start_ids), following)
    follows_space = tf.gather(vocabulary.flags(vocabulary.blank_ids), targets)
    is_first = tf.equal(tf.range(tf.shape(targets)[1]), 0)
    return is_first | ((targets != 0) & ((following == 0) | ~(is_inside | follows_space)))


def _positions(
    alignment: tf.Tensor, is_gap: tf.Tensor, kinds: tf.Tensor, places: tf.Tensor, lengths: tf.Tensor
) -> tf.Tensor:
    """For each tag its gap or -1, plus a fraction that orders the tags of one gap."""
    count = tf.shape(kinds)[1]
    numbers, gaps = tf.range(count), tf.range(tf.shape(is_gap)[1])
    opener, closer = _partners(kinds)
    is_element = (opener < closer) & (tf.equal(opener, numbers) | (opener < 0))
    # `before[s, g, p]`: the attention that the words before gap g pay to those before place p.
    before = tf.cumsum(tf.cumsum(tf.pad(alignment, [[0, 0], [1, 0], [1, 0]]), 1), 2)
    bounds = tf.pad(places, [[0, 0], [1, 0]])
    bounds = tf.concat([bounds, tf.fill((tf.shape(kinds)[0], 1), tf.shape(alignment)[2])], 1)
    cost = _INSIDE * tf.cast(gaps, tf.float32)

    def attention_before(tag: tf.Tensor) -> tf.Tensor:
        return tf.gather(before, tf.gather(bounds, tag + 1, batch_dims=1), axis=2, batch_dims=1)

    gains = attention_before(closer) - attention_before(opener) - cost[:, None]
    # Parents come first. A tag whose partner is in another sentence reaches to this one's edge.
    order = tf.argsort(opener * (count + 1) - closer, stable=True)

    def place_next(turn: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, ...]:
        tag = order[:, turn]
        first, last = (tf.gather(x, tag, batch_dims=1)[:, None] for x in (opener, closer))
        is_placed = (ends >= 0) & is_element
        is_parent = is_placed & (opener <= first) & (closer >= last)
        lowest = tf.reduce_max(tf.where(is_parent, starts, 0), 1, keepdims=True)
        highest = tf.reduce_min(tf.where(is_parent, ends, lengths[:, None]), 1, keepdims=True)
        covers = (starts[..., None] <= gaps) & (gaps < ends[..., None])
        is_taken = tf.reduce_any(covers & (is_placed & ~is_parent)[..., None], 1)
        taken = tf.cumsum(tf.cast(is_taken, tf.int32), 1, exclusive=True)

        is_free = is_gap & (gaps >= lowest) & (gaps <= highest)
        may_start = is_free & ((first >= 0) | tf.equal(gaps, 0))
        may_end = is_free & ((last < count) | tf.equal(gaps, lengths[:, None]))
        least = tf.cast((first >= 0) & (last < count), tf.int32)[..., None]
        allowed = may_start[..., None] & may_end[:, None] & (gaps - gaps[:, None] >= least)
        allowed &= tf.equal(taken[..., None], taken[:, None])
        gain = tf.gather(gains, tag, axis=2, batch_dims=1)
        scores = tf.where(allowed, gain[:, None] - gain[..., None], _IMPOSSIBLE)
        score, best = tf.math.top_k(tf.reshape(scores, (-1, tf.size(gaps) ** 2)))
        is_tag = tf.equal(numbers, tag[:, None]) & (score > _IMPOSSIBLE)
        start, end = best // tf.size(gaps), best % tf.size(gaps)
        return turn + 1, tf.where(is_tag, start, starts), tf.where(is_tag, end, ends)

    unplaced = -tf.ones_like(kinds)
    any_size = (tf.TensorShape([]), tf.TensorShape([None, None]), tf.TensorShape([None, None]))
    _, starts, ends = tf.while_loop(
        lambda turn, *_: turn < count, place_next, (0, unplaced, unplaced), any_size
    )
    ends = tf.gather(ends, tf.where(opener < 0, numbers, opener), batch_dims=1)
    spaces = tf.where(is_gap[..., None], attention_before(closer) - cost[:, None], _IMPOSSIBLE)
    gap = tf.where(kinds == Kind.CLOSING, ends, starts)
    gap = tf.where(kinds == Kind.SPACE, tf.argmax(spaces, 1, tf.int32), gap)
    # In one gap, closing tags come first, then spaces. Nested ones keep the source's order.
    rank = numbers + count * tf.gather([0] * Kind.OPENING + [2, 0, 1], kinds)
    fraction = tf.cast(rank, tf.float32) / tf.cast(3 * count, tf.float32)
    return tf.where(gap < 0, -1.0, tf.cast(gap, tf.float32) + fraction)


def _partners(kinds: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each tag's opener and closer, by number. One in another sentence is -1, or the count."""
    count = tf.shape(kinds)[1]
    numbers, opens, closes = tf.range(count), kinds == Kind.OPENING, kinds == Kind.CLOSING
    depth = tf.cumsum(tf.cast(opens, tf.int32) - tf.cast(closes, tf.int32), 1) + tf.cast(
        closes, tf.int32
    )
    same = tf.equal(depth[..., None], depth[:, None])
    earlier = tf.where(same & opens[:, None] & (numbers < numbers[:, None]), numbers, -1)
    later = tf.where(same & closes[:, None] & (numbers > numbers[:, None]), numbers, count)
    return (
        tf.where(closes, tf.reduce_max(earlier, 2), numbers),
        tf.where(opens, tf.reduce_min(later, 2), numbers),
    )


def _inserted(texts: tf.Tensor, tags: Tags) -> tf.Tensor:
    """`tags` are in order, and their places are bytes. A space's entity takes the place of one."""
    previous = tf.where(places_in(tags.sentence) > 0, tf.concat([[0], tags.place], 0)[:-1], 0)
    pieces = tf.strings.substr(tf.gather(texts, tags.sentence), previous, tags.place - previous)
    pieces = tf.where(tags.kind == Kind.SPACE, tf.strings.regex_replace(pieces, " $", ""), pieces)
    count = tf.size(texts)
    done = tf.maximum(tf.math.unsorted_segment_max(tags.place, tags.sentence, count), 0)
    rest = tf.strings.substr(texts, done, tf.strings.length(texts))
    return tf.strings.unsorted_segment_join(pieces + tags.text, tags.sentence, count) + rest
