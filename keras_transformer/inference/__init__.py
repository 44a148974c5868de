"""The TensorFlow graphs that `Translator` runs and that an export holds. None is public."""

from keras_transformer.inference.graph import NO_SCORE, SIGNATURE_INPUTS, TranslationGraph
from keras_transformer.inference.pieces import map_in_batches
from keras_transformer.inference.sampling_graph import Sampling, SamplingGraph
from keras_transformer.inference.settings import TranslationSettings

__all__ = [
    "NO_SCORE",
    "SIGNATURE_INPUTS",
    "Sampling",
    "SamplingGraph",
    "TranslationGraph",
    "TranslationSettings",
    "map_in_batches",
]
