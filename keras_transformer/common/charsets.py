"""Blocks of bytes to blocks of text, in one pass, so that a pipe is read like a file."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from charset_normalizer import CharsetMatch, from_bytes

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify, printable

# No Western text holds the UTF-8 form of a Latin letter or of a punctuation mark by chance.
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")
# On charset_normalizer's scale. Cyrillic or Chinese that is read as Windows-1252 lies above it.
_MOST_CHAOS = 0.75
_SAMPLE_BYTES = 1 << 16

NAME_IT = "name its encoding with --encoding, such as cp1251, gb18030 or utf-16"


def codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f'"{printable(encoding)}" is not a known text encoding. '
            "Expected a name such as utf-8, cp1252, cp1251, gb18030 and shift_jis."
        ) from None
    return codecs.lookup(encoding).name


def is_plain(data: bytes) -> bool:
    """Whether `data` says nothing about its encoding."""
    return data.isascii() and b"\0" not in data


def recognise(block: bytes) -> CharsetMatch | None:
    """Unicode or Windows-1252. Other code pages are too alike to be told apart."""
    allowed = ["utf_8", "utf_16", "utf_32"]
    allowed += ["utf_16_le", "utf_16_be"] if b"\0" in block else []
    allowed += [] if _UTF8_SEQUENCE.search(block) else ["cp1252"]
    matches = from_bytes(
        _whole_characters(block),
        steps=20,
        threshold=100,
        cp_isolation=allowed,
        preemptive_behaviour=False,
    )
    # Valid UTF-8 is UTF-8 however odd its text, but for UTF-16, which can be both.
    sure = (m for m in matches if m.bom or (m.encoding == "utf_8" and b"\0" not in block))
    likely = sorted(matches, key=lambda match: match.encoding != "utf_8")
    return next(chain(sure, (match for match in likely if match.chaos < _MOST_CHAOS)), None)


def decode(blocks: Iterator[bytes], name: str, told: str | None, advice: str) -> Iterator[str]:
    """The first block that is not plain settles the encoding, unless we were `told` it.

    `advice` says in messages what to do about a wrong one.
    """
    head, line = b"", 1
    for block in blocks:
        head += block
        if b"\n" in block or len(head) > _SAMPLE_BYTES:
            sample = _whole_characters(head)
            if told or not is_plain(sample):
                break
            yield sample.decode()
            head, line = head[len(sample) :], line + _count_lines(sample.decode())
    encoding = _choose(head, name, told, advice)
    decoder = codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)()
    for block in chain([head], blocks, [b""]):
        try:
            if encoding == "cp1252" and not told and (mixed := _UTF8_SEQUENCE.search(block)):
                raise UnicodeDecodeError(encoding, block, *mixed.span(), "this is UTF-8")
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += _count_lines(error.object[: error.start].decode(encoding, "replace"))
            raise InputError(
                f"{name}, line {line}: the text is not valid {encoding.upper()}. "
                f"Mend the line if it alone is off, or else {advice}."
            ) from None
        line += _count_lines(text)
        yield text


def _choose(head: bytes, name: str, told: str | None, advice: str) -> str:
    match = recognise(head)
    found = codec_name(match.encoding) if match else None
    encoding = codec_name(told) if told and not (match and match.bom) else found or "utf-8"
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    if not is_wide and len(_CONTROL_BYTE.findall(head)) > 2 + len(head) // 50:
        raise InputError(f"{name} is a binary file, not text. If it is UTF-16 or UTF-32, {advice}.")
    if not encoding.startswith("utf"):
        doubt = ", although it is valid UTF-8" if found == "utf-8" else ""
        label = "Windows-1252 (cp1252)" if encoding == "cp1252" else encoding
        notify(f"{name} is read as {label}{doubt}. If that is wrong, {advice}.")
    return encoding


def _whole_characters(block: bytes) -> bytes:
    """`block` without a last character that its end may have cut in two."""
    if b"\0" not in block:
        cut = re.search(rb"([\xc2-\xf4][\x80-\xbf]{0,2})?\Z", block[-3:])
        return block.removesuffix(cut[0] if cut else b"") or block
    # Such an end suits UTF-8, UTF-16 and UTF-32 alike.
    ends = range(len(block) // 4 * 4, 0, -4)
    return block[: next((e for e in ends if block[e - 1] < 0x80 and block[e - 2] < 0xD8), None)]


def _count_lines(text: str) -> int:
    return text.count("\n") or text.count("\r")
