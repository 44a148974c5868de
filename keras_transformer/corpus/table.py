"""Pairs from the rows of a table: its header, and the two columns to read."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, notify
from keras_transformer.corpus.columns import HOW_TO_CHOOSE, Choice, fold
from keras_transformer.corpus.language_labels import major_language
from keras_transformer.corpus.records import Record
from keras_transformer.formats.lines import BadRow, take_sample, tidy
from keras_transformer.formats.table import SAMPLE_ROWS, Row, usual_width

_MOST_TITLES = 20
_COUNTERS = ("id", "no", "nr")  # These are language codes too.
_LABEL = re.compile(r"[^\W\d][\w-]*( [\w-]+)?( \(.*\))?")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_CREDIT = re.compile(r"CC[- ]?(BY|0)\b|.*\btatoeba\.org\b", re.IGNORECASE)
_TATOEBA_CREDIT = re.compile(r"\s*CC.{1,40}\btatoeba\.org\b")


def read_table(
    rows: Iterator[Row], name: str, choice: Choice, has_header: bool | None, bad_row: BadRow
) -> Iterator[Record]:
    rows = (row for row in rows if row.problem or tidy("".join(row.cells)))
    sample = take_sample(rows, SAMPLE_ROWS, lambda row: len(row.text))
    sound = [row for row in sample if not row.problem]
    if not sound:
        for row in chain(sample, rows):
            bad_row(row.line, row.problem or "the rows above it are all malformed")
        return
    header = None if has_header is False else _find_header(sound, name, choice, has_header)
    width, source, target = _find_columns(sound, header, name, choice)
    for line, _, cells, problem in chain(sample, rows):
        # The header comes again where files were joined.
        if header and (line <= header.line or cells == header.cells):
            continue
        if len(cells) > width and any(
            cell.strip() and not _TATOEBA_CREDIT.match(cell) for cell in cells[width:]
        ):
            problem = problem or (
                f"the row has {len(cells)} cells where the table has {width}, "
                "so a cell may hold the delimiter without quotes around it"
            )
        if problem:
            bad_row(line, problem)
        else:
            yield Record(_cell(cells, source), _cell(cells, target), line)


def row_of_names(rows: Sequence[Row], choice: Choice) -> Row | None:
    """The first row that names the sides. Titles may stand above it, and one other row."""
    others = 0
    for row in rows[:_MOST_TITLES]:
        languages = set(map(major_language, row.cells)) - {None}
        if len(row.filled) > 1 and (len(languages) > 1 or choice.is_named_by(row.cells)):
            return row
        if (others := others + (not row.is_title)) > 1:
            break
    # One name is too little where the pairs are single words: "en" is French for "in".
    untitled = [row for row in rows if not row.is_title]
    if _labels_sentences(untitled) and any(choice.candidates(untitled[0].cells)):
        return untitled[0]
    return None


def _find_header(rows: Sequence[Row], name: str, choice: Choice, told: bool | None) -> Row | None:
    untitled = [row for row in rows if not row.is_title] or rows
    first, header = untitled[0], row_of_names(rows, choice)
    told = told or any(isinstance(c, str) and not c.isdecimal() for c in choice.columns)
    if told or (header and choice.is_named_by(header.cells)):
        return header or first
    if header and header.line > first.line:
        # Two languages below a full row: a header below a title, or two words such as it and es?
        if _is_prose(first) and not _is_prose(header):
            return header
        if _labels_sentences(untitled[1:]):
            if header.line > first.line + 1 or len(first.filled) != len(header.filled):
                return header
            raise InputError(
                f"{name}, line {header.line}: {listing(header.filled)} may be a pair, or a header "
                "below a title. Say which with --no-header or --header."
            )
        _warn_of_doubt(header, name, "a pair")
        return None
    if header and all(map(_is_bare, untitled)) and max(map(len, header.filled)) < 4:
        _warn_of_doubt(header, name, "the header")
    elif not header and _labels_sentences(untitled):
        _warn_of_doubt(first, name, "a pair")
    return header


def _warn_of_doubt(row: Row, name: str, reading: str) -> None:
    notify(
        f"{name}, line {row.line}: {listing(row.filled)} is read as {reading}. "
        "Settle that with --header or --no-header."
    )


def _is_prose(row: Row) -> bool:
    """Whether what divides the row is punctuation, as in "My corpus, version 2"."""
    return row.text.strip() in (", ".join(row.filled), "; ".join(row.filled))


def _is_bare(row: Row) -> bool:
    return all(map(_LABEL.fullmatch, row.filled))


def _labels_sentences(rows: Sequence[Row]) -> bool:
    """Whether the first row holds bare words, while nearly all below it hold sentences."""
    bare = list(map(_is_bare, rows))
    return len(bare) > 2 and bare[0] and sum(bare[1:]) <= len(bare) // 10


def _find_columns(
    rows: Sequence[Row], header: Row | None, name: str, choice: Choice
) -> tuple[int, int, int]:
    """The table's width, and the indices of the source and the target."""
    if header:
        rows = [row for row in rows if row.line > header.line]
        names = [tidy(cell) for cell in header.cells]
        while names[1:] and not names[-1] and not _column(rows, len(names) - 1):
            names.pop()
    else:
        untitled = [row for row in rows if not row.is_title] or rows
        names = [""] * usual_width(untitled)
        # Empty cells at the end of most rows are no column, and what strays there is a fault.
        while len(names) > 2 and 2 * len(_column(untitled, len(names) - 1)) <= len(untitled):
            names.pop()
    usable = [
        index
        for index, label in enumerate(names)
        if (len(names) <= 2 and fold(label) not in _COUNTERS) or _holds_text(rows, index)
    ]
    source, target = choice.resolve(names, usable, name) or _in_order(names, usable, name)
    if header:
        choice.labels[:] = names[source], names[target]
        notify(
            f"{name}: line {header.line} is the header; the source is {listing([names[source]])} "
            f"and the target is {listing([names[target]])}.",
            logging.INFO,
        )
    return len(names), source, target


def _cell(cells: list[str], index: int) -> str:
    return tidy(cells[index]) if index < len(cells) else ""


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return list(filter(None, (_cell(row.cells, index) for row in rows)))


def _holds_text(rows: Sequence[Row], index: int) -> bool:
    """Whether a column holds more than row numbers, scores, credits or nothing."""
    cells = _column(rows, index)
    return not (
        all(map(_NUMBER.fullmatch, cells)) or (index > 1 and all(map(_CREDIT.match, cells)))
    )


def _in_order(names: Sequence[str], usable: list[int], name: str) -> list[int]:
    languages = [i for i in usable if major_language(names[i]) and fold(names[i]) not in _COUNTERS]
    for columns in (usable, languages):
        if len(columns) == 2:
            return columns
    if len(names) < 2:
        raise InputError(f"{name} has only one column. Name its separator with --delimiter.")
    described = f" ({listing(names)})" if any(names) else ""
    problem = "it is not clear which two to read" if usable[1:] else "fewer than two hold text"
    raise InputError(f"{name} has {len(names)} columns{described}, and {problem}. {HOW_TO_CHOOSE}")
