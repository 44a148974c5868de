"""A model with its tokenizer: translating, storing, scoring and drawing attention."""

from keras_transformer.protection import Glossary
from keras_transformer.translator import storage
from keras_transformer.translator.attention import Attention, require_matplotlib
from keras_transformer.translator.graph import SIGNATURE_INPUTS, TranslationGraph
from keras_transformer.translator.searching import NO_SCORE, Search
from keras_transformer.translator.settings import TranslationSettings
from keras_transformer.translator.translator import Translation, Translator

__all__ = ["Attention", "Glossary", "Translation", "TranslationSettings", "Translator"]
