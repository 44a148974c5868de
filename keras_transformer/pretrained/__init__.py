"""Pretrained Marian models, such as those of OPUS-MT, as translators of ours."""

from keras_transformer.pretrained.importing import import_marian

__all__ = ["import_marian"]
