"""Writing files so that a crash leaves the old one or the new one, and reading our JSON."""

import contextlib
import fcntl
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from keras_transformer.common.errors import InputError
from keras_transformer.common.safe_json import read_json

_LOCK = "-lock"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden name for a file or a folder, which is synced and renamed to `path` if whole.

    A file keeps the permissions of the one that it replaces. A folder replaces only an empty one.
    What a killed process has left in the same folder is removed.
    """
    _remove_abandoned(path.parent)
    name = f".partial-{os.getpid()}-{secrets.token_hex(4)}"
    partial = path.with_name(name + path.suffix[:20])
    try:
        with _claimed(path.with_name(name + _LOCK)):
            try:
                if path.is_file():
                    partial.touch()
                    shutil.copymode(path, partial)
                yield partial
                sync(partial, *partial.rglob("*"))
                partial.replace(path)
            finally:
                _remove(partial)
    except OSError as error:
        # A failed write names no file, and the hidden name would mean nothing to the user.
        if error.strerror and (not error.filename or name in str(error.filename)):
            error.filename = str(path)
        raise


@contextlib.contextmanager
def _claimed(lock: Path) -> Iterator[None]:
    """The lock ends with the process, so that a later one can tell what a kill has left."""
    with lock.open("wb") as stream:
        try:
            with contextlib.suppress(OSError):  # Some file systems have no locks.
                fcntl.flock(stream, fcntl.LOCK_EX)
            yield
        finally:
            lock.unlink(missing_ok=True)


def _remove_abandoned(folder: Path) -> None:
    for lock in folder.glob(f".partial-[0-9]*-*{_LOCK}"):
        with contextlib.suppress(OSError), lock.open("r+b") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for path in folder.glob(lock.name.removesuffix(_LOCK) + "*"):
                if path != lock:
                    _remove(path)
            lock.unlink()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def open_packed(partial: Path, path: Path) -> BinaryIO:
    """Opens `partial` for writing, with the compression that the name of `path` asks for."""
    suffix = path.suffix.lower()[1:]
    if suffix not in ("gz", "bz2", "xz", "zst"):
        return partial.open("wb")
    return xopen(partial, "wb", threads=0, format=suffix)


def names_in(folder: Path) -> list[str]:
    """A missing folder is empty. An unreadable one is an error, which `glob` would hide."""
    try:
        return [path.name for path in folder.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, which appears at `path` whole or not at all."""
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} already exists. Choose a new folder.")
    path = path.resolve()
    made = [parent for parent in path.parents if not parent.exists()]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.mkdir()
            yield partial
    except BaseException:
        with contextlib.suppress(OSError):
            for parent in made:
                parent.rmdir()
        raise


def sync(*paths: Path) -> None:
    """Returns once these files and folders are on the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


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
