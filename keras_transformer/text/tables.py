"""Looking strings up by binary search. A hash table would be a resource to track and set up."""

from typing import NamedTuple, Self

import tensorflow as tf

_GREATEST = 2**63 - 1


class Table(NamedTuple):
    """Where a key is given twice, its first value counts."""

    digests: tf.Tensor
    keys: tf.Tensor
    values: tf.Tensor

    @classmethod
    def of(cls, keys: tf.Tensor, values: tf.Tensor) -> Self:
        digests = _digests(keys)
        order = tf.math.top_k(-digests, tf.size(digests)).indices
        # The last place takes whatever is greater than every digest.
        return cls(
            tf.concat([tf.gather(digests, order), tf.constant([_GREATEST], tf.int64)], 0),
            _and_a_blank(tf.gather(keys, order)),
            _and_a_blank(tf.gather(values, order)),
        )

    def get(self, keys: tf.Tensor, default: tf.Tensor) -> tf.Tensor:
        places = tf.searchsorted(self.digests, _digests(keys))
        # By the key itself, since a client could make its digest equal that of another's term.
        found = tf.equal(tf.gather(self.keys, places), keys) & (places < tf.size(self.keys) - 1)
        return tf.where(found, tf.gather(self.values, places), default)


class ByRow(NamedTuple):
    """Items that a row can reach only if they are its own. `rows` is sorted, and has each one's."""

    items: tf.Tensor
    rows: tf.Tensor

    def get(self, rows: tf.Tensor, places: tf.Tensor, default: tf.Tensor) -> tf.Tensor:
        """Each row's item at that place among its own, or `default` if it has none there."""
        wanted = tf.searchsorted(self.rows, rows) + places
        is_own = (places >= 0) & (wanted < tf.searchsorted(self.rows, rows, side="right"))
        found = tf.gather(_and_a_blank(self.items), tf.where(is_own, wanted, 0))
        return tf.where(is_own, found, default)

    def fill(self, others: tf.Tensor, rows: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
        """`others`, with each row's n-th item in its n-th place that is `wanted`."""
        places = sums_before(tf.cast(wanted, tf.int32), rows)
        return self.get(rows, tf.where(wanted, places, -1), others)


def earlier_equals(keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For each key, how many equal ones come before it, and where the last of those is, or -1."""
    _, groups = tf.unique(keys)
    groups, order = tf.math.top_k(-groups, tf.size(groups))
    counts = places_in(-groups)
    previous = tf.where(counts > 0, tf.concat([[-1], order], 0)[:-1], -1)
    back = tf.math.invert_permutation(order)
    return tf.gather(counts, back), tf.gather(previous, back)


def groups_of(splits: tf.Tensor) -> tf.Tensor:
    """For row splits, each member's group. TensorFlow's own way takes ten times the ops."""
    splits = tf.cast(splits, tf.int32)
    return tf.searchsorted(splits, tf.range(splits[-1]), side="right") - 1


def split_at(texts: tf.Tensor, separator: str) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """All pieces, the text that each is from, and whether it is a second, a fourth and so on."""
    indices, pieces, _ = tf.raw_ops.StringSplitV2(input=texts, sep=separator)
    parents, places = tf.unstack(tf.cast(indices, tf.int32), axis=1)
    return pieces, parents, tf.equal(places % 2, 1)


def places_in(groups: tf.Tensor) -> tf.Tensor:
    """For sorted group numbers, each member's place in its group."""
    return tf.range(tf.size(groups)) - tf.searchsorted(groups, groups)


def sums_before(values: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """For sorted group numbers, the sum of the earlier values in each one's group."""
    sums = tf.cumsum(values, exclusive=True)
    return sums - tf.gather(sums, tf.searchsorted(groups, groups))


def any_in(flags: tf.Tensor, groups: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(tf.cast(flags, tf.int32), groups, count) > 0


def anywhere_in(flags: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """For sorted group numbers, whether any member of each one's group has the flag."""
    firsts = tf.searchsorted(groups, groups)
    return tf.gather(any_in(flags, firsts, tf.size(groups)), firsts)


def preceding(flags: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """For sorted group numbers, whether the member before each in its group has the flag."""
    return tf.equal(tf.concat([[-1], tf.where(flags, groups, -1)], 0)[:-1], groups)


def following(flags: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """As `preceding`, of the member after each."""
    return tf.equal(tf.concat([tf.where(flags, groups, -1), [-1]], 0)[1:], groups)


def indices_of(flags: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)


def parts_of(texts: tf.Tensor, which: tf.Tensor, starts: tf.Tensor, sizes: tf.Tensor) -> tf.Tensor:
    """Bytes from within those texts, and never past their ends, with no copy of a text for each."""
    lengths = tf.strings.length(texts)
    sizes = tf.minimum(sizes, tf.gather(lengths, which) - starts)
    starts += tf.gather(tf.cumsum(lengths, exclusive=True), which)
    return tf.strings.substr(tf.strings.reduce_join(texts, keepdims=True), starts, sizes)


def keyed(number: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
    """A key that only the same text under the same number equals."""
    return tf.strings.join([tf.strings.as_string(number), text], "\t")


def _and_a_blank(items: tf.Tensor) -> tf.Tensor:
    return tf.concat([items, tf.zeros([1], items.dtype)], 0)


def _digests(keys: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(keys, _GREATEST)
