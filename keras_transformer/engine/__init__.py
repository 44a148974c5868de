"""Ids to ids, fast: prepared weights, kernels, the cache and batching. It knows no text."""

from keras_transformer.engine import int8, shortlist
from keras_transformer.engine.batching import emptied, map_in_batches, padded, row_lengths
from keras_transformer.engine.network import network_of
from keras_transformer.engine.tracing import traced_once

__all__ = [
    "emptied",
    "int8",
    "map_in_batches",
    "network_of",
    "padded",
    "row_lengths",
    "shortlist",
    "traced_once",
]
