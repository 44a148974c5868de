"""Reads the entries of a glossary that a client sends."""

import csv
import io
from typing import Literal

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.server import limits
from keras_transformer.server.errors import Refusal
from keras_transformer.translator import Glossary


def read_terms(entries: str, format: Literal["tsv", "csv"]) -> Glossary:
    """DeepL's CSV may name each row's languages in two more columns, which are not needed."""
    stream = io.StringIO(entries.removeprefix("\ufeff"), newline=None)
    if format == "csv":
        reader, widths = csv.reader(stream, skipinitialspace=True), {2, 4}
    else:
        reader, widths = csv.reader(stream, delimiter="\t", quoting=csv.QUOTE_NONE), {2}
    terms: dict[str, str] = {}
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells):
                continue
            width = len(cells) if any(cells[2:]) else len(cells[:2])  # Empty columns do not count.
            if width not in widths or not all(cells[:2]):
                separator = "a comma" if format == "csv" else "a tab"
                raise InputError(
                    f"Line {reader.line_num} needs a source term, {separator} and a target term."
                )
            if terms.setdefault(cells[0], cells[1]) != cells[1]:
                raise InputError(f"Line {reader.line_num} gives {listing(cells[:1])} again.")
            if len(terms) > limits.TERMS:
                raise Refusal(f"A glossary may have {limits.TERMS:,} terms.", 413)
        if not terms:
            raise InputError("It has no entries.")
        return Glossary(terms)
    except (InputError, csv.Error) as error:
        raise Refusal(f"The glossary cannot be used. {error}") from None


def as_tsv(terms: Glossary) -> str:
    return "\n".join(f"{source}\t{target}" for source, target in terms.items())
