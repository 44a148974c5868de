"""Finds a model's files, on disk or on the Hugging Face Hub."""

import itertools
import logging
import os
import re
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.utils import tqdm

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import reason_of
from keras_transformer.pretrained.card import CARD
from keras_transformer.pretrained.tensors import SAFETENSORS, TORCH, has_weights, import_torch

logger = logging.getLogger(__name__)

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Source:
    """A folder, or a name whose files are downloaded only as they are asked for."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self._path, self._patterns = Path(source), ["*config.json", CARD]
        self._name = None if self._path.is_dir() else str(source)
        if self._name is None:
            return
        if self._path.exists() or not (isinstance(source, str) and _HUB_NAME.fullmatch(source)):
            raise InputError(
                f"{source} {'is a file' if self._path.exists() else 'does not exist'}. Expected a "
                "model's folder, or a name such as google-t5/t5-small."
            )
        logger.info(f"Fetching {source} from the Hugging Face Hub.")

    def with_files(self, *patterns: str, shows_progress: bool = False) -> Path:
        """The folder, with the configuration and these files too."""
        if self._name is None:
            return self._path
        self._patterns += patterns
        try:
            folder = huggingface_hub.snapshot_download(
                self._name, allow_patterns=self._patterns, tqdm_class=_bars(int(shows_progress))
            )
        except Exception as error:  # Its own, and those of whichever HTTP client it uses.
            raise InputError(
                f"{self._name} is no folder, and cannot be downloaded: {reason_of(error)}"
            ) from error
        return Path(folder)

    def with_weights(self) -> Path:
        """In one format only."""
        folder = self.with_files(*_whole_or_in_shards(SAFETENSORS), shows_progress=True)
        if self._name is None or has_weights(folder, SAFETENSORS):
            return folder
        import_torch()
        return self.with_files(*_whole_or_in_shards(TORCH), shows_progress=True)


def _bars(count: int) -> type[tqdm]:
    """Of the several progress bars of a download, shows so many that count bytes."""
    numbers = itertools.count()

    class Bar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            if kwargs.get("unit") != "B" or next(numbers) >= count:
                kwargs["disable"] = True
            super().__init__(*args, **{**kwargs, "leave": False})

    return Bar


def _whole_or_in_shards(weights: str) -> list[str]:
    return [weights, weights.replace(".", "-*-of-*."), f"{weights}.index.json"]
