"""The small files of a model's folder."""

from pathlib import Path
from typing import Any

import sentencepiece

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_json import read_json
from keras_transformer.text.subwords import processor_of


def read_object(path: Path, *, required: bool = True) -> dict[str, Any]:
    if not required and not path.exists():
        return {}
    content = read_json(existing(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged: it holds no JSON object.")
    return content


def read_subwords(path: Path) -> sentencepiece.SentencePieceProcessor:
    model = existing(path).read_bytes()
    try:
        return processor_of(model)
    except InputError as error:
        raise InputError(f"{path} is not a SentencePiece model, or it is damaged.") from error


def existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing.")
    return path
