"""Finds a model's folder, on disk or on the Hugging Face Hub."""

import logging
import os
import re
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import reason_of
from keras_transformer.pretrained.config import read_config
from keras_transformer.pretrained.tensors import (
    INSTALL,
    SAFETENSORS,
    TORCH,
    has_weights,
    import_torch,
)

logger = logging.getLogger(__name__)

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_DESCRIPTIONS = ["*config.json", "*vocab.json", "added_tokens.json", "*.spm"]


def locate(source: str | os.PathLike[str]) -> Path:
    path = Path(source)
    if path.is_dir():
        return path
    if path.exists() or not (isinstance(source, str) and _HUB_NAME.fullmatch(source)):
        raise InputError(
            f"{path} {'is a file' if path.exists() else 'does not exist'}. Expected a model's "
            "folder, or a name such as Helsinki-NLP/opus-mt-en-de."
        )
    logger.info(f"Fetching {source} from the Hugging Face Hub.")
    # Whatever can be refused is refused before the weights, and those come in one format only.
    read_config(_download(source, _DESCRIPTIONS))
    folder = _download(source, [*_DESCRIPTIONS, *_patterns(SAFETENSORS)])
    if not has_weights(folder, SAFETENSORS):
        import_torch()
        folder = _download(source, [*_DESCRIPTIONS, *_patterns(TORCH)])
    return folder


def _patterns(weights: str) -> list[str]:
    """The whole file, or its shards and their index."""
    return [weights, weights.replace(".", "-*-of-*."), f"{weights}.index.json"]


def _download(name: str, patterns: list[str]) -> Path:
    try:
        import huggingface_hub
    except ImportError as error:
        raise InputError(f"Downloading a model needs huggingface_hub: {INSTALL}") from error
    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # Its own, and those of whichever HTTP client it uses.
        raise InputError(
            f"{name} is no folder, and cannot be downloaded: {reason_of(error)}"
        ) from error
