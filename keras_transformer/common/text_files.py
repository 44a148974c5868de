"""Files and streams that we did not write, unpacked and decoded block by block.

No encoding is guessed: a byte-order mark decides, else the one that is named, else UTF-8.
"""

import codecs
import functools
import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any, BinaryIO

from xopen import xopen

from keras_transformer.common.errors import InputError, is_passing, naming
from keras_transformer.common.messages import listing, notify

BLOCK_BYTES = 1 << 18
MAX_WHOLE_CHARACTERS = 50_000_000  # Of a file whose format cannot be streamed.

_NAME_IT = "name its encoding with --encoding, such as cp1252, cp1250, gb18030 or utf-16-le"
_MARKS = {
    rb"\xef\xbb\xbf": "utf-8-sig",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "utf-32",
    rb"\xff\xfe|\xfe\xff": "utf-16",
}
# Names do not tell: browsers unpack a download and leave it named .gz. Text may start with "BZh".
_PACKED = {
    rb"\x1f\x8b": "gz",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ\0": "xz",
    rb"\x28\xb5\x2f\xfd": "zst",
}
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive or an Office file. Unpack it, or save it as CSV",
    rb"\xd0\xcf\x11\xe0": "an Office file. Save it as CSV",
    rb"(?s).{257}ustar {0,2}\0": "a tar archive. Unpack it",
    rb"PAR1\x15": "a Parquet file. Save it as JSON Lines",
    rb"%PDF-\d": "a PDF file. Save its text",
}
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")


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

    def head(self) -> bytes:
        return next(self.byte_blocks(), b"")

    def blocks(self, advice: str = _NAME_IT) -> Iterator[str]:
        return decode(self.byte_blocks(), str(self.path), self.encoding, advice)

    def text(self, most: int = MAX_WHOLE_CHARACTERS, advice: str = _NAME_IT) -> str:
        """All of it. `advice` says in messages what to do about another encoding."""
        text = ""
        for block in self.blocks(advice):
            text += block
            if len(text) > most:
                raise InputError(f"{self.path} is larger than the limit of {most:,} characters.")
        return text

    def is_utf8(self) -> bool | None:
        """None if it has a byte-order mark or is ASCII, so that no named encoding garbles it."""
        if _kind_of(self.head(), _MARKS):
            return None
        try:
            return sum(not block.isascii() for block in TextFile(self.path).blocks()) > 0 or None
        except InputError:
            return False

    def declared(self, declaration: bytes) -> "TextFile":
        """The file in the encoding that it declares, which the pattern's first group finds."""
        if not (found := re.search(declaration, self.head())):
            return self
        declared = found[1].decode()
        if declared.lower().startswith("utf"):
            # A file that we have filled in place is UTF-8, though the command may be run again.
            return TextFile(self.path) if self.encoding and self.is_utf8() else self
        if not self.encoding and self.is_utf8():
            raise InputError(
                f"{self.path} declares {declared}, but is valid UTF-8. Say which it is with "
                f"--encoding utf-8 or --encoding {declared}."
            )
        return TextFile(self.path, self.encoding or codec_name(declared, f"{self.path}: "))


def codec_name(encoding: str, place: str = "") -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        problem = f"{listing([encoding])} is not a known text encoding"
        raise InputError(f"{place}{problem}: {_NAME_IT}.") from None
    return codecs.lookup(encoding).name


def decode(
    blocks: Iterator[bytes], name: str, encoding: str | None, advice: str = _NAME_IT
) -> Iterator[str]:
    """In one pass, so that a pipe is read like a file."""
    head, line = next(blocks, b""), 1
    encoding = _kind_of(head, _MARKS) or codec_name(encoding or "utf-8")
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    if not is_wide and b"\0" in head and len(_CONTROL_BYTE.findall(head)) > 2 + len(head) // 50:
        raise InputError(f"{name}, line 1: this is a binary file. If it is UTF-16, {advice}.")
    lines = b"" if encoding.startswith("utf") else head.rpartition(b"\n")[0] or head
    if not lines.isascii() and lines.decode(errors="ignore").encode() == lines:
        notify(f"{name} is read as {encoding}, although it starts as valid UTF-8.")
    try:
        for text in codecs.iterdecode(chain([head], blocks), encoding):
            line += text.count("\n") or text.count("\r")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            text = error.object[: error.start].decode(encoding, "replace")
            line += text.count("\n") or text.count("\r")
        raise InputError(
            f"{name}, line {line}: the text is not valid {encoding.removesuffix('-sig').upper()}. "
            f"Mend the line if it alone is off, or else {advice}."
        ) from None


def open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except OSError as error:
        reason = "it is a folder, not a file" if path.is_dir() else error.strerror
        raise InputError(f"{path} cannot be read: {reason}.") from None


def read_blocks(stream: Any, name: str) -> Iterator[bytes]:
    """Full blocks from a file; from a pipe or a terminal, whatever has arrived."""
    stream = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    with naming(name):
        if not (start := stream.peek(10)):
            return  # Reading again would make a terminal wait for a second end of input.
        packing = _kind_of(start, _PACKED)
        unpacked: Any = xopen(stream, "rb", threads=0, format=packing) if packing else stream
        read = unpacked.read if stream.seekable() else unpacked.read1
        try:
            block = read(BLOCK_BYTES)
            kind = _kind_of(block, _NOT_TEXT)
            while block and not kind:
                yield block
                block = read(BLOCK_BYTES)
        except EOFError:
            kind = "a truncated gzip or other compressed file. Copy or download it again"
        except Exception as error:  # Each decompressor has an error of its own.
            if not packing or is_passing(error):
                raise
            kind = f"a damaged gzip or other compressed file: {error}"
    if kind:
        raise InputError(f"{name} is {kind}.")


def _kind_of(start: bytes, kinds: dict[bytes, str]) -> str | None:
    return next((kind for pattern, kind in kinds.items() if re.match(pattern, start)), None)


@functools.cache
def _copy_of_pipe(path: Path, inode: int) -> IO[bytes]:
    """A pipe gives its bytes only once. The copy lasts as long as we run."""
    copy = tempfile.NamedTemporaryFile(prefix="corpus-")  # noqa: SIM115
    with open_file(path) as pipe, naming(copy.name):
        shutil.copyfileobj(pipe, copy)
        copy.flush()
    return copy
