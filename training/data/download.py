"""Fetches a recipe's files into a cache, and checks their sums."""

import logging
import os
from pathlib import Path

import pooch

from keras_transformer.common.errors import InputError
from keras_transformer.training.config import Download

logger = logging.getLogger(__name__)


def download(files: Download) -> Path:
    """The folder that holds them. A file gets its name only when it is whole and right."""
    cache = os.environ.get("KERAS_TRANSFORMER_CACHE") or pooch.os_cache("keras-transformer")
    folder = Path(cache, files.name)
    store = pooch.create(folder, files.url, registry=dict(files.sha256), retry_if_failed=2)
    pooch.get_logger().setLevel(logging.WARNING)
    for name in files.sha256:
        if not (folder / name).exists():
            logger.info(f"Downloading {name} to {folder}.")
        try:
            store.fetch(name)
        except (OSError, ValueError) as error:
            reason = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
            raise InputError(
                f"Cannot download {store.get_url(name)} ({reason}). Run this again to retry, or "
                "name a folder that holds the files with --data-dir."
            ) from error
    return folder


def warn_of_other_files(files: Download, folder: Path) -> None:
    for name, wanted in files.sha256.items():
        if (folder / name).is_file() and pooch.file_hash(str(folder / name)) != wanted:
            logger.warning(f"{folder / name} differs from the file that the recipe was made for.")
