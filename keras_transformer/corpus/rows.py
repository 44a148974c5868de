"""Lines to rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.corpus.records import MAX_LINE_CHARACTERS

QUOTED_CELL = r'"(?:[^"]++|"")*+"'
MAX_CELLS = 16_384  # As many as a spreadsheet has.
_BROKEN_QUOTE = (
    "a cell opens with a quote and does not end with one "
    "(if quotes are plain text in this file, pass --no-quoting)"
)


class Row(NamedTuple):
    line: int
    text: str
    cells: list[str]
    problem: str | None = None

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def is_title(self) -> bool:
        return len(self.filled) < 2 or self.filled[0].startswith("#")


def plain_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    return (_row(number, line, line.split(delimiter)) for number, line in enumerate(lines, 1))


def quoted_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Row]:
    taken: list[str] = []
    start = 1

    def feed() -> Iterator[str]:
        size = 0
        for line in lines:
            size = len(line) + (size + 1 if taken else 0)
            if size > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{name}, line {start}: the row is longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters. If quotes are text, pass --no-quoting."
                )
            taken.append(line)
            yield line + "\n"

    # The csv module's strict mode refuses a space after a quote, and its lax mode drops
    # misplaced quotes in silence. So it runs lax, and this pattern judges the row.
    mark = re.escape(delimiter)
    cell = f' *+(?:{QUOTED_CELL}[^\\S{mark}]*+|(?!")[^{mark}]*+)'
    well_formed = re.compile(f"{cell}(?:{mark}{cell})*+")
    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True)
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            limit = f"the limit of {csv.field_size_limit():,} characters"
            yield Row(start, "\n".join(taken), [], f"a cell is past {limit}, or a quote is open")
        else:
            text = "\n".join(taken)
            is_broken = '"' in text and not well_formed.fullmatch(text)
            yield _row(start, text, cells, _BROKEN_QUOTE if is_broken else None)
        start += len(taken)
        taken.clear()


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells among rows that have several; of equals, the smallest."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(sorted(widths), key=widths.__getitem__, default=1)


def _row(line: int, text: str, cells: list[str], problem: str | None = None) -> Row:
    if len(cells) > MAX_CELLS:
        return Row(line, text, [], f"the row is past the limit of {MAX_CELLS:,} cells")
    return Row(line, text, cells, problem)
