"""The lines of a text file or a stream, in whatever encoding and with whatever line ends."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from keras_transformer.corpus.bytes import read_blocks
from keras_transformer.corpus.decoding import decode_blocks
from keras_transformer.corpus.file import TextFile
from keras_transformer.corpus.limits import MAX_LINE_CHARACTERS
from keras_transformer.corpus.records import tidy
from keras_transformer.corpus.splitting import split_lines

__all__ = ["read_lines"]


def read_lines(path: str | os.PathLike[str], *, encoding: str | None = None) -> Iterator[str]:
    """Yields every line of a plain or gzipped file, blank ones too, as `Corpus` reads them.

    Accents are composed and the space around each line is removed.

    Args:
        path: The file.
        encoding: The encoding to use unless the file proves to be Unicode.

    Raises:
        InputError: The file is missing, damaged or not text, or a line is past the limit.
    """
    return map(tidy, TextFile(Path(path), encoding).lines())


def arriving_lines(stream: BinaryIO, name: str, encoding: str | None) -> Iterator[list[str]]:
    """Yields lines as soon as they have arrived. One past the limit is cut, and stays past it."""
    blocks = decode_blocks(read_blocks(stream, name), name, encoding)
    for lines in split_lines(blocks, name, cut_long_lines=True):
        yield [line if len(line) > MAX_LINE_CHARACTERS else tidy(line) for line in lines]
