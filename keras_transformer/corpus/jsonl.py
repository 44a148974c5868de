"""Pairs from JSON Lines, flat or under the key "translation"."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.common.safe_json import check_nesting, unique_keys
from keras_transformer.common.text_files import TextFile
from keras_transformer.corpus.columns import HOW_TO_CHOOSE, Choice, fold
from keras_transformer.corpus.language_labels import major_language, matching_language
from keras_transformer.corpus.lines import lines_of
from keras_transformer.corpus.records import BadRows, Record, take_sample, tidy
from keras_transformer.corpus.rows import MAX_CELLS

_SAMPLE_OBJECTS = 200
_SURROGATE = re.compile("[\ud800-\udfff]")
# Numbers stay as they were written, and a control character needs no escape.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, object_pairs_hook=unique_keys, strict=False
)


def read_jsonl(file: TextFile, choice: Choice, bad_rows: BadRows) -> Iterator[Record]:
    if re.match(r"\s*(\[\s*\{|\{\s*[\r\n])", next(file.blocks())):
        raise InputError(
            f"{file.path} is one JSON document, not JSON Lines. Write one object on each line: "
            "for an array, jq -c '.[]' does that."
        )
    objects = _read_objects(file, bad_rows)
    sample = take_sample(objects, _SAMPLE_OBJECTS, lambda item: len(repr(item)))
    if not sample:
        return
    source, target = _choose_keys([fields for _, fields in sample], choice, str(file.path))
    choice.labels[:] = source, target
    for line, fields in chain(sample, objects):
        try:
            yield Record(_text(fields, source, target), _text(fields, target, source), line)
        except ValueError as error:
            bad_rows.add(line, str(error))


def _read_objects(file: TextFile, bad_rows: BadRows) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(lines_of(file), 1):
        if not (text := text.strip().lstrip("\ufeff")):
            continue
        try:
            check_nesting(text)
            fields = _DECODER.decode(text)
        except json.JSONDecodeError as error:
            bad_rows.add(line, f"not valid JSON at column {error.colno} ({error.msg})")
        except ValueError as error:
            bad_rows.add(line, str(error))
        else:
            if not isinstance(fields, dict):
                bad_rows.add(line, "not a JSON object")
            elif isinstance(nested := fields.get("translation"), dict):
                yield line, nested
            elif fields:
                yield line, fields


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
