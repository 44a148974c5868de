"""Looking strings up by binary search. A hash table would be a resource to track and set up."""

from typing import NamedTuple, Self

import tensorflow as tf

_GREATEST = 2**63 - 1


class Table(NamedTuple):
    """Where a key is given twice, its first value counts."""

    digests: tf.Tensor
    values: tf.Tensor

    @classmethod
    def of(cls, keys: tf.Tensor, values: tf.Tensor) -> Self:
        digests = _digests(keys)
        order = tf.math.top_k(-digests, tf.size(digests)).indices
        # The last place takes whatever is greater than every digest.
        return cls(
            tf.concat([tf.gather(digests, order), tf.constant([_GREATEST], tf.int64)], 0),
            tf.concat([tf.gather(values, order), tf.zeros([1], values.dtype)], 0),
        )

    def get(self, keys: tf.Tensor, default: tf.Tensor) -> tf.Tensor:
        wanted = _digests(keys)
        places = tf.searchsorted(self.digests, wanted)
        found = tf.equal(tf.gather(self.digests, places), wanted)
        return tf.where(found, tf.gather(self.values, places), default)


def earlier_equals(keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For each key, how many equal ones come before it, and where the last of those is, or -1."""
    _, groups = tf.unique(keys)
    groups, order = tf.math.top_k(-groups, tf.size(groups))
    counts = places_in(-groups)
    previous = tf.where(counts > 0, tf.concat([[-1], order], 0)[:-1], -1)
    back = tf.math.invert_permutation(order)
    return tf.gather(counts, back), tf.gather(previous, back)


def places_in(groups: tf.Tensor) -> tf.Tensor:
    """For sorted group numbers, each member's place in its group."""
    return tf.range(tf.size(groups)) - tf.searchsorted(groups, groups)


def sums_before(values: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """For sorted group numbers, the sum of the earlier values in each one's group."""
    sums = tf.cumsum(values, exclusive=True)
    return sums - tf.gather(sums, tf.searchsorted(groups, groups))


def any_in(flags: tf.Tensor, groups: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(tf.cast(flags, tf.int32), groups, count) > 0


def indices_of(flags: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)


def keyed(number: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
    """A key that only the same text under the same number equals."""
    return tf.strings.join([tf.strings.as_string(number), text], "\t")


def _digests(keys: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(keys, _GREATEST)
