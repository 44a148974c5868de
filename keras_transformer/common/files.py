"""Writing files so that a crash leaves the old one or the new one, and reading our JSON."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_json import read_json


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to write to. If that goes well, the file is synced and renamed to `path`."""
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Clears what a killed `replacing` left, in a folder that no other process is writing."""
    for path in folder.rglob(".partial-[0-9]*-*"):
        if path.is_file():
            path.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_versioned(path: Path, version: int, content: dict[str, Any]) -> None:
    text = json.dumps({"format_version": version, **content}, indent=2, ensure_ascii=False)
    write_bytes(path, f"{text}\n".encode())


def read_versioned(path: Path, newest_version: int) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is missing.")
    return check_version(read_json(path), newest_version, path)


def check_version(content: Any, newest_version: int, path: Path) -> dict[str, Any]:
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{path} is damaged: it names no format version.")
    if version > newest_version:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {newest_version}. "
            "Upgrade keras-transformer-nmt."
        )
    return content
