"""Which languages a run is in: its settings', its parent's or its files'."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keras_transformer.common.directions import Repertoire
from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import (
    Languages,
    OtherLanguages,
    check_direction,
    languages_of,
)
from keras_transformer.training.config import TrainingConfig
from keras_transformer.training.data.corpora import TrainingData
from keras_transformer.translator import storage


def with_inherited_languages(config: TrainingConfig) -> TrainingConfig:
    """A fine-tuned model's languages choose among a corpus', unless the user has chosen."""
    if not config.init_from or config.data.new_languages:
        return config
    source, target = _parents_languages(config.init_from)
    if _is_among_several(_named_in(config), config.init_from):
        return config.with_defaults(_as_settings(source, target))
    with _advice_on_new_languages():
        check_direction("The languages given", _named_in(config), (source, target), "the model")
    return config.with_defaults(_as_settings(source, target))


def languages_of_run(config: TrainingConfig, data: TrainingData) -> Languages:
    """Those that the settings name, and otherwise those that the files do."""
    if config.data.new_languages and not config.init_from:
        raise InputError("'data.new_languages' is for fine-tuning: `train --from MODEL`.")
    if (
        config.init_from
        and not config.data.new_languages
        and any(_parents_languages(config.init_from))
    ):
        with _advice_on_new_languages():
            return data.languages(_named_in(config), "the model")
    if all(_named_in(config)):
        return _named_in(config)
    try:
        return data.languages(_named_in(config), "the direction asked for")
    except OtherLanguages as error:
        raise InputError(
            f"{error} Choose with `train --source-lang CODE --target-lang CODE`."
        ) from None


def told_of(languages: Languages, config: TrainingConfig) -> TrainingConfig:
    """A parent that has several directions is asked for the run's, by its own prefix or tokens."""
    if not config.init_from or len((parent := _repertoire(config.init_from)).pairs) < 2:
        return config
    is_users_own = config.translation.model_fields_set & parent.own.cue.keys()
    # A new language takes over the words or the tokens of the parent's own direction.
    is_new = config.data.new_languages and not parent.closest(*languages)
    if is_users_own or (is_new and parent.closest(None, None)):
        return config
    return config.with_defaults({"translation": parent.choose(*languages).cue})


def _is_among_several(languages: Languages, path: Path) -> bool:
    parent = _repertoire(path)
    return len(parent.pairs) > 1 and parent.closest(*languages) is not None


def _as_settings(source: str | None, target: str | None) -> dict[str, Any]:
    return {"data": {"source_lang": source, "target_lang": target}}


def _repertoire(path: Path) -> Repertoire:
    description = storage.read_description(storage.locate(path))
    return Repertoire.of(description.get("metadata") or {}, description.get("settings") or {})


def _named_in(config: TrainingConfig) -> Languages:
    return config.data.source_lang, config.data.target_lang


def _parents_languages(path: Path) -> Languages:
    return languages_of(storage.read_description(storage.locate(path)).get("metadata") or {})


@contextlib.contextmanager
def _advice_on_new_languages() -> Iterator[None]:
    try:
        yield
    except OtherLanguages as error:
        raise InputError(f"{error} To teach it others, set 'data.new_languages' to true.") from None
