"""What the readers of all formats yield, and the count of what is left out."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Record(NamedTuple):
    """A pair, and the line of its file on which it starts, counted from 1."""

    source: str
    target: str
    line: int


class DatedRecord(Record):
    """`date` is when the pair was last changed, as text that sorts by time."""

    date = ""


@dataclass
class Drops:
    """How many pairs were dropped for one reason, and the lines of the first few."""

    count: int = 0
    lines: list[int] = field(default_factory=list)

    def add(self, line: int) -> None:
        self.count += 1
        if len(self.lines) < 5:
            self.lines.append(line)
