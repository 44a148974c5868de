"""JSON Lines: one object on each line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_json import check_nesting, unique_keys
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats.lines import BadRow, lines_of

# Numbers stay as they were written, and a control character needs no escape.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, object_pairs_hook=unique_keys, strict=False
)
# JSON allows these as they are, but many readers end a line at them.
_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def read_objects(file: TextFile, bad_row: BadRow) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object that is not empty, with its line."""
    if re.match(r"\s*(\[\s*\{|\{\s*[\r\n])", next(file.blocks(), "")):
        raise InputError(
            f"{file.path} is one JSON document, not JSON Lines. Write one object on each line: "
            "for an array, jq -c '.[]' does that."
        )
    for line, text in enumerate(lines_of(file), 1):
        try:
            check_nesting(text)
            fields = _DECODER.decode(text.strip().lstrip("\ufeff") or "{}")
        except json.JSONDecodeError as error:
            bad_row(line, f"not valid JSON at column {error.colno} ({error.msg})")
        except ValueError as error:
            bad_row(line, str(error))
        else:
            if not isinstance(fields, dict):
                bad_row(line, "not a JSON object")
            elif fields:
                yield line, fields


def as_line(fields: dict[str, str]) -> bytes:
    return f"{json.dumps(fields, ensure_ascii=False).translate(_SEPARATORS)}\n".encode()
