"""Files that are small when packed must not take much memory, whether read or refused."""

import gzip
import tracemalloc

import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus
from tests.corpus.forms import as_jsonl, as_tmx, write

MOST_BYTES = 30_000_000
LONG = "x" * 100_000


def with_doctype(declarations, segment):
    return as_tmx([(segment, "b")], prologue=f"<!DOCTYPE tmx [{declarations}]>", markup=True)


REFUSED = {
    "endless row": ("a.csv", "en,de\n" + '"a\n",' * 500_000, "line 2: the row is longer than"),
    "endless tsv row": ("a.tsv", "en\tde\n" + '"a\n"\t' * 500_000, "the row is longer than"),
    "endless cells": ("a.csv", "en,de\na,b" + "," * 20_000, "line 2: .*16,384 cells"),
    "endless keys": (
        "a.jsonl",
        as_jsonl([{"source": "a", "target": "b", **dict.fromkeys(range(20_000), "")}]),
        "16,384 different keys",
    ),
    "elements from entities": (
        "a.tmx",
        with_doctype(f'<!ENTITY a "{"<inline-code/>" * 70}">', "&a;" * 1200),
        "past the limit",
    ),
    "declared attributes": (
        "a.tmx",
        with_doctype("".join(f'<!ATTLIST tu a{n} CDATA "x">' for n in range(2000)), "a"),
        "past the limit",
    ),
}
HEAVY = {
    "a.tsv": lambda: f"a\t{LONG}\n" * 400,
    "a.csv": lambda: f"a,{LONG}\n" * 400,
    "a.jsonl": lambda: as_jsonl([{"source": "a", "target": LONG * 2}] * 200),
    "a.tmx": lambda: as_tmx([("a", LONG)] * 400),
}


def packed(folder, name, text):
    return write(folder, f"{name}.gz", gzip.compress(text.encode(), compresslevel=1))


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_past_a_limit_is_refused_by_name(tmp_path, case):
    name, text, message = REFUSED[case]
    with pytest.raises(InputError, match=rf"{name}.*{message}"):
        list(Corpus(data=packed(tmp_path, name, text)))


def test_an_endless_row_cannot_be_skipped_since_its_end_is_unknown(tmp_path):
    name, text, message = REFUSED["endless row"]
    with pytest.raises(InputError, match=message):
        list(Corpus(data=packed(tmp_path, name, text), skip_bad_rows=True))


@pytest.mark.parametrize("name", HEAVY)
def test_the_rows_that_show_the_layout_are_fewer_if_they_are_huge(tmp_path, name):
    corpus = Corpus(data=packed(tmp_path, name, HEAVY[name]()))
    tracemalloc.start()
    try:
        source, _ = next(iter(corpus))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert source == "a"
    assert peak < MOST_BYTES
