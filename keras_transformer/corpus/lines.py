"""The lines of a text file or a stream, in whatever encoding and with whatever line ends."""

import io
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from keras_transformer.common.charsets import NAME_IT, decode
from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify
from keras_transformer.common.text_files import TextFile, read_blocks
from keras_transformer.corpus.records import MAX_LINE_CHARACTERS, tidy

__all__ = ["read_lines"]

# More than any file with line feeds has before its first one.
_RETURNS_THAT_DECIDE = 1000


def read_lines(path: str | os.PathLike[str], *, encoding: str | None = None) -> Iterator[str]:
    """Yields every line of a plain or compressed file, blank ones too, as `Corpus` reads them.

    Accents are composed and the space around each line is removed.

    Args:
        path: The file.
        encoding: Its encoding, unless a byte-order mark gives that.

    Raises:
        InputError: The file is missing, damaged or not text, or a line is past the limit.
    """
    return map(tidy, lines_of(TextFile(Path(path), encoding)))


def arriving_lines(stream: BinaryIO, name: str, encoding: str | None) -> Iterator[list[str]]:
    """Yields lines as soon as they have arrived. One past the limit is cut, and stays past it."""
    for lines in _split(decode(read_blocks(stream, name), name, encoding, NAME_IT), name):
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
