"""Files whose strings are translated in place. It needs no TensorFlow, and none of it is public."""

from keras_transformer.documents.overwriting import check_replaceable, is_plain_text
from keras_transformer.documents.translating import Report, is_document, translate_document

__all__ = ["Report", "check_replaceable", "is_document", "is_plain_text", "translate_document"]
