"""Files and streams that we did not write, unpacked and decoded block by block."""

import functools
import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import IO, Any, BinaryIO

from xopen import xopen

from keras_transformer.common import charsets
from keras_transformer.common.errors import InputError, naming

BLOCK_BYTES = 1 << 18

_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive or an Office file. Unpack it, or save it as CSV",
    rb"\xd0\xcf\x11\xe0": "an Office file. Save it as CSV",
    rb"(?s).{257}ustar {0,2}\0": "a tar archive. Unpack it",
    rb"PAR1\x15": "a Parquet file. Save it as JSON Lines",
    rb"%PDF-\d": "a PDF file. Save its text",
}


@dataclass(frozen=True)
class TextFile:
    """Each method reads the file anew, from its start."""

    path: Path
    encoding: str | None = None

    @property
    def suffix(self) -> str:
        """Such as .tsv for PAIRS.TSV.gz."""
        return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", self.path.name.lower())).suffix

    def byte_blocks(self) -> Iterator[bytes]:
        path = self.path
        if path.is_fifo():
            path = Path(_copy_of_pipe(path, path.stat().st_ino).name)
        with open_file(path) as stream:
            yield from read_blocks(stream, str(self.path))

    def blocks(self) -> Iterator[str]:
        return charsets.decode(self.byte_blocks(), str(self.path), self.encoding, charsets.NAME_IT)

    def is_unicode(self) -> bool | None:
        """None for plain ASCII, which could be in any encoding."""
        for block in filterfalse(charsets.is_plain, self.byte_blocks()):
            match = charsets.recognise(block)
            return match is not None and match.encoding.startswith("utf")
        return None

    def text(self, most: int, advice: str = "save it as UTF-8") -> str:
        """All of it. The `advice` on its encoding by default names no flag."""
        text = ""
        for block in charsets.decode(self.byte_blocks(), str(self.path), self.encoding, advice):
            text += block
            if len(text) > most:
                raise InputError(f"{self.path} is larger than the limit of {most:,} characters.")
        return text


def open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except OSError as error:
        reason = "it is a folder, not a file" if path.is_dir() else error.strerror
        raise InputError(f"{path} cannot be read: {reason}.") from None


def read_blocks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """Full blocks from a file; from a pipe or a terminal, whatever has arrived."""
    buffered = io.BufferedReader(_Nameless(stream, name))
    if not buffered.peek(1):
        return  # Reading again would make a terminal wait for a second end of input.
    unpacked: Any = xopen(buffered, "rb", threads=0)
    read = unpacked.read if stream.seekable() else unpacked.read1
    try:
        block = read(BLOCK_BYTES)
        kind = next((kind for start, kind in _NOT_TEXT.items() if re.match(start, block)), None)
        while block and not kind:
            yield block
            block = read(BLOCK_BYTES)
    except EOFError:
        kind = "a truncated gzip or other compressed file. Copy or download it again"
    except Exception as error:  # Each decompressor has an error of its own.
        if unpacked is buffered or getattr(error, "errno", None):
            raise
        kind = f"a damaged gzip or other compressed file: {error}"
    if kind:
        raise InputError(f"{name} is {kind}.")


class _Nameless(io.RawIOBase):
    """Makes xopen go by content: browsers unpack a download and leave it named .gz."""

    def __init__(self, stream: Any, name: str) -> None:
        self._stream, self._name = stream, name

    def readinto(self, buffer: Any) -> int:
        with naming(self._name):
            return self._stream.readinto1(buffer)

    def readable(self) -> bool:
        return True


@functools.cache
def _copy_of_pipe(path: Path, inode: int) -> IO[bytes]:
    """A pipe gives its bytes only once. The copy lasts as long as we run."""
    copy = tempfile.NamedTemporaryFile(prefix="corpus-")  # noqa: SIM115
    with open_file(path) as pipe, naming(copy.name):
        shutil.copyfileobj(pipe, copy)
        copy.flush()
    return copy
