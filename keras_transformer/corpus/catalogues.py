"""Pairs from the files of localisation: PO, MO and XLIFF."""

from collections.abc import Iterator

from keras_transformer.common.languages import check_direction, language_code
from keras_transformer.common.text_files import TextFile
from keras_transformer.corpus.columns import Choice
from keras_transformer.corpus.records import Record
from keras_transformer.formats.mo import read_mo
from keras_transformer.formats.po_parser import PO_ENCODING, read_po
from keras_transformer.formats.xliff import Xliff
from keras_transformer.formats.xml import XML_ENCODING


def read_catalogue(file: TextFile, kind: str, choice: Choice) -> Iterator[Record]:
    """Backwards, if the chosen source language is the file's target."""
    if kind == "xliff":
        xliff = Xliff(file.declared(XML_ENCODING).text(), file.path, expand_entities=True)
        stated, records = xliff.languages(), xliff.pairs()
    elif kind == "mo":
        stated, records = read_mo(file)
    else:
        stated, records = read_po(file.declared(PO_ENCODING).text(), file.path)

    source, target, own_source, own_target = (
        language_code(x or "") for x in (*choice.languages, *stated)
    )
    is_backwards = (source and source == own_target) or (target and target == own_source)
    if is_backwards and source != target and own_source != own_target:
        stated, records = stated[::-1], ((t, s, line) for s, t, line in records)
    check_direction(file.path, stated, choice.languages, "the direction asked for")
    choice.labels[:] = stated
    yield from map(Record._make, records)
