"""gettext's files, as documents and as corpora."""

import gettext
import re
import struct

import polib
import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.corpus import Corpus
from tests.fake_translators import Fake, Job, Writing
from tests.formats.readers import check_po
from tests.formats.samples import POT

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'


def translated(folder, msgid, flag="", translator=None):
    """The job, and the entry's translation."""
    job = Job(folder, "a.po", f'{HEADER}#, {flag}\nmsgid "{polib.escape(msgid)}"\nmsgstr ""\n')
    text = polib.pofile(job.run(translator))[0].msgstr
    check_po(job.output)
    return job, text


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_template_becomes_a_catalogue_that_awaits_review(tmp_path, line_end):
    expected = POT
    for old, new in [
        ("title.\n#, fuzzy", "title."),
        ("Language: ", "Language: de"),
        ("CHARSET", "UTF-8"),
        (
            r'INTEGER; plural=EXPRESSION;\n"',
            '2; plural=(n != 1);\\n"\n"Content-Transfer-Encoding: 8bit\\n"',
        ),
        ("msgctxt", "#, fuzzy\nmsgctxt"),
        ('Open\\n"\nmsgstr ""', 'Open\\n"\nmsgstr " OPEN\\n"'),
        ("#, c-format", "#, fuzzy, c-format"),
        ('[0] ""\nmsgstr[1] ""', '[0] "ONE FILE"\nmsgstr[1] "%d FILES"'),
        ('#| msgid "Tom"', "#, fuzzy"),
        ('</b>"\nmsgstr ""', '</b>"\nmsgstr "TOM & <b>\\"JERRY\\"</b>"'),
    ]:
        expected = expected.replace(old, new)
    job = Job(tmp_path, "a.pot", POT.replace("\n", line_end))
    assert re.sub("# keras-transformer: .*\n", "", job.run()) == expected.replace("\n", line_end)
    assert job.report.left == [("line 32", "a term, a placeholder or a tag found no place")]
    assert str(job.report) == "3 new, 1 kept, 0 stale, 0 doubtful, 1 left."


@pytest.mark.parametrize(
    ("language", "forms", "asked"),
    [
        ("ja", ["%d FILES"], {"13 files"}),
        ("pl", ["ONE FILE", "%d FILES", "%d FILES"], {"one file", "22 files", "13 files"}),
        ("hi", ["%d FILE", "%d FILES"], {"1 file", "13 files"}),
        ("ru", ["%d FILE", "%d FILES", "%d FILES"], {"1 file", "22 files", "13 files"}),
    ],
)
def test_each_plural_form_is_translated_with_a_count_of_its_own(tmp_path, language, forms, asked):
    job = Job(tmp_path, "a.pot", POT, language)
    assert list(polib.pofile(job.run()).find("one file").msgstr_plural.values()) == forms
    assert {text for text in job.asked if "file" in text} == asked
    check_po(job.output)


def test_a_count_that_the_model_spells_out_is_sent_again_as_a_field(tmp_path):
    job = Job(tmp_path, "a.pot", POT)
    text = job.run(Fake(lambda text: text.replace("13", "thirteen").replace("files", "Akten")))
    assert 'msgstr[1] "%d Akten"' in text


@pytest.mark.parametrize(
    ("flag", "msgid", "expected"),
    [
        ("qt", "copy %1 to %L2", "COPY %1 TO %L2"),
        ("sh", "no $file in ${dir}", "NO $file IN ${dir}"),
        ("c", "read %<PRIu64> of % d, %d%% of <%s>: %m", "READ %<PRIu64> OF % d, %d%% OF <%s>: %m"),
        ("python", "hello %(user name)s", "HELLO %(user name)s"),
        ("python-brace", "pay {total: >10} or {{less}}", "PAY {total: >10} OR {{less}}"),
        ("csharp", "due {0:MMM d, yyyy}", "DUE {0:MMM d, yyyy}"),
        ("php", "value %'.10d", "VALUE %'.10d"),
        ("java", "it''s {0,number,integer}", "IT''S {0,number,integer}"),
        ("java", "a {0,choice,0#no nut|1<{0} nuts}.", "{0,choice,0#A NO NUT.|1<A {0} NUTS.}"),
    ],
)
def test_a_flag_says_what_a_field_is(tmp_path, flag, msgid, expected):
    assert translated(tmp_path, msgid, f"{flag}-format")[1] == expected


@pytest.mark.parametrize(
    ("flag", "msgid", "term", "expected"),
    [
        ("c-format", "a %d", '5% "\\', 'a %d 5%% "\\'),
        ("python-brace-format", "a {n}", "}", ""),
        ("java-format", "a {0}", "l'eau", "a {0} l''eau"),
        ("", "a <b>b</b>", "<script> R&D", "a <b>b</b> &lt;script&gt; R&amp;D"),
        ("", "&Save", "R&D", "&Save R&&D"),
        ("qt-format", "a %1", "%2", ""),
    ],
)
def test_a_term_stays_text_or_the_entry_is_left(tmp_path, flag, msgid, term, expected):
    job, text = translated(tmp_path, msgid, flag, Writing(term))
    assert (text, len(job.report.left)) == (expected, int(not expected))


