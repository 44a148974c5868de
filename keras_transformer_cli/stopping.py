"""Lets a command clear up after SIGTERM, as it does after Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class _Terminated(KeyboardInterrupt):
    signal_number = signal.SIGTERM


def _terminate(*_: object) -> None:
    raise _Terminated("Terminated.")


@contextlib.contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
