"""Ids to ids, fast: prepared weights, kernels, the cache and batching. It knows no text."""

from keras_transformer.engine import private_ops
from keras_transformer.engine.batching import (
    Batching,
    emptied,
    one_for_each_core,
    padded,
    row_lengths,
)
from keras_transformer.engine.choosing import network_of
from keras_transformer.engine.generation import Generator
from keras_transformer.engine.loading import cores_to_come, load_for_this_machine
from keras_transformer.engine.own_model import OwnModel, can_decode
from keras_transformer.engine.resources import keep_apart
from keras_transformer.engine.shortlist import Shortlist
from keras_transformer.engine.starting import quick_start, with_optimisers
from keras_transformer.engine.tracing import Traces, is_one_piece, traced_once
