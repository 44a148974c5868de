"""Pairs from the files of localisation: PO, MO and XLIFF."""

from collections.abc import Iterator

from keras_transformer.common.languages import check_direction, language_code
from keras_transformer.common.text_files import TextFile
from keras_transformer.corpus.columns import Choice
from keras_transformer.corpus.records import Record
from keras_transformer.formats import gettext_files
from keras_transformer.formats.xliff import Xliff


def read_catalogue(file: TextFile, kind: str, choice: Choice) -> Iterator[Record]:
    """Backwards, if the chosen source language is the file's target."""
    if kind == "xliff":
        xliff = Xliff(file)
        stated, records = xliff.languages(), xliff.records()
    else:
        catalogue = gettext_files.open_mo(file) if kind == "mo" else gettext_files.open_po(file)[0]
        stated = gettext_files.languages_of_catalogue(catalogue)
        records = gettext_files.records_of_catalogue(catalogue)

    source, target, own_source, own_target = (
        language_code(x or "") for x in (*choice.languages, *stated)
    )
    is_backwards = (source and source == own_target) or (target and target == own_source)
    if is_backwards and source != target and own_source != own_target:
        stated, records = stated[::-1], ((t, s, line) for s, t, line in records)
    check_direction(file.path, stated, choice.languages, "the direction asked for")
    choice.labels[:] = stated
    yield from map(Record._make, records)
