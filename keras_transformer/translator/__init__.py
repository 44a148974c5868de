"""A model with its tokenizer: translating, storing, scoring and drawing attention."""

from keras_transformer.translator import storage
from keras_transformer.translator.attention import Attention, require_matplotlib
from keras_transformer.translator.evaluation import Evaluation, Evaluator
from keras_transformer.translator.glossary import Glossary, GlossarySource, as_glossary
from keras_transformer.translator.translator import Translation, Translator

__all__ = [
    "Attention",
    "Evaluation",
    "Evaluator",
    "Glossary",
    "GlossarySource",
    "Translation",
    "Translator",
    "as_glossary",
    "require_matplotlib",
    "storage",
]
