"""Decides what reaches standard error: our messages always, TensorFlow's with `--verbose`."""

import contextlib
import faulthandler
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator

_OUR_LOGGERS = ("keras_transformer", "keras_transformer_cli")


def printable(text: str) -> str:
    """Messages quote users' files, whose control characters must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], text)


def say(message: str) -> None:
    """A log that has closed, as `tee` does on Ctrl-C, must not keep a run from saving."""
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        if record.levelno >= logging.WARNING:
            if message in self._warned:  # A corpus is read several times.
                return
            self._warned.add(message)
            message = f"Warning: {message}"
        say(message)


@contextlib.contextmanager
def our_messages() -> Iterator[None]:
    handler = _Messages()
    with contextlib.ExitStack() as undo:
        for logger in map(logging.getLogger, _OUR_LOGGERS):
            undo.callback(logger.setLevel, logger.level)
            undo.callback(setattr, logger, "propagate", logger.propagate)
            undo.callback(logger.removeHandler, handler)
            logger.setLevel(logging.INFO)
            logger.propagate = False
            logger.addHandler(handler)
        yield


def silence_libraries() -> None:
    """For the rest of the process.

    TensorFlow writes some lines straight to descriptor 2, whatever its log level. So that is
    pointed at nothing, and Python gets a copy of the real one.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())  # Or libraries add one that prints.
    sys.stderr.flush()
    sys.stderr = open(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")  # noqa: SIM115, PTH123
    with open(os.devnull, "wb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 2)
    faulthandler.enable(sys.stderr, all_threads=False)  # A crash must not be silent.
