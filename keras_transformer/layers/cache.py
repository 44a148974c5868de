"""What self-attention keeps between steps, and what a step may see of it.

A cache holds "keys" and "values", (batch, key heads, slots, d_k or d_v). From the first step that
is given a mask it also holds "mask", (batch, slots), which is False at padding.
"""

from typing import TypeAlias

from keras import ops

from keras_transformer.common.tensors import Tensor
from keras_transformer.layers.masks import all_of, causal_mask, over_keys
from keras_transformer.layers.schemes import Positions, count_positions

Cache: TypeAlias = dict[str, Tensor]


class Slots:
    """The slots of a cache, followed by those of a step's `inputs`, whose padding `mask` marks."""

    def __init__(self, cache: Cache, inputs: Tensor, mask: Tensor) -> None:
        self._cache = cache
        self._is_single = inputs.shape[1] == 1
        batch, self._new, _ = ops.shape(inputs)
        self._past = ops.shape(cache["keys"])[2]
        self._mask = None
        if mask is not None or "mask" in cache:
            past = cache["mask"] if "mask" in cache else ops.ones((batch, self._past), "bool")
            new = ops.ones((batch, self._new), "bool") if mask is None else ops.cast(mask, "bool")
            self._mask = ops.concatenate([past, new], axis=1)

    def positions(self) -> Positions:
        positions = count_positions(self._past + self._new, self._mask)
        new = positions[:, -1:] if self._is_single else positions[:, self._past :]
        return Positions(queries=new, keys=positions)

    def visible(self) -> Tensor:
        """The mask of the step's attention, or None where it sees every slot."""
        if self._is_single:
            return over_keys(self._mask)
        earlier = causal_mask(self._new, self._past + self._new, offset=self._past)
        return all_of(over_keys(self._mask), earlier)

    def filled(self, keys: Tensor, values: Tensor) -> Cache:
        """The cache, grown by the step's keys and values."""
        cache = {
            "keys": ops.concatenate([self._cache["keys"], keys], axis=2),
            "values": ops.concatenate([self._cache["values"], values], axis=2),
        }
        return cache if self._mask is None else {**cache, "mask": self._mask}
