"""TSV and CSV: which delimiter a table has, whether its quotes mean anything, and its rows."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from typing import NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats.lines import MAX_LINE_CHARACTERS, lines_of, take_sample, tidy

SAMPLE_ROWS = 500
MAX_CELLS = 16_384  # As many as a spreadsheet has.

_QUOTED_CELL = r'"(?:[^"]++|"")*+"'
_EXCEL_HINT = re.compile(r'"?sep=([^"])"?\s*', re.IGNORECASE)
_ALL_QUOTED = re.compile(f"{_QUOTED_CELL}(?:\t(?:{_QUOTED_CELL})?)++")
_QUOTED_WHOLE = re.compile(f'(?:(?:{_QUOTED_CELL}|[^"\t]*+)(?:\t|\\Z))++')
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


HeaderFinder = Callable[[Sequence[Row]], Row | None]


def read_rows(
    file: TextFile, delimiters: str, quoting: bool | None, header_in: HeaderFinder
) -> Iterator[Row]:
    """`delimiters` holds the characters that may be the delimiter."""
    sample = take_sample(lines_of(file, any_line_end=True), SAMPLE_ROWS, len)
    if not any(map(tidy, sample)) and len(sample) < SAMPLE_ROWS:
        return iter(())
    hint = _EXCEL_HINT.fullmatch(sample[0])
    delimiter = delimiters
    if len(delimiters) > 1:
        delimiter = hint[1] if hint else _find_delimiter(sample, delimiters, header_in, file)
    if quoting is None:
        quoting = delimiter != "\t" or _tabs_are_quoted(sample, file)
    # Where cells can be quoted, any line end outside quotes ends the row.
    lines = lines_of(file, any_line_end=quoting)
    plain = (_row(number, line, line.split(delimiter)) for number, line in enumerate(lines, 1))
    rows = _quoted_rows(lines, delimiter, file) if quoting else plain
    return islice(rows, 1, None) if hint else rows


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells among rows that have several; of equals, the smallest."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(sorted(widths), key=widths.__getitem__, default=1)


def _quoted_rows(lines: Iterable[str], delimiter: str, file: TextFile) -> Iterator[Row]:
    taken: list[str] = []
    start = 1

    def feed() -> Iterator[str]:
        size = 0
        for line in lines:
            size = len(line) + (size + 1 if taken else 0)
            if size > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{file.path}, line {start}: the row is longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters. If quotes are text, pass --no-quoting."
                )
            taken.append(line)
            yield line + "\n"

    # The csv module's strict mode refuses a space after a quote, and its lax mode drops
    # misplaced quotes in silence. So it runs lax, and this pattern judges the row.
    mark = re.escape(delimiter)
    cell = f' *+(?:{_QUOTED_CELL}[^\\S{mark}]*+|(?!")[^{mark}]*+)'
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


def _row(line: int, text: str, cells: list[str], problem: str | None = None) -> Row:
    if len(cells) > MAX_CELLS:
        return Row(line, text, [], f"the row is past the limit of {MAX_CELLS:,} cells")
    return Row(line, text, cells, problem)


def _find_delimiter(
    sample: list[str], candidates: str, header_in: HeaderFinder, file: TextFile
) -> str:
    """The one that gives a header, or else gives nearly all rows the same number of cells."""
    shares = {}
    for delimiter in candidates:
        rows = [row for row in _quoted_rows(sample, delimiter, file) if row.filled]
        header = header_in(rows)
        if header and (delimiter == "\t" or "\t" not in header.text):
            return delimiter
        shares[delimiter] = _even_share(rows)
    # Sentences hold commas all the time, and tabs next to never.
    if (tab_share := shares.pop("\t", None)) is not None:
        filled = [line for line in sample if line.strip()]
        tabbed = max(tab_share, sum("\t" in line for line in filled) / max(len(filled), 1))
        is_csv = file.suffix == ".csv" and 1 in shares.values() and tab_share < 1
        if tabbed > (0.2 if file.suffix in (".tsv", ".tab") else 0.5) and not is_csv:
            return "\t"
    best = max(shares.values())
    if best < 0.6:
        raise InputError(
            f"{file.path} is not a table: no tab, comma or semicolon splits its rows evenly. Name "
            "the separator with --delimiter, or give aligned files as --source and --target."
        )
    leaders = [delimiter for delimiter, share in shares.items() if share > best - 0.1]
    # Punctuation is always followed by a space, and a delimiter seldom is.
    unspaced = [d for d in leaders if re.search(f"{d}(?! )", "\n".join(sample))]
    if len(unspaced or leaders) > 1:
        raise InputError(
            f"{file.path}: both commas and semicolons split its rows evenly. "
            "Choose with --delimiter."
        )
    return (unspaced or leaders)[0]


def _even_share(rows: Sequence[Row]) -> float:
    width = usual_width(rows)
    fitting = sum(len(row.cells) == width and not row.problem for row in rows)
    return fitting / len(rows) if width > 1 else 0.0


def _tabs_are_quoted(sample: list[str], file: TextFile) -> bool:
    """Whether a TSV file quotes cells as spreadsheets do. In most, a quote is just text."""
    rows = [row for row in _quoted_rows(sample, "\t", file) if "\t" in row.text.strip()]
    width = usual_width(rows)
    is_quoted = len(rows) > 1 and all(_ALL_QUOTED.fullmatch(row.text) for row in rows)
    if not is_quoted:
        lines = dropwhile(lambda line: '"' not in line, lines_of(file, any_line_end=True))
        with_quotes = (row for row in _quoted_rows(lines, "\t", file) if '"' in row.text)
        rows = take_sample(with_quotes, 200, lambda row: len(row.text))
        if not rows or any(row.problem or not _QUOTED_WHOLE.fullmatch(row.text) for row in rows):
            return False
        is_quoted = any(_needs_quotes(row, width) for row in rows)
    if is_quoted:
        advice = "If they are part of the text, pass --no-quoting."
        notify(f"{file.path}: quotes are read as enclosing cells. {advice}", logging.INFO)
    else:
        advice = "If a spreadsheet added them, pass --quoting; --no-quoting ends this warning."
        notify(f"{file.path}: the quotes around some cells are kept as text. {advice}")
    return is_quoted


def _needs_quotes(row: Row, width: int) -> bool:
    is_uneven_without = any(line.count("\t") + 1 != width for line in row.text.split("\n"))
    return (len(row.cells) == width > 1 and is_uneven_without) or '"' in "".join(row.cells)
