"""Plain text: the lines of a file or a stream, with whatever line ends."""

import io
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TypeVar

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify
from keras_transformer.common.text_files import TextFile, decode, read_blocks

T = TypeVar("T")
BadRow = Callable[[int, str], None]  # Is told the line of a malformed row, and its fault.

MAX_LINE_CHARACTERS = 1_000_000  # Also of a row and of a TMX unit.

# Joined files leave byte-order marks, fixed-width exports NULs, and DOS an end-of-file mark.
_PADDING = "\ufeff\x00\x1a"
_RUN_OF_MARKS = re.compile(r"[^\w\s]{100}")
# More than any file with line feeds has before its first one.
_RETURNS_THAT_DECIDE = 1000


def read_lines(path: str | os.PathLike[str], *, encoding: str | None = None) -> Iterator[str]:
    """Yields every line of a plain or compressed file, blank ones too, as `Corpus` reads them.

    Accents are composed and the space around each line is removed. A byte-order mark outranks
    `encoding`, and without either the file must be UTF-8.
    """
    return map(tidy, lines_of(TextFile(Path(path), encoding)))


def arriving_lines(stream: BinaryIO, name: str, encoding: str | None) -> Iterator[list[str]]:
    """Yields lines as soon as they have arrived. One past the limit is cut, and stays past it."""
    for lines in _split(decode(read_blocks(stream, name), name, encoding), name):
        yield [line if len(line) > MAX_LINE_CHARACTERS else tidy(line) for line in lines]


def lines_of(file: TextFile, *, any_line_end: bool = False) -> Iterator[str]:
    """The lines as they stand, without their ends."""
    batches = _split(file.blocks(), str(file.path), any_line_end)
    for number, line in enumerate(chain.from_iterable(batches), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{file.path}, line {number}: the line is longer than the limit of "
                f"{MAX_LINE_CHARACTERS:,} characters. Each line should hold one sentence or pair."
            )
        yield line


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


def _split(blocks: Iterator[str], name: str, any_line_end: bool = False) -> Iterator[list[str]]:
    """The lines that each block completes. One past the limit comes at once, cut just past it."""
    unfinished, skipping = "", False
    for block in _with_line_feeds(blocks, name, any_line_end):
        if skipping:
            _, line_end, block = block.partition("\n")
            skipping = not line_end
        *lines, unfinished = (unfinished + block).replace("\r\n", "\n").split("\n")
        if len(unfinished.removesuffix("\r")) > MAX_LINE_CHARACTERS:
            lines, unfinished, skipping = [*lines, unfinished], "", True
        if lines:
            yield [line[: MAX_LINE_CHARACTERS + 1] for line in lines]
    if unfinished:
        yield [unfinished]


def _with_line_feeds(blocks: Iterator[str], name: str, any_line_end: bool) -> Iterator[str]:
    """A lone CR ends a line only in a file with no line feeds, or with `any_line_end`."""
    head = ""
    for block in blocks:
        head += block
        if "\n" in block or len(head) > MAX_LINE_CHARACTERS:
            break
    first, line_feed, _ = head.partition("\n")
    is_whole_file = not line_feed and len(head) <= MAX_LINE_CHARACTERS
    if any_line_end or is_whole_file or first.count("\r") > _RETURNS_THAT_DECIDE:
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        yield from map(newlines.decode, chain([head], blocks))
        yield newlines.decode("", final=True)
        return
    if head.count("\r") - head.count("\r\n") > 2 * head.count("\n") + 1:
        notify(
            f"{name} holds more lone CRs than line feeds. Only the line feeds end lines: "
            "if the CRs should, convert the file to one kind of line end."
        )
    yield from chain([head], blocks)
