"""A model with its tokenizer: translating, storing, scoring and drawing attention."""

from keras_transformer.protection import Glossary
from keras_transformer.translator import storage
from keras_transformer.translator.attention import Attention, require_matplotlib
from keras_transformer.translator.backends import ExportedBackend
from keras_transformer.translator.calibration import calibrated
from keras_transformer.translator.graph import TranslationGraph
from keras_transformer.translator.profile import Profile, profile_of
from keras_transformer.translator.results import limits_of
from keras_transformer.translator.searching import Search
from keras_transformer.translator.settings import TranslationSettings
from keras_transformer.translator.signatures import SIGNATURE_INPUTS
from keras_transformer.translator.tasks import NO_SCORE
from keras_transformer.translator.translator import Translation, Translator

__all__ = ["Attention", "Glossary", "Translation", "TranslationSettings", "Translator"]
