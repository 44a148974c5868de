"""The file beside an output that says where each of its entries came from. It is a stored format.

It is JSON Lines, so that git merges it line by line. The first line has the version and the target
language. Each other is `[key, state, source digest, text digest, confidence]`.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import check_version
from keras_transformer.common.languages import check_direction
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats.document import Key, Origin

FORMAT_VERSION = 1
_STATES = ("new", "doubtful", "copied", "reviewed", "stale")
_MOST_CHARACTERS = 200_000_000


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def record_path(output: Path) -> Path:
    """Hidden, since Android's build and many loaders take every other file in the folder."""
    output = output.resolve()
    return output.with_name(f".{output.name}.record")


def read_record(output: Path, language: str | None) -> list[tuple[Key, Origin]]:
    path, origins = record_path(output), []
    if not path.is_file():
        return []
    for number, line in enumerate(TextFile(path).text(_MOST_CHARACTERS).splitlines(), 1):
        try:
            value = json.loads(line) if line.strip() else None
            if number == 1:
                stated = str(check_version(value, FORMAT_VERSION, path).get("target_lang") or "")
                check_direction(output, (None, stated), (None, language), "the model")
            elif value is not None:
                origins.append(_entry_of(value))
        except InputError:
            raise
        except (ValueError, RecursionError):
            raise InputError(
                f"{path} is damaged on line {number}. Mend it, or delete it: all that {output} "
                "holds then counts as reviewed."
            ) from None
    return origins


def record_text(origins: list[tuple[Key, Origin]], language: str | None) -> str:
    header = {"format_version": FORMAT_VERSION, "target_lang": language}
    lines = [header, *([key, *origin] for key, origin in origins)]
    return "".join(f"{json.dumps(line, separators=(',', ':'))}\n" for line in lines)


def _entry_of(value: Any) -> tuple[Key, Origin]:
    match value:
        case [[*key], state, str(source), str(text), float() | int() | None as confidence] if (
            state in _STATES and all(isinstance(part, str | int) for part in key)
        ):
            return tuple(key), Origin(state, source, text, confidence)
    raise ValueError(value)
