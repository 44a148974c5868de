"""The small files of a model's folder."""

from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_json import read_json


def read_object(path: Path, *, required: bool = True) -> dict[str, Any]:
    if not required and not path.exists():
        return {}
    content = read_json(existing(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged: it holds no JSON object.")
    return content


def existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing.")
    return path
