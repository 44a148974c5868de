"""JSON from files that we did not write: bounded in size and depth, with plain errors."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.common.text_files import TextFile

MAX_NESTING = 64
TOO_DEEP = f"it is nested past the limit of {MAX_NESTING} levels"
SAVE_AS_UTF8 = "save it as UTF-8"  # No flag names the encoding of a file of settings.
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)


def read_json(path: Path) -> Any:
    text = TextFile(path).text(advice=SAVE_AS_UTF8)
    try:
        check_nesting(text)
        return json.loads(text, object_pairs_hook=unique_keys)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from None


def check_nesting(text: str) -> None:
    """Runs before the parser, which would recurse once for each level."""
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        depth += bool(token[1]) - bool(token[2])
        if depth > MAX_NESTING:
            raise ValueError(TOO_DEEP)


def unique_keys(items: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(items)
    if len(fields) < len(items):
        ((key, _),) = Counter(key for key, _ in items).most_common(1)
        raise ValueError(f"the key {listing([key])} is given twice")
    return fields
