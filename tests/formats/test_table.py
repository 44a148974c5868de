import csv

import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus
from tests.corpus.forms import PAIRS, as_csv, as_tsv, write

CREDIT = "CC-BY 2.0 (France) Attribution: tatoeba.org #1 (a) & #2 (b)"
SWAPPED = [(target, source) for source, target in PAIRS]
THREE = [(target, "Bonjour !", source) for source, target in PAIRS]
SENTENCES = [(f"This is sentence {n}.", f"Das ist Satz {n}.") for n in range(600)]
LANGUAGES = {"source_lang": "en", "target_lang": "de"}

SAME_PAIRS = {
    "header in capitals": (as_csv([(" SOURCE ", "Target"), *PAIRS]), {}),
    "columns reversed": (as_csv([("tgt_text", "Source Text"), *SWAPPED]), {}),
    "two languages": (as_csv([("en", "de"), *PAIRS]), {}),
    "language tags": (as_csv([("DE", "fr", "en-US"), *THREE]), LANGUAGES),
    "language names": (as_csv([("Deutsch", "French", "english"), *THREE]), LANGUAGES),
    "three-letter codes": (as_csv([("deu_Latn", "eng_Latn"), *SWAPPED]), LANGUAGES),
    "one language given": (as_csv([("de", "en"), *SWAPPED]), {"source_lang": "en"}),
    "by name": (as_csv([("B", "C", "A"), *THREE]), {"source_column": "a", "target_column": "b"}),
    "by number": (as_csv(THREE), {"source_column": 3, "target_column": "1"}),
    "by number below a header": (
        as_csv([("de", "fr", "en"), *THREE]),
        {"source_column": 3, "target_column": 1},
    ),
    "unknown header": (as_csv([("Satz", "Übersetzung"), *PAIRS]), {"header": True}),
    "title": ("My corpus, version 2\n\n" + as_csv([("en", "de"), *PAIRS]), {}),
    "comments": ("# a, b\n# c, d\nTitle;\n" + as_csv([("en", "de"), *PAIRS], delimiter=";"), {}),
    "joined files": ("".join(as_csv([("en", "de"), *p]) for p in (PAIRS[:2], PAIRS[2:])), {}),
    "semicolons without header": (as_csv(PAIRS, delimiter=";"), {}),
    "tabs named csv": (as_tsv(PAIRS), {}),
    "excel's hint": ("sep=|\n" + as_csv(PAIRS, delimiter="|"), {}),
    "own delimiter": (as_csv(PAIRS, delimiter="|"), {"delimiter": "|"}),
    "format given": (as_tsv(PAIRS), {"format": "tsv"}),
    "spaces around quotes": (as_csv(PAIRS, quoting=csv.QUOTE_ALL).replace('","', '" , "'), {}),
    "empty column and rows": (as_csv([*((*pair, "") for pair in PAIRS), ("", "", "")]), {}),
    "row numbers": (as_csv([("", "en", "de"), *((n, *p) for n, p in enumerate(PAIRS))]), {}),
    "notes": (as_csv([("id", "en", "de", "note"), *(("x", *p, "fine") for p in PAIRS)]), {}),
    "credits": (as_tsv((*pair, CREDIT) for pair in PAIRS), {}),
    "credits on one row": (as_tsv([*PAIRS[:-1], (*PAIRS[-1], CREDIT)]), {}),
    "tatoeba's ids": (as_tsv(("1", s, "2", t) for s, t in PAIRS), {}),
    "title of two cells": ("Made\ttoday\n" + as_tsv([("en", "de"), *PAIRS]), LANGUAGES),
    "title of two cells, as told": ("a\tb\n" + as_tsv([("en", "de"), *PAIRS]), {"header": True}),
    "languages with regions": (
        as_csv([("German (Germany)", "German notes", "English (UK)"), *THREE]),
        LANGUAGES,
    ),
    "quoted tsv": (as_csv(PAIRS, delimiter="\t"), {}),
}

REFUSED = {
    "three text columns": (as_tsv(THREE), {}, "3 columns.*--source-column"),
    "three languages": (as_csv([("de", "fr", "en"), *THREE]), {}, '"fr".*--source-lang'),
    "absent language": (as_csv([("en", "fr"), *PAIRS]), LANGUAGES, 'no column "de".*"fr"'),
    "two regions": (as_csv([("en-US", "de", "en-GB"), *THREE]), LANGUAGES, "same side"),
    "absent name": (as_csv([("a", "b"), *PAIRS]), {"source_column": "c"}, 'no column "c"'),
    "absent number": (as_tsv(PAIRS), {"source_column": 3}, 'no column "3"'),
    "one column twice": (as_tsv(PAIRS), {"source_column": 1, "target_column": 1}, "same column"),
    "title or pair": (
        as_tsv([("Made", "today"), ("it", "es"), *SENTENCES[:5]]),
        {},
        "line 2: .*--no-header or --header",
    ),
    "a licence in the text": ("a,b\nFree, CC BY 4.0,CC BY 4.0\nc,d\n", {}, "line 2: .*3 cells"),
    "signs of copyright": ("By A, B,© A\nBy C, D,© C\n", {}, "3 columns.*--source-column"),
    "row numbers as a side": ("id,English\n1,A dog.\n2,A cat.\n", {}, "fewer than two hold text"),
    "two delimiters": ("a,b;c\nd,e;f\n", {}, "commas and semicolons.*--delimiter"),
    "plain text": ("One.\nTwo, three.\nFour.\n", {}, "not a table.*--source and --target"),
    "unquoted comma": ("en,de\na,b\nc, d,e\n", {}, "line 3: .*3 cells.*--skip-bad-rows"),
    "unclosed quote": ('en,de\na,"b\nc,d\n', {}, "line 2: .*quote.*--no-quoting"),
    "misplaced quote": ('en,de\n"Hi" he said,b\n', {}, "line 2: .*quote"),
    "huge cell": ('en,de\na,"' + "b\n" * 70_000, {}, "line 2: .*limit"),
}


