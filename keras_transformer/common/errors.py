"""The error that marks a mistake in what the user gave us."""

__all__ = ["InputError"]


class InputError(ValueError):
    """A file, folder or setting cannot be used. The message says why, and needs no traceback."""
