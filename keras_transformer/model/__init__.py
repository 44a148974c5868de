"""The Transformer, and what `fit` needs for it: a loss, metrics, a schedule and an optimizer."""

from keras_transformer.model.copying import plain_copy
from keras_transformer.model.dropout import copies, dropout_states
from keras_transformer.model.losses import TokenCrossentropy
from keras_transformer.model.metrics import Perplexity, TokenAccuracy
from keras_transformer.model.muon import Muon
from keras_transformer.model.schedule import WarmupSchedule
from keras_transformer.model.transformer import PRESETS, Transformer

__all__ = [
    "PRESETS",
    "Muon",
    "Perplexity",
    "TokenAccuracy",
    "TokenCrossentropy",
    "Transformer",
    "WarmupSchedule",
    "copies",
    "dropout_states",
    "plain_copy",
]
