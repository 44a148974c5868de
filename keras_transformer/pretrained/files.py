"""The small files of a model's folder."""

from pathlib import Path
from typing import Any, TypeVar

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_json import read_json
from keras_transformer.common.settings import Settings

_Config = TypeVar("_Config", bound=Settings)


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


def checked(kind: type[_Config], values: dict[str, Any], subject: str) -> _Config:
    try:
        return kind.checked(values)
    except InputError as error:
        raise InputError(f"{subject} cannot be imported. {error}") from None
