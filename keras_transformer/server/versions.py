"""Follows a folder of numbered versions, and serves the newest that works."""

import contextlib
import ctypes
import gc
import logging
import platform
import threading
import weakref
from collections.abc import Callable
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import reason_of
from keras_transformer.server.models import Model
from keras_transformer.translator import storage

logger = logging.getLogger(__name__)


class Versions:
    """A `Source`.

    Args:
        folder: A base folder, or one version, which then never changes.
        load: Gives a version's model, warmed up.
    """

    def __init__(self, folder: Path, load: Callable[[Path], Model]) -> None:
        self.model: Model | None = None
        self._folder, self._load = folder, load
        self._serving: Path | None = None
        self._broken: dict[Path, object] = {}
        self._has_garbage = threading.Event()

    @property
    def is_ready(self) -> bool:
        return self.model is not None

    def refresh(self) -> None:
        if self._has_garbage.is_set():
            self._has_garbage.clear()
            _give_memory_back()
        fault = f"{self._folder} holds no export."
        for version in self._newest_first():
            if version == self._serving:
                return
            # A version that is still being copied looks broken, so a change earns it another try.
            if self._broken.get(version) == (state := _state_of(version)):
                continue
            try:
                self._take_up(version)
                return
            except Exception as error:  # Whatever a damaged graph raises.
                self._broken[version] = state
                self._has_garbage.set()
                fault = str(error) if isinstance(error, InputError) else reason_of(error)
                logger.warning(f"{version} is passed over: {fault}")
        if not self.model:
            raise InputError(f"No version of {self._folder} can be served. {fault}")

    def _take_up(self, version: Path) -> None:
        self.model, self._serving = self._load(version), version
        weakref.finalize(self.model, self._has_garbage.set)
        logger.info(f"Serving {version}.")

    def _newest_first(self) -> list[Path]:
        if is_version(self._folder):
            return [self._folder]
        try:
            numbered = storage.versions(self._folder)
        except OSError:  # A folder that has gone leaves its model serving.
            return []
        return [numbered[number] for number in sorted(numbered, reverse=True)]


def is_version(folder: Path) -> bool:
    return storage.is_export(folder) or (folder / storage.MANIFEST).exists()


def _give_memory_back() -> None:
    gc.collect()  # A graph has cycles, and would keep its weights.
    if platform.libc_ver()[0] == "glibc":  # It keeps hundreds of MB that a graph has freed.
        ctypes.CDLL(None).malloc_trim(0)


def _state_of(version: Path) -> object:
    files = set()
    with contextlib.suppress(OSError):
        for path in version.rglob("*"):
            files.add((path, path.stat().st_size, path.stat().st_ctime_ns))
    return files
