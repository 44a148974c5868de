"""One process at a time in a folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import remove_partial_files

LOCK = ".lock"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds a lock that ends with the process, however that ends. Leaves no empty new folder."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is training in {folder}.") from None
    try:
        remove_partial_files(folder)
        yield
    finally:
        lock.release()
        if is_new and all(path.name == LOCK for path in folder.iterdir()):
            (folder / LOCK).unlink(missing_ok=True)
            folder.rmdir()
