"""Blocks of text to lines. Only the file's own line end ends a line."""

from collections.abc import Iterable, Iterator
from itertools import chain

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify
from keras_transformer.corpus.limits import MAX_LINE_CHARACTERS

# More than any file with line feeds has before its first one.
_RETURNS_THAT_DECIDE = 1000


def split_lines(
    blocks: Iterable[str], name: str, *, any_line_end: bool = False, cut_long_lines: bool = False
) -> Iterator[list[str]]:
    """Yields the lines that each block completes, without their ends.

    A lone CR ends a line only in a file with no line feeds, or with `any_line_end`. A line past
    the limit is an error, or with `cut_long_lines` is cut to one character more than the limit.
    """
    blocks = iter(blocks)
    head = ""
    for block in blocks:
        head += block
        if "\n" in block or len(head) > MAX_LINE_CHARACTERS:
            break
        if head.count("\r") > _RETURNS_THAT_DECIDE:
            break
    blocks = chain([head], blocks)
    if any_line_end or _ends_lines_with_returns(head):
        blocks = _returns_to_line_feeds(blocks)
    elif head.count("\r") - head.count("\r\n") > 2 * head.count("\n") + 1:
        notify(
            f"{name} holds more lone CRs than line feeds. Only the line feeds end lines: "
            "if the CRs should, convert the file to one kind of line end."
        )

    count, unfinished = 0, ""
    for block in blocks:
        *lines, unfinished = (unfinished + block).replace("\r\n", "\n").split("\n")
        if max(map(len, [*lines, unfinished.removesuffix("\r")])) > MAX_LINE_CHARACTERS:
            if not cut_long_lines:
                raise _too_long([*lines, unfinished], count, name)
            lines = [line[: MAX_LINE_CHARACTERS + 1] for line in lines]
            unfinished = unfinished[: MAX_LINE_CHARACTERS + 2]
        count += len(lines)
        if lines:
            yield lines
    if unfinished:
        yield [unfinished]


def _ends_lines_with_returns(head: str) -> bool:
    if "\n" in head:
        return head.count("\r", 0, head.index("\n")) > _RETURNS_THAT_DECIDE
    # Stray CRs in an over-long first line say nothing about the file.
    return len(head) <= MAX_LINE_CHARACTERS or head.count("\r") > _RETURNS_THAT_DECIDE // 10


def _returns_to_line_feeds(blocks: Iterable[str]) -> Iterator[str]:
    after_return = False
    for block in filter(None, blocks):
        rest = block.removeprefix("\n") if after_return else block
        after_return = block.endswith("\r")
        yield rest.replace("\r\n", "\n").replace("\r", "\n")


def _too_long(lines: list[str], lines_before: int, name: str) -> InputError:
    index = next(i for i, line in enumerate(lines) if len(line) > MAX_LINE_CHARACTERS)
    return InputError(
        f"{name}, line {lines_before + index + 1}: the line is longer than the limit of "
        f"{MAX_LINE_CHARACTERS:,} characters. Each line should hold one sentence or one pair."
    )