def test_fields_without_numbers_must_keep_their_order(tmp_path):
    backwards = Fake(lambda text: " ".join(reversed(text.split())))
    assert translated(tmp_path, "%1$s has %2$d", "c-format", backwards)[1] == "%2$d has %1$s"
    job, text = translated(tmp_path, "%s has %d", "c-format", backwards)
    assert (text, "order" in job.report.left[0][1]) == ("", True)


def test_fields_survive_a_translator_whose_placeholders_are_off(tmp_path):
    careless = Fake(lambda text: text.replace("{", "(").replace("has", "hat"))
    assert translated(tmp_path, "%s has it", "c-format", careless)[1] == "%s hat it"


@pytest.mark.parametrize(
    ("msgid", "asked", "answer", "expected"),
    [
        ("E&xit", "Exit", "Beenden", "&Beenden"),
        ("Save &As...", "Save As", "Speichern als", "Speichern &als..."),
        ("Sort by Si_ze", "Sort by Size", "Nach Anzahl", "Nach An_zahl"),
        ("_Open %s", "Open {:0}", "{:0} を開く", "%s を開く(_O)"),
        ("Call AT&T", "Call AT&T", "AT&T anrufen", "AT&T anrufen"),
        ("Set file_name", "Set file_name", "file_name setzen", "file_name setzen"),
    ],
)
def test_a_label_is_translated_without_its_accelerator(tmp_path, msgid, asked, answer, expected):
    job, text = translated(tmp_path, msgid, translator=Fake(lambda _: answer))
    assert (job.asked, text) == ([asked], expected)


def test_a_label_that_comes_back_as_it_was_is_sent_again_in_small_letters(tmp_path):
    model = Fake(lambda text: text.replace("Save as", "Speichern unter"))
    assert translated(tmp_path, "Save &As...", translator=model)[1] == "&Speichern unter..."
    (tmp_path / "out-a.po").unlink()
    assert translated(tmp_path, "&Big Ben", translator=model)[1] == "&Big Ben"


def test_a_wrapped_sentence_is_one_and_is_wrapped_again(tmp_path):
    answer = Fake(lambda _: "Die Sicherung ging nicht, weil die Platte voll ist.")
    job, text = translated(
        tmp_path, "The backup could not\nstart as the disk is full.\n", "", answer
    )
    assert job.asked == ["The backup could not start as the disk is full."]
    assert text == "Die Sicherung ging nicht,\nweil die Platte voll ist.\n"


def test_columns_and_options_stay(tmp_path):
    msgid = "Options:\n  -q, --quiet    say nothing\n  -o\twrite to --output\n"
    expected = "OPTIONS:\n  -q, --quiet    SAY NOTHING\n  -o\tWRITE TO --output\n"
    assert translated(tmp_path, msgid)[1] == expected


def test_flags_on_two_lines_become_one_which_gettext_reads(tmp_path):
    job = Job(tmp_path, "a.po", f'{HEADER}#, c-format\n#, no-wrap\nmsgid "a \\101 %s"\nmsgstr ""')
    assert job.run().endswith('#, fuzzy, c-format, no-wrap\nmsgid "a \\101 %s"\nmsgstr "A A %s"\n')


def test_a_message_of_very_many_lines_is_left_and_the_others_are_translated(tmp_path):
    lines = '"a line\\n"\n' * 100_000
    job = Job(tmp_path, "a.po", f'msgid ""\n{lines}msgstr ""\n\nmsgid "a"\nmsgstr ""\n')
    job.run()
    assert (job.asked, "longer than" in job.report.left[0][1]) == (["a"], True)


def test_a_catalogue_in_an_old_encoding_or_with_no_header_comes_out_in_utf_8(tmp_path):
    old = POT.replace("CHARSET", "KOI8-R").replace("Sichern", "Сохранить").encode("koi8-r")
    assert "Сохранить" in Job(tmp_path, "a.po", old).run()
    catalogue = polib.pofile(Job(tmp_path, "b.po", 'msgid "é"\nmsgstr ""').run())
    assert (catalogue.metadata["Language"], catalogue[0].msgstr) == ("de", "É")


def test_a_catalogue_is_a_corpus_without_what_awaits_review(tmp_path):
    (job := Job(tmp_path, "a.po", POT)).run()
    corpus = Corpus(data=job.output, source_column="English")
    assert (list(corpus), corpus.languages()[1]) == ([("Save", "Sichern")], "de")
    assert list(Corpus(data=job.output, source_lang="de")) == [("Sichern", "Save")]
    with pytest.raises(InputError, match="into de, but"):
        list(Corpus(data=job.output, target_lang="fr"))


def test_an_mo_file_gives_the_pairs_that_gettext_reads(tmp_path):
    reviewed = re.sub("#, fuzzy,?", "#,", Job(tmp_path, "a.po", POT).run()).replace("#,\n", "")
    polib.pofile(reviewed).save_as_mofile(str(path := tmp_path / "a.mo"))
    with path.open("rb") as stream:
        theirs = gettext.GNUTranslations(stream)
    pairs = dict(Corpus(data=path))
    assert (pairs["Open"], len(pairs)) == (theirs.pgettext("verb", " Open\n").strip(), 5)
    assert pairs["%d files"] == theirs.ngettext("one file", "%d files", 2)

    path.write_bytes(
        struct.pack("<7I", 0x950412DE, 0, 500, 28, 28, 0, 0) + struct.pack("<2I", 4000, 0) * 500
    )
    with pytest.raises(InputError, match="longer than the file"):
        list(Corpus(data=path))
