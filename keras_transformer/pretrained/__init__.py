"""Published models, such as T5 and those of OPUS-MT, as translators of ours."""

from keras_transformer.pretrained.loader import import_model

__all__ = ["import_model"]
