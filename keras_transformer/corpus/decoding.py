"""Blocks of bytes to blocks of text, in one pass, so that a pipe is read like a file."""

import codecs
from collections.abc import Iterable, Iterator

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import notify, printable
from keras_transformer.corpus import charsets


def codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f'"{printable(encoding)}" is not a known text encoding. '
            "--encoding takes names such as utf-8, cp1252, cp1251, gb18030 and shift_jis."
        ) from None
    return codecs.lookup(encoding).name


def decode_blocks(blocks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Decodes a file. `encoding` is for files that do not prove to be Unicode."""
    blocks = iter(blocks)
    head = b""
    for block in blocks:
        head += block
        if not any(mark.startswith(head) for mark in charsets.BYTE_ORDER_MARKS):
            break
    else:
        blocks = iter(())
    decoder = _Decoder(name, head, codec_name(encoding) if encoding else None)
    yield decoder.decode(head)
    for block in blocks:
        yield decoder.decode(block)
    yield decoder.decode(b"", final=True)


class _Decoder:
    """Keeps the encoding open until the first byte outside ASCII, which may come late."""

    def __init__(self, name: str, head: bytes, told: str | None) -> None:
        self._name = name
        self._told = told
        self._guessed_western = False
        self._line_feeds = self._returns = self._accents = 0
        self._held_back = b""
        proven = charsets.marked_encoding(head) or charsets.unmarked_utf16(head)
        if not proven and told and told.startswith(("utf-16", "utf-32")):
            proven = "utf-8" if b"\0" not in head and charsets.is_utf8(head) else told
        if not proven and (kind := charsets.binary_kind(head)):
            raise InputError(f"{name} is {kind}.")
        self._settled = proven is not None
        self._use(proven or told or "utf-8")

    def decode(self, block: bytes, *, final: bool = False) -> str:
        if not self._settled:
            block = self._settle(self._held_back + block, final)
        if self._guessed_western:
            if (offset := charsets.first_not_western(block, self._accents)) is not None:
                raise self._refusal(block, offset)
            self._accents += charsets.count_non_ascii(block.decode("latin-1"))
        try:
            text = self._decoder.decode(block, final)
        except UnicodeDecodeError as error:
            raise self._refusal(error.object, error.start) from None
        except UnicodeError:
            raise self._refusal(block, 0) from None
        self._line_feeds += text.count("\n")
        self._returns += 0 if self._line_feeds else text.count("\r")
        return text

    def _use(self, encoding: str) -> None:
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding)()

    def _settle(self, block: bytes, final: bool) -> bytes:
        """Chooses the encoding if `block` allows it, and returns what can be decoded now."""
        plain = block.rstrip(bytes(range(0x80, 0x100)))
        if block.isascii() or (plain.isascii() and len(block) - len(plain) < 4 and not final):
            # The first character outside ASCII may have been cut in two.
            self._held_back = block[len(plain) :]
            return plain
        self._settled = True
        if charsets.is_utf8(block):
            # One setting covers all the files of a run, and often only one of them is old.
            if not self._encoding.startswith("utf-8"):
                notify(f"{self._name} is valid UTF-8 and is read as such, not as {self._told}.")
                self._use("utf-8")
        elif not self._told and charsets.first_not_western(block) is None:
            self._guessed_western = True
            self._use("cp1252")
            notify(
                f"{self._name} is not UTF-8, and is read as Windows-1252. "
                "If that is wrong, name its encoding with --encoding."
            )
        return block

    def _refusal(self, data: bytes, offset: int) -> InputError:
        before = data[:offset].decode(self._encoding, "replace")
        line_ends = self._line_feeds + before.count("\n")
        if not line_ends and b"\n" not in data:
            line_ends = self._returns + before.count("\r")
        place = f"{self._name}, line {line_ends + 1}"
        if self._guessed_western:
            problem = "the file began as Windows-1252, but this line is in another encoding"
        else:
            problem = f"the text is not valid {self._encoding.removesuffix('-sig').upper()}"
        if charsets.UTF8_SEQUENCE.search(data) and _is_partly_utf8(data):
            advice = "It mixes encodings or is damaged, so no --encoding fits: mend that line"
        elif guess := charsets.likely_encoding(data):
            advice = f"Name its encoding with --encoding (it may be {guess})"
        else:
            advice = "Name its encoding with --encoding (such as cp1252, cp1251 or gb18030)"
        return InputError(f"{place}: {problem}. {advice}.")


def _is_partly_utf8(data: bytes) -> bool:
    lines = [line for line in data.splitlines() if not line.isascii()]
    return sum(map(charsets.is_utf8, lines)) > len(lines) // 10
