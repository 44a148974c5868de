"""Text to ids and back. Its modules need tensorflow-text, so they load only when they are named."""

from keras_transformer.common import old_paths

__all__ = [
    "cleaning",
    "markup",
    "placeholders",
    "sentences",
    "spans",
    "tables",
    "terms",
    "tokenizer",
    "vocabulary",
    *old_paths.READER_NAMES_IN_TEXT,
]

__getattr__ = old_paths.getattr_of(__name__)
