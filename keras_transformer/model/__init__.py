"""The Transformer."""

from keras_transformer.model.copying import plain_copy
from keras_transformer.model.transformer import PRESETS, Transformer

__all__ = ["PRESETS", "Transformer", "plain_copy"]
