"""gettext's compiled catalogues, through polib."""

import struct
from collections.abc import Iterator

import polib

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.common.messages import reason_of
from keras_transformer.common.text_files import MAX_WHOLE_CHARACTERS, TextFile
from keras_transformer.formats.po_parser import languages_in, pairs_of

MO_STARTS = (b"\xde\x12\x04\x95", b"\x95\x04\x12\xde")


def read_mo(file: TextFile) -> tuple[Languages, Iterator[tuple[str, str, int]]]:
    """As a corpus. The file has no lines, so its entries are counted."""
    data = bytearray()
    for block in file.byte_blocks():
        data += block
        if len(data) > MAX_WHOLE_CHARACTERS:
            raise InputError(
                f"{file.path} is larger than the limit of {MAX_WHOLE_CHARACTERS:,} bytes."
            )
    try:
        _check_sizes(data)
        catalogue = polib.mofile(bytes(data))
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{file.path} is not a sound MO file: {reason_of(error)}.") from None
    entries = (
        ([entry.msgid, entry.msgid_plural], list(entry.msgstr_plural.values()), number)
        if entry.msgstr_plural
        else ([entry.msgid], [entry.msgstr], number)
        for number, entry in enumerate(catalogue, 1)
    )
    return languages_in(catalogue.metadata), pairs_of(entries, catalogue.metadata)


def _check_sizes(data: bytearray) -> None:
    """Entries that all point at one long string would multiply it."""
    order = "<" if data.startswith(MO_STARTS[0]) else ">"
    count, *tables = struct.unpack_from(f"{order}3I", data, 8)
    lengths = (struct.unpack_from(f"{order}{2 * count}I", data, table)[::2] for table in tables)
    if sum(map(sum, lengths)) > len(data):
        raise ValueError("its strings are longer than the file")
