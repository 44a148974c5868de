"""Only a document's text changes. The translator here shouts, so that its work is plain to see."""

import gettext
import json
import re
import shutil
import struct
import subprocess

import polib
import pytest

import keras_transformer as kt
from keras_transformer.corpus import Corpus
from keras_transformer.translator import Translation

POT = r"""# A title.
#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: shop 1\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. For the menu.
#: a.py:1   b.py:2
msgctxt "verb"
msgid " Open\n"
msgstr ""

#~ msgid "old"
#~ msgstr "alt"

#, c-format
msgid "one file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

msgid "Save"
msgstr "Sichern"

#| msgid "Tom"
msgid "Tom & <b>\"Jerry\"</b>"
msgstr ""

msgid "refused"
msgstr ""
"""
XLIFF_1 = """<?xml version="1.0" encoding="UTF-8"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
  <file source-language="en-US" original="a"><body>
    <!-- A comment. -->
    <trans-unit id="1">
      <source>a <g id="1">b &amp; c</g> <bpt id="2">&lt;i></bpt>d<ept id="2">&lt;/i></ept> \
<ph id="3">%s</ph></source>
      <note>a note</note>
    </trans-unit>
    <trans-unit id="2"><source>Save</source><target state="final">Sichern</target></trans-unit>
    <group translate="no"><trans-unit id="3"><source>Name</source></trans-unit></group>
  </body></file>
</xliff>
"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
<file id="f"><unit id="1"><segment><source>a <pc id="1">b</pc><ph id="2"/></source></segment>
<segment state="final"><source>Save</source><target>Sichern</target></segment></unit></file></xliff>
"""


class Shouting(kt.Translator):
    def __init__(self, target_lang="de"):
        self.metadata = {"source_lang": "en", "target_lang": target_lang}

    def translate_with_scores(self, texts, *, markup, glossary):
        def shout(text):
            parts = re.split(r"(<[^<>]*>|&\w+;|%\w)", text)
            text = "".join(part if i % 2 else part.upper() for i, part in enumerate(parts))
            return re.sub("& ", "&amp; ", text) if markup else text

        return [Translation(shout(t), 0, "unmet" if t == "refused" else "ok") for t in texts]


@pytest.fixture
def translated(tmp_path):
    def run(name, content, language="de", **options):
        source, output = tmp_path / name, tmp_path / f"out-{name}"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        run.report = Shouting(language).translate_file(source, output, **options)
        run.output = output
        return output.read_bytes().decode()

    return run


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_template_becomes_a_catalogue_that_awaits_review(translated, line_end):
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
        ("#| ", "#, fuzzy\n#| "),
        ('</b>"\nmsgstr ""', '</b>"\nmsgstr "TOM & <b>\\"JERRY\\"</b>"'),
    ]:
        expected = expected.replace(old, new)
    assert translated("a.pot", POT.replace("\n", line_end)) == expected.replace("\n", line_end)
    assert translated.report == (3, [("line 32", "a term, a placeholder or a tag found no place")])


@pytest.mark.parametrize(
    ("language", "forms"),
    [("ja", ["%d FILES"]), ("pl", ["ONE FILE", "%d FILES", "%d FILES"]), ("ru", ["%d FILES"] * 3)],
)
def test_plural_forms_are_those_of_the_language(translated, language, forms):
    entry = polib.pofile(translated("a.pot", POT, language)).find("one file")
    assert list(entry.msgstr_plural.values()) == forms
    if shutil.which("msgfmt"):
        command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", translated.output]
        subprocess.run(command, check=True, capture_output=True)


def test_translations_are_replaced_only_when_asked(translated, tmp_path):
    assert 'msgstr "SAVE"' in translated("a.po", POT, retranslate=True)
    translated.output.write_text(POT)
    with pytest.raises(kt.InputError, match="holds translations that would be lost"):
        translated("a.po", POT)
    Shouting().translate_file(translated.output, translated.output)
    assert all(word in translated.output.read_text() for word in ("Sichern", "OPEN"))


