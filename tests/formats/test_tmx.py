import pytest

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import BLOCK_BYTES
from keras_transformer.corpus import Corpus
from tests.corpus.forms import PAIRS, as_tmx, write

LANGUAGES = {"source_lang": "en", "target_lang": "de"}


def read(folder, content, **settings):
    return list(Corpus(data=write(folder, "corpus", content), **settings))


def test_tmx_takes_its_direction_from_its_header(tmp_path):
    text = as_tmx([(t, s) for s, t in PAIRS], ("de-DE", "EN-us"), source="en-US")
    assert read(tmp_path, text) == PAIRS
    assert read(tmp_path, text, target_lang="en") == [(t, s) for s, t in PAIRS]


def test_tmx_languages_are_picked_among_several_and_regions_told_apart(tmp_path):
    text = as_tmx([("color", "Farbe", "colour")], ("en-US", "de", "en-GB"))
    assert read(tmp_path, text, source_lang="en_gb", target_lang="de") == [("colour", "Farbe")]
    assert read(tmp_path, text, source_lang="en-US", target_lang="en-GB") == [("color", "colour")]
    with pytest.raises(InputError, match="full tags"):
        read(tmp_path, text, **LANGUAGES)


@pytest.mark.parametrize(
    "segment",
    [
        'A <bpt i="1">&lt;b&gt;</bpt>big<ept i="1">&lt;/b&gt;</ept> dog',
        'A <hi type="b">big</hi> <ph>{1}<sub>note</sub></ph> dog<it pos="end">}</it>',
        "A big<ph>&lt;br/&gt;</ph>dog",
        "\n    A big\n    <![CDATA[dog]]>\n  ",
    ],
)
def test_inline_markup_in_tmx_is_left_out(tmp_path, segment):
    assert read(tmp_path, as_tmx([(segment, "Hund")], markup=True)) == [("A big dog", "Hund")]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((control, " ") for control in ("&#xB;", "&#x000b;", "&#11;", "\x0b", "&#xC;")),
        *((control, "") for control in ("&#0;", "&#x1F;", "\x1a", "&#xFFFE;", "&#xD83D;")),
        ("&#x1E;", "-"),
        ("<![CDATA[\x0b&#xB;]]>", " &#xB;"),
        ("&#60;&#xB;&#x1F600;&amp;#xB;", "< 😀&#xB;"),
    ],
)
def test_a_character_that_xml_forbids_is_mended_with_a_warning(tmp_path, caplog, written, meant):
    text = as_tmx([("a", "b"), (f"c{written}d", "e")], markup=True)
    assert read(tmp_path, text) == [("a", "b"), (f"c{meant}d", "e")]
    assert "line 3: XML forbids" in caplog.text


@pytest.mark.parametrize("shift", range(0, 24, 3))
def test_references_are_mended_across_the_edge_of_a_block(tmp_path, shift):
    text = as_tmx([("@&#xB;&#xD83D;&#xDE00;", "b")], markup=True)
    padding = "x" * (BLOCK_BYTES - text.index("@") - shift)
    assert read(tmp_path, text.replace("@", padding)) == [(f"{padding} 😀", "b")]


@pytest.mark.parametrize("settings", [{}, LANGUAGES])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_tmx(PAIRS).replace("seg>", "note>"), "none of its units has a <seg>"),
        (as_tmx(PAIRS, ("", "")), "needs an xml:lang"),
        (as_tmx([("a",)]), 'only the language "en"|it has "en"'),
    ],
)
def test_a_file_that_lacks_a_part_is_told_which(tmp_path, text, message, settings):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **settings)


def test_a_tmx_unit_without_a_translation_has_an_empty_side_and_its_line(tmp_path):
    path = write(tmp_path, "a.tmx", as_tmx([("a", "b"), ("c",)]))
    assert list(Corpus(data=path).records()) == [("a", "b", 2), ("c", "", 3)]


def test_tmx_is_read_in_the_encoding_that_it_declares(tmp_path):
    prologue = '<?xml version="1.0" encoding="Shift_JIS"?>'
    text = as_tmx([("dog", "犬です")], ("en", "ja"), prologue=prologue)
    assert read(tmp_path, text.encode("shift_jis")) == [("dog", "犬です")]


def test_a_doctype_is_not_loaded_and_plain_entities_work(tmp_path):
    dtd = write(tmp_path, "tmx14.dtd", '<!ENTITY eacute "LOADED">')
    prologue = f'<!DOCTYPE tmx SYSTEM "{dtd.as_uri()}" [<!ENTITY co "Acme">]>'
    text = as_tmx([("&co; caf&eacute;", "b")], prologue=prologue, markup=True)
    assert read(tmp_path, text) == [("Acme café", "b")]


def test_an_external_entity_is_refused(tmp_path):
    other = write(tmp_path, "other.txt", "other text")
    prologue = f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "{other.as_uri()}">]>'
    with pytest.raises(InputError, match="never fetched"):
        read(tmp_path, as_tmx([("&e;", "b")], prologue=prologue, markup=True))


def _with(segment, declarations=""):
    prologue = f'<!DOCTYPE tmx SYSTEM "tmx14.dtd" [{declarations}]>'
    return as_tmx([(segment, "b")], prologue=prologue, markup=True)


BAD_TMX = {
    "entities of entities": (_with("&b;", '<!ENTITY a "x"><!ENTITY b "&a;&a;">'), "limit"),
    "disguised entities": (_with("&b;", '<!ENTITY a "x"><!ENTITY b "&#38;a;">'), "limit"),
    "long entity": (_with("&a;", f'<!ENTITY a "{"x" * 1001}">'), "limit"),
    "repeated entity": (_with("&a;" * 2000, f'<!ENTITY a "{"x" * 1000}">'), "limit"),
    "undefined entity": (_with("&what;"), "not defined"),
    "deep nesting": (_with("<hi>" * 100), "nested past the limit"),
    "endless comment": (_with("<!--" + "x" * 2_000_000), "limit"),
    "endless unit": (as_tmx([["a"] * 1001], ["en"] * 1001), "limit"),
    "cut short": (as_tmx(PAIRS)[:-30], "line 7: .*cut short"),
    "other xml": ('<?xml version="1.0"?><martif/>', "not TMX"),
    "no direction": (as_tmx(PAIRS, source="*all*"), '"en", "de".*--source-lang'),
    "three languages": (as_tmx([("a", "b", "c")], ("en", "de", "fr")), "--target-lang"),
}


@pytest.mark.parametrize("case", BAD_TMX)
def test_bad_tmx_is_refused_with_the_cause(tmp_path, case):
    text, message = BAD_TMX[case]
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_an_absent_tmx_language_is_refused_naming_those_present(tmp_path):
    with pytest.raises(InputError, match='it has "en", "de"'):
        read(tmp_path, as_tmx(PAIRS), source_lang="en", target_lang="fr")
