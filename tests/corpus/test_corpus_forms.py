import gzip
import os
import unicodedata
from pathlib import Path

import pydantic
import pytest
import yaml

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus, PairLimits
from tests.corpus.forms import DATA_FORMS, PAIRS, as_lines, as_tsv, write

SAVINGS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed-line-ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "no-final-newline": lambda text: text.rstrip("\n").encode(),
    "trailing-blank-lines": lambda text: (text + "\n \n").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip-in-two-members": lambda text: b"".join(
        gzip.compress(part.encode()) for part in (text[:20], text[20:])
    ),
}
SOURCES, TARGETS = zip(*PAIRS, strict=True)


def aligned(folder, source, target, **settings):
    return Corpus(
        source=write(folder, "en", source), target=write(folder, "de", target), **settings
    )


@pytest.mark.parametrize("form", DATA_FORMS)
def test_a_data_file_gives_the_clean_pairs_however_it_was_saved(tmp_path, form):
    name, render = DATA_FORMS[form]
    for saving, save in SAVINGS.items():
        path = write(tmp_path, name, save(render(PAIRS)))
        assert list(Corpus(data=path, source_lang="en", target_lang="de")) == PAIRS, saving


@pytest.mark.parametrize("saving", SAVINGS)
def test_aligned_files_give_the_clean_pairs_however_one_was_saved(tmp_path, saving):
    assert list(aligned(tmp_path, as_lines(SOURCES), SAVINGS[saving](as_lines(TARGETS)))) == PAIRS


@pytest.mark.parametrize("form", DATA_FORMS)
def test_spaces_empty_rows_and_an_odd_path_change_nothing(tmp_path, form):
    text = DATA_FORMS[form][1]([(f" {s}\xa0", f"  {t} ") for s, t in PAIRS])
    path = write(tmp_path, "mes données (2)", text.replace("\n", "\n\n  \n", 2))
    assert list(Corpus(data=path, source_lang="EN", target_lang="de-DE")) == PAIRS


def test_stray_line_separators_do_not_misalign_a_corpus(tmp_path):
    pairs = [("a\rb", "one"), ("two", "c\u2028d\x0ce"), ("f\x85g\th", "three")]
    source, target = ("\ufeff" + as_lines(side) for side in zip(*pairs, strict=True))
    assert list(aligned(tmp_path, source, target)) == pairs


@pytest.mark.parametrize(
    ("source", "target", "counts"),
    [
        ("a\nb\nc\n", "A\nB\n", "en has 3 lines and .*de has 2 lines"),
        ("a\n", "A\n\nB\nC", "en has 1 line and .*de has 4 lines"),
        ("a\nc\n\n\n", "A\nB\nC\n", "en has 4 lines and .*de has 3 lines"),
    ],
)
def test_unequal_files_fail_naming_both_counts(tmp_path, source, target, counts):
    with pytest.raises(InputError, match=counts):
        list(aligned(tmp_path, source, target))


def test_aligned_files_keep_their_blank_lines_and_numbers(tmp_path):
    records = aligned(tmp_path, "a\n\n\nd\n", "A\n\nC\nD\n").records()
    assert list(records) == [("a", "A", 1), ("", "", 2), ("", "C", 3), ("d", "D", 4)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("form", DATA_FORMS)
def test_a_data_file_in_another_encoding_needs_it_named(tmp_path, form, encoding):
    name, render = DATA_FORMS[form]
    path = write(tmp_path, name, render(PAIRS).encode(encoding))
    with pytest.raises(InputError, match=r"line \d: .*--encoding"):
        list(Corpus(data=path))
    assert list(Corpus(data=path, source_lang="en", target_lang="de", encoding=encoding)) == PAIRS


@pytest.mark.parametrize("source", ["Grüße", "Hello"])
@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le"])
def test_an_encoding_is_not_forced_on_the_side_that_is_utf8(tmp_path, source, encoding):
    corpus = aligned(tmp_path, f"{source}\n", "Привет\n".encode(encoding), encoding=encoding)
    assert list(corpus) == [(source, "Привет")]


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
def test_a_corpus_from_a_pipe_can_be_read_twice():
    reader, writer = os.pipe()
    os.write(writer, as_tsv(PAIRS).encode())
    os.close(writer)
    corpus = Corpus(data=Path(f"/dev/fd/{reader}"))
    assert list(corpus) == list(corpus) == PAIRS
    os.close(reader)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "both a source and a target"),
        ({"source": "a"}, "both a source and a target"),
        ({"source": "a", "target": "b", "data": "c"}, "both a source and a target"),
        ({"source": "a", "target": "b", "header": False}, "--header applies to --data"),
        ({"data": "c", "encoding": "rot13"}, "not a known text encoding"),
        ({"data": "c", "format": "xlsx"}, "--format"),
        ({"data": "c", "delimiter": "||"}, "--delimiter"),
        ({"data": "c", "source_column": 0}, "counted from 1"),
    ],
)
def test_senseless_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Corpus(**settings)


def test_settings_round_trip_as_fields_of_a_configuration():
    class Config(pydantic.BaseModel):
        corpus: Corpus
        limits: PairLimits

    corpus = Corpus(data=Path("absent.tsv"), source_column=2, target_column="de", delimiter="tab")
    config = Config(corpus=corpus, limits=PairLimits(max_characters=9))
    saved = yaml.safe_load(yaml.safe_dump(config.model_dump(mode="json")))
    assert Config.model_validate(saved) == config
    for section in saved:
        with pytest.raises(pydantic.ValidationError, match="typo"):
            Config.model_validate({**saved, section: {**saved[section], "typo": 1}})


@pytest.mark.parametrize(
    ("charset", "told"), [("windows-1250", None), ("UTF-8", "cp1250"), ("CHARSET", "cp1250")]
)
def test_a_polish_catalogue_is_read_rightly_or_not_at_all(tmp_path, charset, told):
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; charset={charset}\\n"\n\n'
    path = write(tmp_path, "pl.po", f'{header}msgid "Turtle"\nmsgstr "Żółw"\n'.encode("cp1250"))
    assert list(Corpus(data=path, encoding=told)) == [("Turtle", "Żółw")]
    if told:
        with pytest.raises(InputError, match=r"line 5: .*--encoding"):
            list(Corpus(data=path))