@pytest.mark.parametrize(
    ("name", "content", "reviewed"),
    [
        ("a.json", '{"a": "Save"}', '{"a": "Sichern"}'),
        ("a.srt", "1\n0:1 --> 0:2\nSave\n", "1\n0:1 --> 0:2\nSichern\n"),
        ("a.po", POT, '#, fuzzy\nmsgid "Save"\nmsgstr "Sichern"\n'),
        ("a.xlf", XLIFF_1, XLIFF_1.replace("final", "needs-review-translation")),
        ("a.xlf", XLIFF_2, XLIFF_2.replace('"final"', '"final" subState="mt:needs-review"')),
    ],
)
def test_no_format_overwrites_a_persons_text(translated, tmp_path, name, content, reviewed):
    (output := tmp_path / f"out-{name}").write_text(reviewed)
    with pytest.raises(kt.InputError, match="--retranslate"):
        translated(name, content)
    assert output.read_text() == reviewed
    assert "SAVE" in translated(name, content, retranslate=True)


@pytest.mark.parametrize(
    "content",
    [
        XLIFF_1.replace("Sichern", ""),
        XLIFF_1.replace(' state="final">Sichern', ">").replace('"2"><s', '"2" approved="yes"><s'),
        XLIFF_2.replace("Sichern", "").replace('"final"', '"final" subState="mt:needs-review"'),
    ],
)
def test_an_empty_target_that_is_approved_stays_empty(translated, content):
    assert "SAVE" not in translated("a.xlf", content)


def test_an_edit_that_is_saved_during_the_run_stays(tmp_path):
    (path := tmp_path / "a.po").write_text(POT)

    class Slow(Shouting):
        def translate_with_scores(self, texts, **options):
            path.write_text(POT.replace("Sichern", "Ablegen"))
            return super().translate_with_scores(texts, **options)

    with pytest.raises(kt.InputError, match="edited meanwhile"):
        Slow().translate_file(path, path)
    assert "Ablegen" in path.read_text()


@pytest.mark.parametrize(
    ("name", "line", "is_glossary", "message"),
    [
        ("de.po", "The king", False, "--retranslate"),
        ("terms.tsv", "The king", True, "the file of --glossary"),
        ("de.txt", "king " * 30_000, False, "too long"),
    ],
    ids=["catalogue", "glossary", "all refused"],
)
def test_lines_replace_no_work(cli, exported, tmp_path, name, line, is_glossary, message):
    (output := tmp_path / name).write_text("king\tKönig\n")
    flags = ["--glossary", output] * is_glossary
    result = cli("translate", exported, "--output", output, *flags, stdin=f"{line}\n\n")
    assert (result.status, output.read_text()) == (1, "king\tKönig\n")
    assert message in result.err


def test_a_catalogue_in_an_old_encoding_or_with_no_header_comes_out_in_utf_8(translated):
    old = POT.replace("CHARSET", "KOI8-R").replace("Sichern", "Сохранить").encode("koi8-r")
    assert "Сохранить" in translated("a.po", old)
    catalogue = polib.pofile(translated("b.po", 'msgid "é"\nmsgstr ""'))
    assert (catalogue.metadata["Language"], catalogue[0].msgstr, catalogue[0].fuzzy) == (
        "de",
        "É",
        True,
    )


def test_xliff_1_gains_targets_with_the_same_inline_elements(translated):
    source = re.search("<source>(a .*)</source>", XLIFF_1)
    target = re.sub(r"\b[abcd]\b", lambda letter: letter[0].upper(), source[1])
    added = f'\n      <target state="needs-review-translation">{target}</target>'
    expected = XLIFF_1.replace(source[0], source[0] + added).replace("i>", "i&gt;")
    expected = expected.replace('original="a"', 'original="a" target-language="de"')
    assert translated("a.xlf", XLIFF_1).splitlines()[1:] == expected.splitlines()[1:]


def test_xliff_2_does_too(translated):
    text = translated("a.xliff", XLIFF_2)
    assert '<segment state="translated" subState="mt:needs-review">' in text
    assert '<target>A <pc id="1">B</pc><ph id="2"/></target>' in text
    assert 'trgLang="de"' in text


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.SRT",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}a <i>b\r\nc</i> dd ee\r\n\r\n"
            "2\r\n00:00:03,000 --> 00:00:04,000\r\n- a\r\n- b\r\n3\r\n00:05,0 --> 00:06,0\r\nc",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}A <i>B\r\nC</i> DD EE\r\n\r\n"
            "2\r\n00:00:03,000 --> 00:00:04,000\r\n- A\r\n- B\r\n3\r\n00:05,0 --> 00:06,0\r\nC",
        ),
        (
            "a.vtt",
            "WEBVTT\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:0\n<v Al>a <00:01.500>b\n",
            "WEBVTT\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:0\n<v Al>A <00:01.500>B\n",
        ),
        (
            "a.json",
            '{"a" : [" b\\n", 1.0, null],\n\t"c": {"d": "\\"é\\":", "e": "", "f": "refused"}}',
            '{"a" : [" B\\n", 1.0, null],\n\t"c": {"d": "\\"É\\":", "e": "", "f": "refused"}}',
        ),
    ],
)
def test_subtitles_and_json_keep_all_but_their_text(translated, name, content, expected):
    assert translated(name, content) == expected


