"""Published models, such as T5, BART, NLLB and those of OPUS-MT, as translators of ours."""

from keras_transformer.pretrained.loader import import_model, load

__all__ = ["import_model", "load"]
