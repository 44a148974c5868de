"""Putting users' text into messages, and saying things once."""

import functools
import logging
import re
from collections.abc import Iterable

_logger = logging.getLogger("keras_transformer.text")

# Control characters, line separators and changes of writing direction act on a terminal.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, width: int = 60) -> str:
    """`text` as one short line that cannot steer a terminal."""
    if len(text) > width:
        text = text[: width - 3] + "..."
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def reason_of(error: BaseException) -> str:
    """The gist of a library's error, whose whole text may run to pages."""
    return printable(str(error).strip().partition("\n")[0], 200)


def listing(names: Iterable[str], most: int = 12) -> str:
    shown = [f'"{printable(name, 40)}"' for name in names]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most))


@functools.lru_cache(maxsize=256)
def notify(message: str, level: int = logging.WARNING) -> None:
    """Logs how a file was read, once, although a corpus is read many times."""
    _logger.log(level, "%s", message)
