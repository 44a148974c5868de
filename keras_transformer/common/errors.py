"""The error that marks a mistake in what the user gave us."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


class InputError(ValueError):
    """A file, folder or setting cannot be used. The message says why, and needs no traceback."""


@contextlib.contextmanager
def naming(name: Path | str) -> Iterator[None]:
    """A failed read or write names no file. This gives its error a name."""
    try:
        yield
    except OSError as error:
        if error.strerror and not error.filename:
            error.filename = str(name)
        raise


def is_passing(error: Exception) -> bool:
    """Whether it is the machine's fault, and so no sign that a file is damaged."""
    return isinstance(error, MemoryError) or bool(getattr(error, "errno", None))
