"""Text to ids and back. Its modules need tensorflow-text, so they load only when they are named."""

from keras_transformer.corpus import Corpus

__all__ = ["Corpus"]
