"""The input and output of `translate`: one line out for each line in, in bounded memory."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# Closes a chunk early, so that a run of huge lines is not held all at once.
_CHUNK_CHARACTERS = 4_000_000


class _Unwanted(Exception):
    """Leaves the output's `with` block without its taking effect."""


def is_a_file(path: Path) -> bool:
    """Whether it is no pipe, device or descriptor that the shell opened, which are not replaced."""
    is_descriptor = str(path).startswith(("/dev/fd/", "/dev/std", "/proc/"))
    return not path.exists() or path.is_dir() or (path.is_file() and not is_descriptor)


def transform_lines(
    transform: Callable[[list[str]], list[str]],
    input: Path | None,
    output: Path | None,
    *,
    encoding: str | None,
    chunk_size: int,
    is_wanted: Callable[[], bool] = lambda: True,
) -> None:
    """Writes `transform`'s answer to each line of `input`, in UTF-8.

    `transform` gets all lines in order, blank ones too, at most `chunk_size` at a time, and as
    `read_lines` gives them. A line past the reader's limit is cut to just over it.
    None stands for standard input and output. An output file gets its name only once it
    is whole, so raise any error about single lines after this returns.
    If `is_wanted` says no after the last line, an output file stays as it was.
    """
    from keras_transformer.common.progress import Progress
    from keras_transformer.corpus import arriving_lines, open_file

    with suppress(_Unwanted), ExitStack() as stack:
        if input is None:
            reader, name = sys.stdin.buffer, "standard input"
        else:
            reader, name = stack.enter_context(open_file(input)), str(input)
        writer = stack.enter_context(_open_output(output, _regular_file_status(reader)))

        total = None
        if _regular_file_status(reader):
            # Counting also finds a damaged file before hours are spent on its first half.
            start = reader.tell()
            total = sum(map(len, arriving_lines(reader, name, encoding)))
            reader.seek(start)
        progress, done = Progress(total, "Translating"), 0
        of_total = f" of {total:,}" if total else ""

        def describe() -> str:
            return f"{done:,}{of_total} lines, {progress.per_second:,.1f} a second"

        stack.callback(progress.bar.stop)
        progress.update(done, describe)
        arrivals = arriving_lines(reader, name, encoding)
        for chunk in _chunks(arrivals, chunk_size, wait_to_fill=total is not None):
            answers = zip(chunk, transform(chunk), strict=True)
            text = "".join(" ".join(answer.splitlines()) + "\n" for _, answer in answers)
            writer.write(text.encode())
            writer.flush()
            done += len(chunk)
            # A short chunk is the end of a file, or a conversation that wants no commentary.
            if len(chunk) == chunk_size and not writer.isatty():
                progress.bar.start()
                progress.update(done, describe)
        if not is_wanted():
            raise _Unwanted


def _chunks(arrivals: Iterable[list[str]], size: int, *, wait_to_fill: bool) -> Iterator[list[str]]:
    chunk: list[str] = []
    characters = 0
    for lines in arrivals:
        for line in lines:
            chunk.append(line)
            characters += len(line)
            if len(chunk) == size or characters > _CHUNK_CHARACTERS:
                yield chunk
                chunk, characters = [], 0
        if chunk and not wait_to_fill:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _regular_file_status(stream: BinaryIO) -> os.stat_result | None:
    try:
        status = os.fstat(stream.fileno())
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


@contextmanager
def _open_output(path: Path | None, input_status: os.stat_result | None) -> Iterator[BinaryIO]:
    from keras_transformer.common.errors import InputError, naming
    from keras_transformer.common.files import open_packed, replacing
    from keras_transformer.documents import check_writable

    if str(path) in ("-", "/dev/stdout"):
        path = None
    if path is None:
        status = _regular_file_status(sys.stdout.buffer)
    else:
        status = path.stat() if path.exists() else None
    if status and input_status and os.path.samestat(status, input_status):
        raise InputError(
            f"{path or 'Standard output'} is the input file itself. Write to another file."
        )

    if path is None:
        yield sys.stdout.buffer
    elif not is_a_file(path):
        with naming(path), path.open("ab") as stream:
            yield stream
    else:
        check_writable(path)
        with replacing(path.resolve()) as partial, open_packed(partial, path) as stream:
            yield stream
