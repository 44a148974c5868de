"""Two text files in which line n of one translates line n of the other."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import TextFile
from keras_transformer.corpus.records import Record
from keras_transformer.formats.lines import lines_of, tidy


def read_aligned(sources: TextFile, targets: TextFile) -> Iterator[Record]:
    files = [sources, targets]
    if sources.encoding and any(needs := [file.is_utf8() is False for file in files]):
        # One setting covers both files, and often only one of them is old.
        files = [f if need else TextFile(f.path) for f, need in zip(files, needs, strict=True)]
    rows = zip_longest(*map(lines_of, files))
    last = Record("", "", 0)
    for line, (source, target) in enumerate(rows, 1):
        if source is None or target is None:
            break
        last = Record(tidy(source), tidy(target), line)
        yield last
    else:
        return

    # Blank lines after the end of one file are harmless, unless they hide a missing line.
    harmless = bool(last.source) == bool(last.target)
    source_count = target_count = last.line
    for source, target in chain([(source, target)], rows):  # noqa: B020
        source_count += source is not None
        target_count += target is not None
        harmless = harmless and not tidy(source or target or "")
    if not harmless:
        raise InputError(
            f"The files are not aligned: {sources.path} has {_lines(source_count)} and "
            f"{targets.path} has {_lines(target_count)}. "
            "Each line of one must translate the same line of the other."
        )


def _lines(count: int) -> str:
    return f"{count} line{'s' * (count != 1)}"
