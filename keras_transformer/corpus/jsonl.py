"""Pairs from JSON Lines, flat or under the key "translation"."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.common.text_files import TextFile
from keras_transformer.corpus.columns import HOW_TO_CHOOSE, Choice, fold
from keras_transformer.corpus.language_labels import major_language, matching_language
from keras_transformer.corpus.records import Record
from keras_transformer.formats.jsonl import read_objects
from keras_transformer.formats.lines import BadRow, take_sample, tidy
from keras_transformer.formats.table import MAX_CELLS

_SAMPLE_OBJECTS = 200
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_jsonl(file: TextFile, choice: Choice, bad_row: BadRow) -> Iterator[Record]:
    objects = (
        (line, fields["translation"] if isinstance(fields.get("translation"), dict) else fields)
        for line, fields in read_objects(file, bad_row)
    )
    sample = take_sample(objects, _SAMPLE_OBJECTS, lambda item: len(repr(item)))
    if not sample:
        return
    source, target = _choose_keys([fields for _, fields in sample], choice, str(file.path))
    choice.labels[:] = source, target
    for line, fields in chain(sample, objects):
        try:
            yield Record(_text(fields, source, target), _text(fields, target, source), line)
        except ValueError as error:
            bad_row(line, str(error))


def _choose_keys(sample: list[dict[str, Any]], choice: Choice, name: str) -> list[str]:
    names = list({fold(key): key for fields in sample for key in fields}.values())
    if not names:
        raise InputError(f'{name} holds no pairs: its objects under "translation" are empty.')
    if len(names) > MAX_CELLS:
        raise InputError(f"{name} is past the limit of {MAX_CELLS:,} different keys.")
    usable = [index for index, key in enumerate(names) if fold(key) != "id" or len(names) == 2]
    found = choice.resolve(names, usable, name)
    if not found:
        # The order of keys means nothing in JSON, and published corpora sort them.
        raise InputError(
            f"{name} has the keys {listing(names)}, which do not say which is the source. "
            + HOW_TO_CHOOSE
        )
    return [names[index] for index in found]


def _respelt(key: str, names: list[str]) -> str | None:
    """The name that stands for `key` in an object that spells it otherwise."""
    matches = [name for name in names if fold(name) == fold(key)]
    if not matches and major_language(key):
        matches = [names[index] for index in matching_language(key, names)]
    return matches[0] if len(matches) == 1 else None


def _text(fields: dict[str, Any], key: str, other_side: str) -> str:
    if key not in fields:
        key = _respelt(key, [name for name in fields if fold(name) != fold(other_side)]) or key
    value = fields.get(key)
    # A float can only be the NaN that Python writes for a missing value.
    if value is None or isinstance(value, float):
        return ""
    if not isinstance(value, str):
        raise ValueError(f"the value of {listing([key])} is not text")
    if not value.isascii() and _SURROGATE.search(value):
        raise ValueError(f"the value of {listing([key])} holds half of a surrogate pair")
    return tidy(value)
