"""The Transformer of "Attention Is All You Need" for Keras."""

import importlib
from typing import TYPE_CHECKING, Any

from keras_transformer import layers
from keras_transformer.common.errors import InputError
from keras_transformer.fitting import (
    Muon,
    Perplexity,
    TokenAccuracy,
    TokenCrossentropy,
    WarmupSchedule,
)
from keras_transformer.model import Transformer, generate

if TYPE_CHECKING:
    from keras_transformer.text.tokenizer import Tokenizer
    from keras_transformer.translator import TranslationSettings, Translator

__version__ = "0.2.0"

__all__ = [
    "InputError",
    "Muon",
    "Perplexity",
    "TokenAccuracy",
    "TokenCrossentropy",
    "Tokenizer",
    "Transformer",
    "TranslationSettings",
    "Translator",
    "WarmupSchedule",
    "generate",
    "layers",
]

# Loaded on first use, so that the layers need nothing but Keras.
_LAZY_NAMES = {
    "TranslationSettings": "translator",
    "Tokenizer": "text.tokenizer",
    "Translator": "translator",
}
_LAZY_MODULES = (
    "corpus",
    "decoding",
    "evaluation",
    "export",
    "pretrained",
    "text",
    "training",
    "translator",
)


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _LAZY_NAMES:
        return getattr(importlib.import_module(f"{__name__}.{_LAZY_NAMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
