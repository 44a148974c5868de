"""Pairs from TSV and CSV files."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, notify
from keras_transformer.corpus.columns import HOW_TO_CHOOSE, Choice, fold
from keras_transformer.corpus.file import TextFile
from keras_transformer.corpus.header import filled, find_header, is_title, looks_like_labels
from keras_transformer.corpus.languages import language_tag
from keras_transformer.corpus.records import BadRows, Record, tidy
from keras_transformer.corpus.rows import (
    Row,
    guess_delimiter,
    split_rows,
    tabs_are_quoted,
    usual_width,
)

_SAMPLE_LINES = 500
_CREDIT = re.compile(r"\bCC[- ]?(BY|0)\b|attribution|tatoeba|©", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@dataclass(frozen=True)
class _Layout:
    header: Row | None
    width: int
    source: int
    target: int


def read_table(
    file: TextFile,
    choice: Choice,
    bad_rows: BadRows,
    *,
    delimiters: str,
    header: bool | None,
    quoting: bool | None,
) -> Iterator[Record]:
    """`delimiters` holds the characters that may be the delimiter."""
    rows = (row for row in _read_rows(file, choice, delimiters, quoting) if _has_content(row))
    sample = list(islice(rows, _SAMPLE_LINES))
    sound = [row for row in sample if not row.problem]
    if not sound:
        for row in chain(sample, rows):
            bad_rows.add(row.line, row.problem or "the rows above it are all malformed")
        return
    layout = _find_layout(sound, choice, header, str(file.path))
    header_line = layout.header.line if layout.header else 0
    header_cells = layout.header.cells if layout.header else None
    for line, cells, problem in chain(sample, rows):
        # The header comes again where files were joined.
        if line <= header_line or cells == header_cells:
            continue
        if len(cells) != layout.width and not problem:
            if any(cell.strip() and not _CREDIT.search(cell) for cell in cells[layout.width :]):
                problem = (
                    f"the row has {len(cells)} cells where the table has {layout.width}, "
                    "so a cell may hold the delimiter without quotes around it"
                )
            cells = cells + [""] * (layout.width - len(cells))
        if problem:
            bad_rows.add(line, problem)
        else:
            yield Record(tidy(cells[layout.source]), tidy(cells[layout.target]), line)


def _has_content(row: Row) -> bool:
    return bool(row.problem or tidy("".join(row.cells)))


def _read_rows(
    file: TextFile, choice: Choice, delimiters: str, quoting: bool | None
) -> Iterator[Row]:
    sample = list(islice(file.lines(any_line_end=True), _SAMPLE_LINES))
    if not any(map(tidy, sample)) and len(sample) < _SAMPLE_LINES:
        return iter(())
    hint = _EXCEL_HINT.fullmatch(sample[0])
    if len(delimiters) > 1:
        delimiters = hint[1] if hint else _find_delimiter(sample, delimiters, choice, file)
    if quoting is None and delimiters == "\t":
        quoting = _guess_tab_quoting(sample, file)
    quoted = quoting is not False
    # Where cells can be quoted, any line end outside quotes ends the row.
    rows = split_rows(file.lines(any_line_end=quoted), delimiters, quoted=quoted)
    return islice(rows, 1, None) if hint else rows


def _guess_tab_quoting(sample: list[str], file: TextFile) -> bool:
    quoted = tabs_are_quoted(sample, file.lines(any_line_end=True))
    if quoted:
        notify(
            f"{file.path}: quotes are read as enclosing cells, as spreadsheets write them. "
            "If they are part of the text, pass --no-quoting.",
            logging.INFO,
        )
    elif quoted is None:
        notify(
            f"{file.path}: the quotes around some cells are kept as text. If a spreadsheet "
            "added them, pass --quoting; --no-quoting ends this warning."
        )
    return bool(quoted)


def _find_delimiter(sample: list[str], candidates: str, choice: Choice, file: TextFile) -> str:
    for delimiter in candidates:
        rows = [row for row in split_rows(sample, delimiter, quoted=True) if filled(row)]
        header = find_header(rows, choice)
        if header and (delimiter == "\t" or not any("\t" in cell for cell in header.cells)):
            return delimiter
    return guess_delimiter(sample, candidates, str(file.path))


def _find_layout(
    rows: Sequence[Row], choice: Choice, has_header: bool | None, name: str
) -> _Layout:
    header = None if has_header is False else find_header(rows, choice)
    untitled = [row for row in rows if not is_title(row)] or rows
    named = any(isinstance(c, str) and not c.isdecimal() for c in choice.columns)
    if header is None and (has_header or (named and has_header is None)):
        header = untitled[0]
    if header:
        rows = [row for row in rows if row.line > header.line]
        names = [tidy(cell) for cell in header.cells]
        while not names[-1] and not _column(rows, len(names) - 1):
            names.pop()
    else:
        names = [""] * _width_without_header(untitled)
        if has_header is None and looks_like_labels(untitled):
            notify(
                f"{name}, line {untitled[0].line}: {listing(filled(untitled[0]))} is read as a "
                "pair. If it is a header, pass --header; --no-header ends this warning."
            )
    usable = _text_columns(rows, names)
    source, target = choice.resolve(names, usable, name) or _in_order(names, usable, name)
    if header:
        notify(
            f"{name}: line {header.line} is the header; the source is {listing([names[source]])} "
            f"and the target is {listing([names[target]])}.",
            logging.INFO,
        )
    return _Layout(header, len(names), source, target)


def _width_without_header(rows: Sequence[Row]) -> int:
    width = usual_width(rows)
    # Empty cells at the end of most rows are no column, and what strays there is a fault.
    while width > 2 and 2 * len(_column(rows, width - 1)) <= len(rows):
        width -= 1
    return width


def _column(rows: Sequence[Row], index: int) -> list[str]:
    cells = (row.cells[index].strip() for row in rows if index < len(row.cells))
    return [cell for cell in cells if cell]


def _text_columns(rows: Sequence[Row], names: Sequence[str]) -> list[int]:
    """The columns that hold more than row numbers, scores, credits or nothing."""
    if len(names) <= 2:
        return list(range(len(names)))
    columns = [_column(rows, index) for index in range(len(names))]
    return [
        index
        for index, cells in enumerate(columns)
        if not all(map(_NUMBER.fullmatch, cells))
        and not (index > 1 and 2 * len(list(filter(_CREDIT.search, cells))) > len(cells))
    ]


def _in_order(names: Sequence[str], usable: list[int], name: str) -> list[int]:
    # "id" and "no" are language codes too.
    languages = [i for i in usable if language_tag(names[i]) and fold(names[i]) not in ("id", "no")]
    for columns in (usable, languages):
        if len(columns) == 2:
            return columns
    if len(names) < 2:
        raise InputError(f"{name} has only one column. Name its separator with --delimiter.")
    described = f" ({listing(names)})" if any(names) else ""
    raise InputError(
        f"{name} has {len(names)} columns{described}, and it is not clear which two to read. "
        + HOW_TO_CHOOSE
    )
