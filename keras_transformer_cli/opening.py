"""Opens what `translate`, `evaluate` and `export` are given: a model, and a glossary for it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_transformer_cli.arguments import given

if TYPE_CHECKING:
    from keras_transformer.translator import Glossary, Translator


def open_translator(path: Path, patterns: list[str] | None = None, **settings: Any) -> "Translator":
    """`patterns` add to the model's own. Settings that are None stay as they are."""
    from keras_transformer import Translator

    translator = Translator.load(path)
    own = () if settings.get("placeholders") is False else translator.settings.placeholder_patterns
    patterns = list(dict.fromkeys([*own, *(patterns or [])]))
    return translator.with_settings(**given(**settings), placeholder_patterns=patterns)


def open_glossary(path: Path | None, translator: "Translator") -> "Glossary | None":
    from keras_transformer.protection import as_glossary

    return None if path is None else as_glossary(path, translator.metadata)
