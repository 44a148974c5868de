"""The TensorFlow graphs that `Translator` runs and that an export holds. None is public."""

from keras_transformer.inference import int8, shortlist
from keras_transformer.inference.graph import SIGNATURE_INPUTS, TranslationGraph
from keras_transformer.inference.pieces import map_in_batches
from keras_transformer.inference.sampling import Sampling, SamplingSearch
from keras_transformer.inference.searching import NO_SCORE, Search
from keras_transformer.inference.settings import TranslationSettings

__all__ = [
    "NO_SCORE",
    "SIGNATURE_INPUTS",
    "Sampling",
    "SamplingSearch",
    "Search",
    "TranslationGraph",
    "TranslationSettings",
    "int8",
    "map_in_batches",
    "shortlist",
]
