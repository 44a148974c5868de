"""A cache of keys and values that a beam search writes in place, and never reorders.

A sentence's hypotheses share its slots. Each attends to all of them, under a mask that shows it its
own ancestors, and only that mask follows the hypotheses. When the free slots run out, one copy
makes more, and leaves behind the sentences that have ended and the slots that nothing sees.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.architecture import Architecture
from keras_transformer.decoding import SharedCache, seldom
from keras_transformer.engine.heads import HIDDEN, Grid, Memory
from keras_transformer.engine.shapes import common_count, common_length

_MOST_STEPS_BETWEEN_COPIES = 8
_MOST_FREE_SLOTS = 128  # Every hypothesis pays for each, so a wide beam copies more often.


class _Hypotheses(NamedTuple):
    sentence: tf.Tensor
    sight: tf.Tensor  # (hypotheses, slots): 0 at its ancestors, and HIDDEN elsewhere.


class _Sentences(NamedTuple):
    positions: tf.Tensor  # (sentences, slots).
    memories: list[Memory]
    context: Any


def empty_cache(context: Any, sentences: tf.Tensor, arch: Architecture) -> SharedCache:
    """`context` is any nest with a row for each sentence. The one slot is there to be copied."""
    heads, widths = arch.key_heads, (arch.d_k, arch.d_v)
    memory = Memory(*(_of_any_length(tf.zeros((sentences, heads, 1, w)), 2) for w in widths))
    one_slot = _of_any_length(tf.zeros((sentences, 1), tf.int32), 1)
    return SharedCache(
        _Hypotheses(tf.range(sentences), tf.cast(one_slot, tf.float32) + HIDDEN),
        _Sentences(one_slot, [memory] * arch.depth("decoder"), context),
    )


def with_free_slots(cache: SharedCache, position: tf.Tensor, beam_size: int) -> SharedCache:
    is_full = tf.equal(position % _steps_between_copies(beam_size), 0)
    return seldom(is_full, lambda: _renewed(*cache, position, beam_size), lambda: cache)


class Ancestry:
    """One step's view of a cache that has free slots.

    Attributes:
        grid: Of the hypotheses, by sentence and beam.
        bias: (sentences, 1, beams, slots), which hides from each all but its ancestors and itself.
        positions: (sentences, slots).
        context: As given to `empty_cache`, for the same sentences.
    """

    def __init__(self, cache: SharedCache, position: tf.Tensor, beam_size: int, tile: int) -> None:
        steps = position % _steps_between_copies(beam_size)
        (sentence, sight), (self.positions, memories, self.context) = cache
        self._memories = list(memories)
        sentences, slots = tf.unstack(tf.shape(self.positions))
        beams = tf.math.unsorted_segment_sum(tf.ones_like(sentence), sentence, sentences)
        grid = self.grid = Grid(tf.range(beam_size) < beams[:, None], tile)
        slot = (steps * beam_size + grid.places)[:, None]
        sight = tf.where(tf.equal(tf.range(slots), grid.real(slot)), 0.0, sight)
        self._hypotheses = _Hypotheses(sentence, sight)
        self.bias = tf.gather(sight, grid.rows)
        heads = self._memories[0].keys.shape[1]
        self._written = tf.reshape(
            (grid.sentences[:, None] * heads + tf.range(heads)) * slots + slot, [-1]
        )
        self._shapes = [tf.shape(x) for x in memories[0]]

    def add(self, layer: int, keys: tf.Tensor, values: tf.Tensor) -> Memory:
        """The layer's keys and values, with those of this step, which have a row each."""

        def written(old: tf.Tensor, new: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
            rows, new = (tf.reshape(x, (-1, old.shape[3])) for x in (old, new))
            # A scatter would copy it all. This buffer is the search's own, from `_renewed`.
            rows = tf.raw_ops.InplaceUpdate(x=rows, i=self._written, v=new)
            return tf.reshape(rows, shape)

        self._memories[layer] = Memory(
            *map(written, self._memories[layer], (keys, values), self._shapes)
        )
        return self._memories[layer]

    def cache(self) -> SharedCache:
        return SharedCache(
            self._hypotheses, _Sentences(self.positions, self._memories, self.context)
        )


def _steps_between_copies(beam_size: int) -> int:
    return max(1, min(_MOST_STEPS_BETWEEN_COPIES, _MOST_FREE_SLOTS // beam_size))


def _renewed(
    hypotheses: _Hypotheses, old: _Sentences, position: tf.Tensor, beam_size: int
) -> SharedCache:
    """Free slots come first, so that a slot's place does not depend on the other sentences."""
    free = _steps_between_copies(beam_size) * beam_size
    going_on, sentence = tf.unique(hypotheses.sentence)
    spare = common_count(tf.size(going_on)) - tf.size(going_on)
    going_on = tf.pad(going_on, [[0, spare]])  # Like sentences that have ended, these have no beam.
    sight = tf.math.unsorted_segment_max(hypotheses.sight, sentence, tf.size(going_on))
    is_seen = tf.cast(tf.equal(sight, 0), tf.int32)
    count = tf.reduce_max(tf.reduce_sum(is_seen, axis=1))
    margins = [[0, 0], [free, common_length(free + count) - free - count]]
    kept = tf.math.top_k(is_seen, count).indices

    sight = tf.gather(hypotheses.sight, tf.gather(kept, sentence), batch_dims=1)
    positions = tf.gather(tf.gather(old.positions, going_on), kept, batch_dims=1)
    positions = tf.pad(positions, margins)
    slots = tf.range(tf.shape(positions)[1])
    heads = old.memories[0].keys.shape[1]
    starts = (going_on[:, None] * heads + tf.range(heads)) * tf.shape(old.positions)[1]
    rows = starts[:, :, None] + tf.pad(kept, margins)[:, None]

    def moved(x: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.reshape(x, (-1, x.shape[3])), rows)

    return SharedCache(
        _Hypotheses(sentence, tf.pad(sight, margins, constant_values=HIDDEN)),
        _Sentences(
            tf.where(slots < free, position + slots // beam_size, positions),
            tf.nest.map_structure(moved, old.memories),
            tf.nest.map_structure(lambda x: tf.gather(x, going_on), old.context),
        ),
    )


def _of_any_length(x: tf.Tensor, axis: int) -> tf.Tensor:
    """The loop lets an axis change only if it enters unknown, or empty."""
    shape = [None if i == axis else size for i, size in enumerate(x.shape)]
    return tf.compat.v1.placeholder_with_default(x, shape)
