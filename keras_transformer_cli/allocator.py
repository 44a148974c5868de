"""Keeps the C library from returning a step's memory to the system, only to fault it in again."""

import ctypes
import os
import platform
from typing import Any

import keras
import tensorflow as tf

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.
_MEGABYTE = 2**20


class KeepFreedMemory(keras.callbacks.Callback):
    """Tunes glibc's allocator for the whole process, which only our own command may do.

    A strategy's input pipeline makes TensorFlow set the trim threshold to 128 kB. From then on
    every tensor gets fresh pages, and a training step on a CPU spends much of its time on that.
    This does nothing on a GPU, or where the user has tuned the allocator.
    """

    def __init__(self) -> None:
        super().__init__()
        is_tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
        can_help = platform.libc_ver()[0] == "glibc" and not tf.config.get_visible_devices("GPU")
        self._mallopt = ctypes.CDLL(None).mallopt if can_help and not is_tuned else None

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._tune()

    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._tune()

    def _tune(self) -> None:
        """Before each step, since any new iterator may have undone it."""
        if self._mallopt is None:
            return
        self._mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)  # The most that older versions accept.
        self._mallopt(_M_MMAP_THRESHOLD, 64 * _MEGABYTE)
        self._mallopt(_M_TRIM_THRESHOLD, 512 * _MEGABYTE)
        self._mallopt(_M_TOP_PAD, 64 * _MEGABYTE)
