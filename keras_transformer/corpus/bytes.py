"""A file's bytes in blocks, unpacked if it is gzipped."""

import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

from keras_transformer.common.errors import InputError

BLOCK_BYTES = 1 << 18

_copies_of_pipes: dict[tuple[Path, int], IO[bytes]] = {}


def open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except OSError as error:
        reason = "it is a folder, not a file" if path.is_dir() else error.strerror
        raise InputError(f"{path} cannot be read: {reason}.") from None


def rereadable(path: Path) -> Path:
    """`path`, or for a pipe, which gives its bytes only once, a copy that lasts as we run."""
    if not path.is_fifo():
        return path
    key = (path, path.stat().st_ino)
    if key not in _copies_of_pipes:
        copy = tempfile.NamedTemporaryFile(prefix="corpus-")  # noqa: SIM115
        with open_file(path) as pipe:
            shutil.copyfileobj(pipe, copy)
        copy.flush()
        _copies_of_pipes[key] = copy
    return Path(_copies_of_pipes[key].name)


def read_blocks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """Full blocks from a file; from a pipe or a terminal, whatever has arrived."""
    buffered = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)  # type: ignore[type-var]
    head = buffered.peek(2)
    if not head:
        # Reading again would make a terminal wait for a second end of input.
        return
    reader = gzip.GzipFile(fileobj=buffered) if head.startswith(b"\x1f\x8b") else buffered
    read = reader.read if stream.seekable() else reader.read1
    try:
        while block := read(BLOCK_BYTES):
            yield block
    except EOFError:
        raise InputError(
            f"{name} is a truncated gzip file: it ends too early. Copy or download it again."
        ) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}.") from None
