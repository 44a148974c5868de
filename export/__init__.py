"""Exports for TensorFlow Serving and CTranslate2."""

from keras_transformer.export.ctranslate2_model import export_ctranslate2
from keras_transformer.export.saved_model import export_saved_model

__all__ = ["export_ctranslate2", "export_saved_model"]