def test_an_icu_message_is_left_and_named(translated):
    content = json.dumps(["{n, plural, one {a file} other {files}}"])
    assert translated("a.json", content) == content
    assert translated.report.left == [("line 1", "it is an ICU plural or choice")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.po",
            POT.replace("Language: ", "Language: fr"),
            "into fr, but the model is from en into de",
        ),
        ("a.xlf", XLIFF_2.replace('"en"', '"de"'), "from de, but the model"),
        ("a.po", "msgid 'a\nwhat", r"not a sound PO file.*line"),
        ("a.xlf", XLIFF_1[:-20], "damaged, cut short"),
        ("a.xlf", "<tmx/>", "is not XLIFF"),
        ("a.xlf", '<!DOCTYPE x [<!ENTITY a SYSTEM "a.txt">]>' + XLIFF_2, "never fetched"),
        ("a.xlf", '<!DOCTYPE x [<!ENTITY a "b"><!ENTITY c "&a;&a;">]>' + XLIFF_2, "past the limit"),
        ("a.json", "{'a': 1}", "not valid JSON"),
        ("a.srt", "Hello", "no subtitles"),
        ("a.txt", "Hello", "is no document"),
    ],
)
def test_a_file_that_cannot_be_translated_leaves_no_output(
    translated, tmp_path, name, content, message
):
    with pytest.raises(kt.InputError, match=message):
        translated(name, content)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_catalogues_are_corpora_without_what_awaits_review(translated, tmp_path):
    for name, content in {"a.po": POT, "a.xlf": XLIFF_1, "b.xlf": XLIFF_2}.items():
        translated(name, content)
        corpus = Corpus(data=translated.output, source_column="English")
        assert (list(corpus), corpus.languages()[1]) == ([("Save", "Sichern")], "de")
        assert list(Corpus(data=translated.output, source_lang="de")) == [("Sichern", "Save")]
        with pytest.raises(kt.InputError, match="into de, but"):
            list(Corpus(data=translated.output, target_lang="fr"))


def test_an_mo_file_gives_the_pairs_that_gettext_reads(translated, tmp_path):
    reviewed = re.sub("#, fuzzy,?", "#,", translated("a.po", POT)).replace("#,\n", "")
    polib.pofile(reviewed).save_as_mofile(str(path := tmp_path / "a.mo"))
    with path.open("rb") as stream:
        theirs = gettext.GNUTranslations(stream)
    pairs = dict(Corpus(data=path))
    assert (pairs["Open"], len(pairs)) == (theirs.pgettext("verb", " Open\n").strip(), 5)
    assert pairs["%d files"] == theirs.ngettext("one file", "%d files", 2)

    path.write_bytes(
        struct.pack("<7I", 0x950412DE, 0, 500, 28, 28, 0, 0) + struct.pack("<2I", 4000, 0) * 500
    )
    with pytest.raises(kt.InputError, match="longer than the file"):
        list(Corpus(data=path))


def test_the_command_translates_a_document_with_a_real_model(cli, exported, tmp_path):
    (source := tmp_path / "a.xlf").write_text(XLIFF_1.replace("a <g", "The king greets <g"))
    result = cli("translate", exported, "--input", source)
    target = re.search("<target state=.needs.*</target>", result.out)[0]
    assert sorted(re.findall(r"<(\w+)", target)) == ["bpt", "ept", "g", "ph", "target"]
    assert "1 translated, 0 left" in result.err
    assert "Leave out --markup" in cli("translate", exported, "--input", source, "--scores").err


@pytest.mark.parametrize(
    ("name", "content"), [("a.po", POT), ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nHello\n")]
)
def test_lines_may_end_in_a_carriage_return_alone(translated, name, content):
    assert translated(name, content.replace("\n", "\r")) == translated(f"b{name}", content)
