"""The Transformer of "Attention Is All You Need" for Keras."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from keras_transformer import layers
from keras_transformer.common import old_paths
from keras_transformer.common.errors import InputError
from keras_transformer.model import (
    Muon,
    Perplexity,
    TokenAccuracy,
    TokenCrossentropy,
    Transformer,
    WarmupSchedule,
)

if TYPE_CHECKING:
    from keras_transformer.inference import TranslationSettings
    from keras_transformer.text.tokenizer import Tokenizer
    from keras_transformer.translator import Translator

__version__ = "0.1.0"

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
    "layers",
]

# Loaded on first use, so that the layers need nothing but Keras.
_LAZY_NAMES = {
    "TranslationSettings": "inference",
    "Tokenizer": "text.tokenizer",
    "Translator": "translator",
}
_LAZY_MODULES = ("corpus", "decoding", "export", "pretrained", "text", "training")


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _LAZY_NAMES:
        return getattr(importlib.import_module(f"{__name__}.{_LAZY_NAMES[name]}"), name)
    return old_paths.getattr_of(__name__)(name)


sys.meta_path.insert(0, old_paths.Finder())
