"""Puts a folder in place as the next numbered version: whole, or not at all.

The server loads any numbered folder as soon as it sees one, and ignores all other names.
"""

import contextlib
import fcntl
import glob
import os
import shutil
import socket
import uuid
from collections.abc import Iterator
from pathlib import Path

from keras_transformer.common.files import sync
from keras_transformer.translator import storage


@contextlib.contextmanager
def staging(base: Path) -> Iterator[Path]:
    """Yields a new hidden folder in `base`, and removes it unless it has been published."""
    base.mkdir(parents=True, exist_ok=True)
    # A lock may not reach other machines that share the folder, so each clears only its own.
    prefix = f".partial-{socket.gethostname()}."
    folder = base / f"{prefix}{uuid.uuid4().hex}"
    descriptor = os.open(base, os.O_RDONLY)
    try:
        # Every running export holds a shared lock. With none, what is staged was left by a kill.
        if _locked(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB):
            for abandoned in base.glob(glob.escape(prefix) + "[0-9a-f]" * 32):
                shutil.rmtree(abandoned, ignore_errors=True)
        _locked(descriptor, fcntl.LOCK_SH)
        folder.mkdir()  # Not mkdtemp, whose folders a server under another user cannot read.
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


def publish(folder: Path) -> Path:
    """Renames a staged folder to one more than the highest version beside it."""
    sync(*folder.rglob("*"), folder)
    base = folder.parent
    number = max(storage.versions(base), default=0) + 1
    # A rename never replaces a folder that holds anything: of two exports, one gets the number.
    while not _renamed(folder, base / str(number)):
        number += 1
    sync(base)
    return base / str(number)


def _renamed(folder: Path, target: Path) -> bool:
    try:
        folder.rename(target)
    except OSError:
        if not os.path.lexists(target):
            raise
        return False
    return True


def _locked(descriptor: int, how: int) -> bool:
    try:
        fcntl.flock(descriptor, how)
    except OSError:  # Another holds it, or this file system has no locks.
        return False
    return True
