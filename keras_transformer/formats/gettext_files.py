"""gettext's catalogues, PO and MO, through polib."""

import functools
import gettext
import struct
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polib

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.common.messages import reason_of
from keras_transformer.common.text_files import MAX_WHOLE_CHARACTERS, TextFile
from keras_transformer.formats.lines import tidy

PO_ENCODING = rb'"Content-Type:[^"]*charset=(?!(?i:charset|ascii))([\w.-]+)'
MO_STARTS = (b"\xde\x12\x04\x95", b"\x95\x04\x12\xde")


def open_po(file: TextFile) -> tuple[Any, str]:
    """The catalogue, and the text that it was read from."""
    text = file.declared(PO_ENCODING).text()
    with tempfile.TemporaryDirectory() as folder:
        # Given text, polib would end lines at characters that may stand within a string.
        (copy := Path(folder, "copy")).write_text(text, "utf-8", newline="")
        try:
            return polib.pofile(str(copy), encoding="utf-8"), text
        except (OSError, ValueError) as error:
            reason = reason_of(error).replace(f"{copy} ", "")
            raise InputError(f"{file.path} is not a sound PO file: {reason}.") from None


def open_mo(file: TextFile) -> Any:
    data = bytearray()
    for block in file.byte_blocks():
        data += block
        if len(data) > MAX_WHOLE_CHARACTERS:
            raise InputError(
                f"{file.path} is larger than the limit of {MAX_WHOLE_CHARACTERS:,} bytes."
            )
    try:
        _check_sizes(data)
        return polib.mofile(bytes(data))
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{file.path} is not a sound MO file: {reason_of(error)}.") from None


def languages_of_catalogue(catalogue: Any) -> Languages:
    source, target = (catalogue.metadata.get(key, "") for key in ("X-Source-Language", "Language"))
    return source or None, target.partition("@")[0] or None


def records_of_catalogue(catalogue: Any) -> Iterator[tuple[str, str, int]]:
    """A plural entry gives two. An MO file has no lines, so its entries are counted."""
    for number, entry in enumerate(catalogue, 1):
        if entry.obsolete or getattr(entry, "fuzzy", False):
            continue
        pairs = [(entry.msgid, entry.msgstr)]
        if forms := entry.msgstr_plural:
            singular, plural = (forms.get(form_for(catalogue, n), "") for n in (1, 2))
            pairs = [(entry.msgid, singular), (entry.msgid_plural, plural)]
        for source, target in pairs:
            if source and target:
                yield tidy(source), tidy(target), getattr(entry, "linenum", number) or 1


def form_for(catalogue: Any, count: int) -> int:
    """Which of the plural forms goes with that count."""
    return int(_rule(catalogue.metadata.get("Plural-Forms", ""))(count))


@functools.lru_cache(maxsize=16)
def _rule(plural_forms: str) -> Callable[[int], int]:
    try:
        rule = gettext.c2py(plural_forms.partition("plural=")[2].partition(";")[0])
        list(map(rule, range(200)))
    except (ValueError, ArithmeticError):
        return lambda count: count != 1
    return rule


def _check_sizes(data: bytearray) -> None:
    """Entries that all point at one long string would multiply it."""
    order = "<" if data.startswith(MO_STARTS[0]) else ">"
    count, *tables = struct.unpack_from(f"{order}3I", data, 8)
    if sum(sum(struct.unpack_from(f"{order}{2 * count}I", data, at)[::2]) for at in tables) > len(
        data
    ):
        raise ValueError("its strings are longer than the file")
