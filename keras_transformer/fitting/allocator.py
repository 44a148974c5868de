"""Keeps the C library from returning a step's memory to the system, only to fault it in again."""

import ctypes
import functools
import os
import platform
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # From glibc's malloc.h.
_MEGABYTE = 2**20


def keep_freed_memory() -> None:
    """For the whole process, on glibc, unless the user has tuned its allocator.

    A strategy's input pipeline makes TensorFlow set the trim threshold to 128 kB. From then on
    every tensor gets fresh pages, and a training step on a CPU spends much of its time on that.
    """
    if (set_option := _mallopt()) is None:
        return
    set_option(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)  # The most that older versions accept.
    set_option(_M_MMAP_THRESHOLD, 64 * _MEGABYTE)
    set_option(_M_TRIM_THRESHOLD, 512 * _MEGABYTE)
    set_option(_M_TOP_PAD, 64 * _MEGABYTE)


@functools.cache
def _mallopt() -> Callable[[int, int], int] | None:
    is_tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    return ctypes.CDLL(None).mallopt if platform.libc_ver()[0] == "glibc" and not is_tuned else None
