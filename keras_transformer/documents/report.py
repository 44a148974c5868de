"""What became of each entry: the counts, and the list of what to read first."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.common.files import replacing
from keras_transformer.documents.overwriting import check_writable

SAME_AS_SOURCE = "it is the same as its source"
_WORST_FIRST = ("left", "stale", "doubtful", "new", "extra", "kept", "copied")
_ENCODING = "utf-8-sig"  # Without its byte-order mark, Excel takes UTF-8 for a code page.
_LONGEST_CELL = 32_000  # Excel's limit is just above.


class Outcome(NamedTuple):
    key: str
    line: int
    source: str
    translation: str
    confidence: float | None
    status: str
    reason: str


class Report:
    """Attributes:
    entries: For each, its `key`, `line`, `source`, `translation`, `confidence`, `status`, `reason`.
    translated: How many were translated, the doubtful ones included.
    left: The place of each one that could not be, and the reason.
    """

    def __init__(self, entries: Sequence[Outcome]) -> None:
        self.entries = entries
        self.translated = self.count("new") + self.count("doubtful")
        self.left = [
            (f"line {each.line}", each.reason) for each in entries if each.status == "left"
        ]

    def count(self, status: str) -> int:
        return sum(entry.status == status for entry in self.entries)

    def __str__(self) -> str:
        statuses = ("new", "kept", "stale", "doubtful", "left")
        return ", ".join(f"{self.count(status):,} {status}" for status in statuses) + "."

    def __repr__(self) -> str:
        return f"<Report: {self}>"


def check_report(path: Path, others: Iterable[Path | None]) -> None:
    """Only an earlier report is replaced, and not one to which a reviewer has added a column."""
    if any(other and other.resolve() == path.resolve() for other in others):
        raise InputError(f"{path} cannot be the report too. Choose another file.")
    check_writable(path)
    if path.is_file() and path.stat().st_size:
        with path.open(encoding=_ENCODING, errors="replace") as stream:
            if stream.readline(200).rstrip("\n") != ",".join(Outcome._fields):
                raise InputError(f"{path} is no report as we wrote it. Choose another file.")


def write_report(path: Path, entries: Iterable[Outcome]) -> None:
    def rank(entry: Outcome) -> tuple[int, float]:
        return _WORST_FIRST.index(entry.status), 2 if entry.confidence is None else entry.confidence

    with (
        replacing(path.resolve()) as partial,
        partial.open("w", encoding=_ENCODING, errors="replace", newline="") as stream,
    ):
        writer = csv.writer(stream)
        writer.writerow(Outcome._fields)
        writer.writerows(map(_cell, entry) for entry in sorted(entries, key=rank))


def _cell(value: object) -> object:
    """A spreadsheet takes text after an apostrophe for text, whatever it starts with."""
    if not isinstance(value, str):
        return value
    return "'" * bool(re.match(r"\s*[-=+@]|[\t\r]", value)) + value[:_LONGEST_CELL]
