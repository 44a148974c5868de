"""What the readers of all formats yield, and how they treat a row that they cannot read."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify

T = TypeVar("T")

MAX_LINE_CHARACTERS = 1_000_000  # Also of a row and of a TMX unit.

# Joined files leave byte-order marks, fixed-width exports NULs, and DOS an end-of-file mark.
_PADDING = "\ufeff\x00\x1a"
_RUN_OF_MARKS = re.compile(r"[^\w\s]{100}")


class Record(NamedTuple):
    """A pair, and the line of its file on which it starts, counted from 1."""

    source: str
    target: str
    line: int


class DatedRecord(Record):
    """`date` is when the pair was last changed, as text that sorts by time."""

    date = ""

    def of(self, date: str) -> "DatedRecord":
        self.date = date
        return self


def tidy(text: str) -> str:
    """`text` with composed accents and nothing around it."""
    text = text.strip().strip(_PADDING).strip()
    # Composing takes quadratic time in a run of combining marks, which no language has.
    if text.isascii() or (len(text) > 1000 and _RUN_OF_MARKS.search(text)):
        return text
    return unicodedata.normalize("NFC", text)


def take_sample(items: Iterator[T], most: int, size: Callable[[T], int]) -> list[T]:
    """The next items, but fewer of them if they are huge."""
    sample, characters = [], 0
    for item in islice(items, most):
        sample.append(item)
        characters += size(item)
        if characters > 2 * MAX_LINE_CHARACTERS:
            break
    return sample


class BadRows:
    """Refuses a malformed row or, when told to, counts it and lets reading go on."""

    def __init__(self, name: str, *, skip: bool) -> None:
        self._name = name
        self._skip = skip
        self._count = 0
        self._first_lines: list[int] = []

    def add(self, line: int, problem: str) -> None:
        if not self._skip:
            raise InputError(
                f"{self._name}, line {line}: {problem}. "
                "Mend it, or leave such rows out with --skip-bad-rows."
            )
        self._count += 1
        if len(self._first_lines) < 5:
            self._first_lines.append(line)

    def report(self) -> None:
        if self._count:
            lines = ", ".join(map(str, self._first_lines))
            notify(f"{self._name}: malformed rows skipped: {self._count:,} (first at: {lines}).")
