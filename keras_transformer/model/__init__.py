"""The Transformer, and its description."""

from keras_transformer.architecture import Architecture
from keras_transformer.model.copying import as_plain, is_int8, plain_copy
from keras_transformer.model.generating import generate
from keras_transformer.model.transformer import PRESETS, Transformer

__all__ = ["PRESETS", "Architecture", "Transformer", "as_plain", "plain_copy"]
