"""Lines to rows of cells: which delimiter a table has, and whether quotes mean anything."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from typing import NamedTuple

from keras_transformer.common.errors import InputError

_QUOTED = r'"(?:[^"]++|"")*+"'


class Row(NamedTuple):
    line: int
    cells: list[str]
    problem: str | None = None


def split_rows(lines: Iterable[str], delimiter: str, *, quoted: bool) -> Iterator[Row]:
    if quoted:
        return (row for row, _ in _quoted_rows(lines, delimiter))
    return (Row(number, line.split(delimiter)) for number, line in enumerate(lines, 1))


def _quoted_rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[Row, str]]:
    """Each row with its raw text."""
    consumed: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line + "\n"

    # The csv module's strict mode refuses a space after a quote, and its lax mode drops
    # misplaced quotes in silence. So it runs lax, and this pattern judges the row.
    mark = re.escape(delimiter)
    cell = f' *+(?:{_QUOTED}[^\\S{mark}]*+|(?!")[^{mark}]*+)'
    well_formed = re.compile(f"{cell}(?:{mark}{cell})*+")
    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True)
    line = 1
    while True:
        problem = None
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = []
            problem = (
                f"a cell is past the limit of {csv.field_size_limit():,} characters, "
                "or a quote is never closed"
            )
        raw = "\n".join(consumed)
        if not problem and '"' in raw and not well_formed.fullmatch(raw):
            problem = (
                "a cell opens with a quote and does not end with one "
                "(if quotes are plain text in this file, pass --no-quoting)"
            )
        yield Row(line, cells, problem), raw
        line += len(consumed)
        consumed.clear()


def usual_width(rows: Iterable[Row]) -> int:
    """The commonest number of cells among rows that have several; of equals, the smallest."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(sorted(widths), key=widths.__getitem__, default=1)


def guess_delimiter(sample: Sequence[str], candidates: str, name: str) -> str:
    """The delimiter that gives nearly all rows the same number of cells."""
    rows = {
        delimiter: [r for r in split_rows(sample, delimiter, quoted=True) if any(r.cells)]
        for delimiter in candidates
    }
    shares = {delimiter: _fitting_share(rows[delimiter]) for delimiter in candidates}
    # Sentences hold commas all the time, and tabs next to never.
    if "\t" in candidates:
        tab_share = shares.pop("\t")
        filled = [line for line in sample if line.strip()]
        tabbed = sum("\t" in line for line in filled) / max(len(filled), 1)
        suffixes = name.lower().removesuffix(".gz")
        if suffixes.endswith((".tsv", ".tab")):
            if tabbed > 0.2:
                return "\t"
        elif tab_share == 1 or (
            max(tab_share, tabbed) > 0.5
            and not (suffixes.endswith(".csv") and 1 in shares.values())
        ):
            return "\t"
    best = max(shares.values())
    if best < 0.6:
        raise InputError(
            f"{name} is not a table: no tab, comma or semicolon splits its rows evenly. Name the "
            "separator with --delimiter, or give one file a language with --source and --target."
        )
    leaders = [delimiter for delimiter, share in shares.items() if share > best - 0.1]
    if len(leaders) > 1:
        # Punctuation is always followed by a space, and a delimiter seldom is.
        text = "\n".join(sample)
        leaders = [d for d in leaders if text.count(d) > text.count(d + " ")] or leaders
    if len(leaders) > 1:
        raise InputError(
            f"{name}: both commas and semicolons split its rows evenly. Choose with --delimiter."
        )
    return leaders[0]


def _fitting_share(rows: Sequence[Row]) -> float:
    width = usual_width(rows)
    fitting = sum(len(row.cells) == width and not row.problem for row in rows)
    return fitting / len(rows) if width > 1 else 0.0


def tabs_are_quoted(sample: Sequence[str], lines: Iterable[str]) -> bool | None:
    """Whether a TSV file quotes cells as spreadsheets do. In most, a quote is just text.

    None if it could be either: all its quotes enclose whole cells, and none had to.
    """
    cell = f'(?:{_QUOTED}|[^"\t]*+)'
    by_the_rules = re.compile(f"{cell}(?:\t{cell})*+")
    all_quoted = re.compile(f"{_QUOTED}(?:\t(?:{_QUOTED})?)*+")
    rows = [(row, raw) for row, raw in _quoted_rows(sample, "\t") if "\t" in raw.strip()]
    if len(rows) > 1 and all(len(row.cells) > 1 and all_quoted.fullmatch(raw) for row, raw in rows):
        return True
    width = usual_width(row for row, _ in rows)
    from_first_quote = _quoted_rows(dropwhile(lambda line: '"' not in line, lines), "\t")
    any_quotes = needed = False
    for row, raw in islice((item for item in from_first_quote if '"' in item[1]), 200):
        if row.problem or not by_the_rules.fullmatch(raw):
            return False
        any_quotes = True
        uneven_without = any(line.count("\t") + 1 != width for line in raw.split("\n"))
        needed |= (len(row.cells) == width > 1 and uneven_without) or any(
            '"' in cell for cell in row.cells
        )
    return None if any_quotes and not needed else needed
