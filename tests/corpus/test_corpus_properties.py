import contextlib
import csv
import unicodedata
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus, read_lines
from tests.corpus.forms import DATA_FORMS, as_csv, as_lines, write

quick = settings(derandomize=True, database=None, deadline=None, max_examples=40)

ALPHABET = "ab ,;\"'\\<&{#0éß狗😀\u0301\u2028\x85"
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
line_ends = st.sampled_from(["\n", "\r\n", "\r"])


def pair_lists(extra=""):
    text = st.text(ALPHABET + extra, max_size=12)
    text = text.map(lambda t: unicodedata.normalize("NFC", t.strip()) or "x")
    return st.lists(st.tuples(text, text), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("random")


@pytest.mark.parametrize("form", DATA_FORMS)
@quick
@given(data=st.data(), encoding=encodings, line_end=line_ends)
def test_random_pairs_are_read_back_from_each_data_form(folder, form, data, encoding, line_end):
    name, render = DATA_FORMS[form]
    is_tsv = name.endswith(".tsv")
    pairs = data.draw(pair_lists("" if is_tsv or form == "tmx" else "\t\n"))
    path = write(folder, name, render(pairs).replace("\n", line_end).encode(encoding))
    corpus = Corpus(
        data=path,
        source_lang="en",
        target_lang="de",
        # Random text, unlike sentences, can leave these two open.
        quoting=False if is_tsv else None,
        delimiter="," if form == "csv" else None,
    )
    assert list(corpus) == pairs


@quick
@given(pairs=pair_lists("\t\n"), quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_random_pairs_are_read_back_from_a_spreadsheets_tsv(folder, pairs, quoting):
    text = as_csv([("source", "target"), *pairs], delimiter="\t", quoting=quoting)
    assert list(Corpus(data=write(folder, "sheet.tsv", text))) == pairs


@quick
@given(pairs=pair_lists("\t\r\x0c"), encoding=encodings, line_end=st.sampled_from(["\n", "\r\n"]))
def test_random_pairs_are_read_back_from_aligned_files(folder, pairs, encoding, line_end):
    source, target = (
        write(folder, name, as_lines(side).replace("\n", line_end).encode(encoding))
        for name, side in zip(("en", "de"), zip(*pairs, strict=True), strict=True)
    )
    assert list(Corpus(source=source, target=target)) == pairs


@quick
@given(pairs=pair_lists(), encoding=encodings, line_end=line_ends, size=st.sampled_from([4, 8, 12]))
def test_lines_do_not_depend_on_where_blocks_are_cut(folder, pairs, encoding, line_end, size):
    lines = [text for pair in pairs for text in pair]
    data = as_lines(lines).replace("\n", line_end).encode(encoding)
    with mock.patch("keras_transformer.common.text_files.BLOCK_BYTES", size):
        assert list(read_lines(write(folder, "lines", data))) == lines


@pytest.mark.parametrize("form", ["tsv-header", "csv", "jsonl-nested", "tmx"])
@quick
@given(
    pairs=pair_lists(), start=st.integers(0, 150), cut=st.integers(0, 9), junk=st.binary(max_size=4)
)
def test_a_damaged_file_raises_nothing_but_input_errors(folder, form, pairs, start, cut, junk):
    name, render = DATA_FORMS[form]
    data = render(pairs).encode()
    path = write(folder, name, data[:start] + junk + data[start + cut :])
    with contextlib.suppress(InputError):
        for source, target in Corpus(data=path, source_lang="en", target_lang="de"):
            (source + target).encode()
