"""Files whose strings are translated in place. It needs no TensorFlow, and none of it is public."""

from keras_transformer.documents.formats import Report, is_document, translate_document

__all__ = ["Report", "is_document", "translate_document"]
