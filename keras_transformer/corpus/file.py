"""One text file, as blocks of text, as lines or whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.corpus.bytes import open_file, read_blocks, rereadable
from keras_transformer.corpus.decoding import decode_blocks
from keras_transformer.corpus.splitting import split_lines


@dataclass(frozen=True)
class TextFile:
    """Each method reads the file anew, from its start."""

    path: Path
    encoding: str | None = None

    def byte_blocks(self) -> Iterator[bytes]:
        with open_file(rereadable(self.path)) as stream:
            yield from read_blocks(stream, str(self.path))

    def blocks(self) -> Iterator[str]:
        return decode_blocks(self.byte_blocks(), str(self.path), self.encoding)

    def head(self) -> str:
        return next(self.blocks())

    def lines(self, *, any_line_end: bool = False) -> Iterator[str]:
        batches = split_lines(self.blocks(), str(self.path), any_line_end=any_line_end)
        return chain.from_iterable(batches)

    def text(self, max_characters: int) -> str:
        text = ""
        for block in self.blocks():
            text += block
            if len(text) > max_characters:
                raise InputError(
                    f"{self.path} is larger than the limit of {max_characters:,} characters."
                )
        return text
