"""Opens what `translate`, `evaluate` and `export` are given: a model, and a glossary for it."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_transformer_cli.arguments import given

if TYPE_CHECKING:
    from keras_transformer.protection import Glossary
    from keras_transformer.translator import Translator


def open_translator(path: Path, patterns: list[str] | None = None, **settings: Any) -> "Translator":
    """`patterns` add to the model's own. Settings that are None stay as they are."""
    from keras_transformer import Translator

    translator = Translator.load(path)
    own = () if settings.get("placeholders") is False else translator.settings.placeholder_patterns
    patterns = list(dict.fromkeys([*own, *(patterns or [])]))
    return translator.with_settings(**given(**settings), placeholder_patterns=patterns)


def open_glossary(path: Path | None, translator: "Translator") -> "Glossary | None":
    from keras_transformer.protection import as_glossary

    if path is None:
        return None
    with _flags_explained(path):
        return as_glossary(path, translator.metadata)


@contextlib.contextmanager
def _flags_explained(path: Path) -> Iterator[None]:
    """The reader's messages name its flags, which do not apply to a glossary."""
    from keras_transformer import InputError

    def explained(message: str) -> str:
        advice = (
            " For a glossary, give such flags to `corpus --unfiltered --data "
            f"{path}`, and use what that prints."
        )
        return message + advice * (" --" in message)

    def explain(record: logging.LogRecord) -> bool:
        record.msg, record.args = explained(record.getMessage()), None
        return True

    reader = logging.getLogger("keras_transformer.text")
    reader.addFilter(explain)
    try:
        yield
    except InputError as error:
        raise InputError(explained(str(error))) from None
    finally:
        reader.removeFilter(explain)
