"""Carries a user's cache and context through the search, which moves only tensors with rows."""

from typing import Any

import tensorflow as tf

_PROJECTED_MEMORY = {"keys", "values", "mask"}


class State:
    """Either may be any nest, and may hold scalars and None.

    Attributes:
        cache, context: As the search takes them: tensors with a row for each sentence.
    """

    def __init__(self, cache: Any, context: Any, rows: tf.Tensor) -> None:
        self._first_cache, self._whole_context = cache, context
        self._is_scalar = [_rank(leaf) == 0 for leaf in tf.nest.flatten(cache)]
        self.cache = self.carried(cache, rows)
        leaves = tf.nest.flatten(context)
        self.context = {place: leaf for place, leaf in enumerate(leaves) if _rank(leaf)}
        self._is_shared = _shared_by_beams(context)

    def carried(self, cache: Any, rows: tf.Tensor) -> dict[int, tf.Tensor]:
        """The tensors of a step's `cache`, by their place in it."""
        leaves, first = tf.nest.flatten(cache), tf.nest.flatten(self._first_cache)
        if [leaf is None for leaf in leaves] != [leaf is None for leaf in first]:
            raise ValueError(
                "`decode_step` must return a cache with the same entries as `start_decoding` "
                "gave. For a step that passes a mask, start from `empty_cache(n, masked=True)`."
            )
        return {
            place: tf.fill([rows], leaf) if self._is_scalar[place] else tf.convert_to_tensor(leaf)
            for place, leaf in enumerate(leaves)
            if leaf is not None
        }

    def cache_from(self, carried: dict[int, tf.Tensor]) -> Any:
        leaves = {place: x[0] if self._is_scalar[place] else x for place, x in carried.items()}
        return _with_leaves(self._first_cache, leaves)

    def context_from(self, carried: dict[int, tf.Tensor], hypotheses: tf.Tensor) -> Any:
        """With a row for each hypothesis, except where a decoder shares them among its beams."""

        def repeated(x: tf.Tensor) -> tf.Tensor:
            return tf.gather(x, tf.range(hypotheses) // (hypotheses // tf.shape(x)[0]))

        leaves = {
            place: x if self._is_shared[place] else repeated(x) for place, x in carried.items()
        }
        return _with_leaves(self._whole_context, leaves)


def _rank(leaf: Any) -> int:
    return len(getattr(leaf, "shape", ()))


def _with_leaves(nest: Any, new: dict[int, tf.Tensor]) -> Any:
    leaves = [new.get(place, leaf) for place, leaf in enumerate(tf.nest.flatten(nest))]
    return tf.nest.pack_sequence_as(nest, leaves)


def _shared_by_beams(context: Any) -> list[bool]:
    """For each leaf, whether it came from a decoder's `project_memory`."""
    if isinstance(context, dict):
        if set(context) == _PROJECTED_MEMORY and _rank(context["mask"]) == 4:
            return [True] * len(context)
        context = [context[key] for key in sorted(context)]
    if isinstance(context, list | tuple):
        return [is_shared for part in context for is_shared in _shared_by_beams(part)]
    return [False] * len(tf.nest.flatten(context))
