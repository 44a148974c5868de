import tensorflow as tf

from keras_transformer.protection import Request
from keras_transformer.text.cleaning import as_strings


def request_of(texts, glossary="", markup=False):
    """Rows of English, which are split into sentences."""
    yes, glossaries = tf.fill([len(texts)], True), as_strings([glossary] * len(texts))
    return Request(as_strings(texts), glossaries, yes & markup, yes[0], yes, yes)
