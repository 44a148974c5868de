"""Which delimiter a table has, and whether its quotes mean anything."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify
from keras_transformer.common.text_files import TextFile
from keras_transformer.corpus.columns import Choice
from keras_transformer.corpus.lines import lines_of
from keras_transformer.corpus.records import take_sample, tidy
from keras_transformer.corpus.rows import QUOTED_CELL, Row, plain_rows, quoted_rows, usual_width
from keras_transformer.corpus.table import SAMPLE_ROWS, row_of_names

_EXCEL_HINT = re.compile(r'"?sep=([^"])"?\s*', re.IGNORECASE)
_ALL_QUOTED = re.compile(f"{QUOTED_CELL}(?:\t(?:{QUOTED_CELL})?)++")
_QUOTED_WHOLE = re.compile(f'(?:(?:{QUOTED_CELL}|[^"\t]*+)(?:\t|\\Z))++')


def read_rows(
    file: TextFile, delimiters: str, quoting: bool | None, choice: Choice
) -> Iterator[Row]:
    """`delimiters` holds the characters that may be the delimiter."""
    sample = take_sample(lines_of(file, any_line_end=True), SAMPLE_ROWS, len)
    if not any(map(tidy, sample)) and len(sample) < SAMPLE_ROWS:
        return iter(())
    hint = _EXCEL_HINT.fullmatch(sample[0])
    delimiter = delimiters
    if len(delimiters) > 1:
        delimiter = hint[1] if hint else _find_delimiter(sample, delimiters, choice, file)
    if quoting is None:
        quoting = delimiter != "\t" or _tabs_are_quoted(sample, file)
    # Where cells can be quoted, any line end outside quotes ends the row.
    lines = lines_of(file, any_line_end=quoting)
    name = str(file.path)
    rows = quoted_rows(lines, delimiter, name) if quoting else plain_rows(lines, delimiter)
    return islice(rows, 1, None) if hint else rows


def _find_delimiter(sample: list[str], candidates: str, choice: Choice, file: TextFile) -> str:
    """The one that gives a header, or else gives nearly all rows the same number of cells."""
    shares = {}
    for delimiter in candidates:
        rows = [row for row in quoted_rows(sample, delimiter, str(file.path)) if row.filled]
        header = row_of_names(rows, choice)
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
    name = str(file.path)
    rows = [row for row in quoted_rows(sample, "\t", name) if "\t" in row.text.strip()]
    width = usual_width(rows)
    is_quoted = len(rows) > 1 and all(_ALL_QUOTED.fullmatch(row.text) for row in rows)
    if not is_quoted:
        lines = dropwhile(lambda line: '"' not in line, lines_of(file, any_line_end=True))
        with_quotes = (row for row in quoted_rows(lines, "\t", name) if '"' in row.text)
        rows = take_sample(with_quotes, 200, lambda row: len(row.text))
        if not rows or any(row.problem or not _QUOTED_WHOLE.fullmatch(row.text) for row in rows):
            return False
        is_quoted = any(_needs_quotes(row, width) for row in rows)
    if is_quoted:
        advice = "If they are part of the text, pass --no-quoting."
        notify(f"{name}: quotes are read as enclosing cells. {advice}", logging.INFO)
    else:
        advice = "If a spreadsheet added them, pass --quoting; --no-quoting ends this warning."
        notify(f"{name}: the quotes around some cells are kept as text. {advice}")
    return is_quoted


def _needs_quotes(row: Row, width: int) -> bool:
    is_uneven_without = any(line.count("\t") + 1 != width for line in row.text.split("\n"))
    return (len(row.cells) == width > 1 and is_uneven_without) or '"' in "".join(row.cells)