def read(folder, text, name="pairs.csv", **settings):
    return list(Corpus(data=write(folder, name, text), **settings))


@pytest.mark.parametrize("case", SAME_PAIRS)
def test_a_tables_layout_does_not_change_its_pairs(tmp_path, case):
    text, settings = SAME_PAIRS[case]
    assert read(tmp_path, text, **settings) == PAIRS


@pytest.mark.parametrize("case", REFUSED)
def test_an_ambiguous_table_is_refused_with_the_cause_and_the_flag(tmp_path, case):
    text, settings, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **settings)


@pytest.mark.parametrize("row_end", ["\n", "\r\n", "\r"])
def test_a_quoted_cell_keeps_its_line_break_and_later_rows_their_numbers(tmp_path, row_end):
    path = write(tmp_path, "pairs.csv", row_end.join(["en,de", '"a\nb",c', "d,e"]))
    assert list(Corpus(data=path).records()) == [("a\nb", "c", 2), ("d", "e", 4)]


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Open', "Offen"), ("middle", "Mitte"), ('close"', "zu")],
        [('"Hi," he said.', '"Hallo"'), ('A 5" nail', 'Ein 5"-Nagel')],
        [('"Across', 'the tab"'), ("a", "b")],
        [("lone\rreturn", "and\u2028more"), ("a", "b")],
    ],
)
def test_stray_quotes_and_separators_in_tsv_are_text(tmp_path, pairs):
    assert read(tmp_path, as_tsv(pairs), "pairs.tsv") == pairs


def test_quoting_in_tsv_is_noticed_when_it_first_shows_late(tmp_path):
    pairs = [*SENTENCES, ('Say "hi".', "Zwei\nZeilen")]
    assert read(tmp_path, as_csv(pairs, delimiter="\t"), "pairs.tsv") == pairs


def test_quotes_that_may_or_may_not_be_text_are_kept_with_a_warning(tmp_path, caplog):
    text = 'a\tb\n"Yes, sir."\tJa.\n'
    assert read(tmp_path, text, "pairs.tsv")[1] == ('"Yes, sir."', "Ja.")
    assert "--quoting" in caplog.text
    assert read(tmp_path, text, "pairs.tsv", quoting=True)[1] == ("Yes, sir.", "Ja.")


def test_commas_in_every_row_do_not_hide_the_semicolons(tmp_path):
    assert read(tmp_path, "Yes, sir;Ja\nNo;Nein, danke\n") == [
        ("Yes, sir", "Ja"),
        ("No", "Nein, danke"),
    ]


def test_a_tab_in_a_csv_cell_is_text(tmp_path):
    assert read(tmp_path, '"a\tb",c\n') == [("a\tb", "c")]


def test_a_first_row_that_may_be_a_header_is_kept_with_a_warning(tmp_path, caplog):
    rows = [("Satz", "Übersetzung"), *SENTENCES[:5]]
    assert read(tmp_path, as_tsv(rows)) == rows
    assert "--header" in caplog.text


def test_one_known_name_above_sentences_settles_the_direction(tmp_path):
    text = as_tsv([("Tysk", "English"), *((target, source) for source, target in SENTENCES[:5])])
    assert read(tmp_path, text, **LANGUAGES) == SENTENCES[:5]


def test_a_word_that_is_a_language_code_is_not_a_header(tmp_path):
    words = [("in", "en"), ("no", "non"), ("of", "de")]
    assert read(tmp_path, as_tsv(words), source_lang="en", target_lang="fr") == words
    assert read(tmp_path, "it\tes\n", header=False) == [("it", "es")]


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("first", [("house", "Haus"), ("yes, sir", "ja")])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_no_word_is_lost_above_two_that_are_language_codes(tmp_path, delimiter, first, gap):
    words = [first, ("it", "es"), ("dog", "Hund"), ("cat", "Katze")]
    text = as_csv(words, delimiter=delimiter).replace("\n", "\n" + gap, 1)
    assert read(tmp_path, text) == words


def test_two_codes_above_a_word_list_are_its_header_with_a_warning(tmp_path, caplog):
    assert read(tmp_path, "it\tes\ncane\tperro\n") == [("cane", "perro")]
    assert "--no-header" in caplog.text


def test_a_short_row_is_a_pair_with_an_empty_side(tmp_path):
    assert read(tmp_path, "a\tb\nc\n\td\n", "pairs.tsv") == [("a", "b"), ("c", ""), ("", "d")]


def test_bad_rows_are_skipped_on_request_and_named(tmp_path, caplog):
    text = "en,de\na,b\nc, d,e\nf,g\n"
    assert read(tmp_path, text, skip_bad_rows=True) == [("a", "b"), ("f", "g")]
    assert "malformed rows skipped: 1 (first at: 3)" in caplog.text
