"""Placeholders, terms and markup survive.

`served` is an export of a model that has seen none of them, and is asked only for what must hold
whatever a model writes. `echo` writes what it reads, so its answers are known in full.
"""

import random
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.export.checking import session_of
from keras_transformer.protection import Glossary
from tests.export.graphs import meta_graph, unknown_to_the_server

SENTENCE = "The king greets the pig."
KEPT = [
    ["%s"], ["%1$d", "%2$s"], ["%(user_name)s"], ["%.1f%%"], ["{0}", "{name}"],
    ["{name}", "{name}"], ["{{order.id}}"], ["${HOME}"], ["{price:,.2f}"],
    ["help.desk@example.com"], ["👨‍👩‍👧", "🏖️"], ["X1", "%s"], ["43", "%d"],
    ["https://example.org/a_(b)?x=e\u0301&y=%20d"], ["出口"], ["Ελλάδα"],
]  # fmt: skip


@pytest.fixture(scope="module")
def served(exported):
    return kt.Translator.load(exported)


def tags_of(text):
    return sorted(re.findall(r"""<(?:"[^"]*"|[^<>"])*>""", text))


def shape_of(text):
    def shape(element):
        return element.tag, sorted(map(shape, element))

    return shape(ElementTree.fromstring(f"<root>{text}</root>"))


def test_each_placeholder_comes_out_as_often_as_it_went_in(served, echo):
    texts = [f"The king {kept[0]} greets the {' '.join(kept[1:])} pig." for kept in KEPT]
    for kept, result in zip(KEPT, served.translate_with_scores(texts), strict=True):
        copied = kept[1:] if kept[0] in ("X1", "43") else kept  # Those two are stand-ins' names.
        assert [result.text.count(k) for k in copied] == [kept.count(k) for k in copied], result
    results = echo.translate_with_scores(texts)
    assert [(r.text, r.status) for r in results] == [(" ".join(t.split()), "ok") for t in texts]


def test_unnumbered_fields_keep_their_order(served, pairs):
    chance, fields = random.Random(0), ["%s", "%d", "%5.2f", "%x"]
    texts = []
    for source, _ in pairs[-20:]:
        words = source.split()
        for place, field in zip(
            sorted(chance.choices(range(len(words)), k=4), reverse=True), fields[::-1], strict=True
        ):
            words.insert(place, field)
        texts.append(" ".join(words))
    assert all(re.findall(r"%[\d.]*[a-z]", text) == fields for text in served.translate(texts))


def test_what_needs_no_model_is_copied_and_pictures_stay_at_the_edges(served):
    [plain] = served.translate([SENTENCE])
    texts = ["%s: %s", "{a}{b}", "https://example.com/a.B", f"🎉 {SENTENCE} 👍👍"]
    assert served.translate(texts) == [*texts[:3], f"🎉 {plain} 👍👍"]


@pytest.mark.slow
def test_a_row_with_nothing_to_protect_is_translated_as_without(served, translator, pairs):
    texts = [*(source for source, _ in pairs[-8:]), "The 50% of 20%off pigs “sleep” — or not…"]
    expected = translator.with_settings(placeholders=False).translate(texts)
    assert served.translate([*texts, "The %s greets {a} and {b}."])[:-1] == expected
    assert served.translate(texts, glossary={"zebra": "Zebra"}) == expected
    assert served.translate(texts, markup=True) == expected


def test_more_placeholders_than_names_are_kept_and_said(echo):
    fields = [f"{{f{number}}}" for number in range(70)]
    [result] = echo.translate_with_scores([f"The king greets {' '.join(fields)}"])
    assert (sorted(re.findall(r"\{f\d+\}", result.text)), result.status) == (
        sorted(fields),
        "unmet",
    )


def test_n_best_and_a_prefix_keep_placeholders(served):
    [found] = served.nbest(["The %s greets the {animal}."])
    assert all(r.text.count("%s") == r.text.count("{animal}") == 1 for r in found)
    [result] = served.complete(["The %s greets the {animal}."], ["Das {animal}"])
    assert result.text.startswith("Das {animal}")
    assert result.text.count("%s") == result.text.count("{animal}") == 1


@pytest.mark.parametrize("pattern", ["(", "a)(b", "x*", r"(?<=a)b"])
def test_a_pattern_that_cannot_work_is_refused(pattern):
    with pytest.raises(kt.InputError, match="placeholder_patterns"):
        kt.TranslationSettings.checked({"placeholder_patterns": [pattern]})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pig, Pig, PIG", "Sau, Sau, Sau"),
        ("Apple", "Apple Inc"),
        ("guinea  pig", "Meerschwein"),
        ("guinea pig farm hand", "Guinea Knecht"),  # The longest of all, not the first.
        ("o’clock", "Uhr"),
        ("狗狗", "HundHund"),
        ("C++", "Плюс"),
    ],
)
def test_terms_match_whole_words_and_the_longest_first(echo, text, expected):
    glossary = {
        **{"pig": "Sau", "Apple": "Apple Inc", "guinea pig": "Meerschwein", "guinea": "Guinea"},
        **{"pig farm hand": "Knecht", "o'clock": "Uhr", "狗": "Hund", "C++": "Плюс"},
    }
    assert echo.translate([text], glossary=glossary) == [expected]


def test_terms_stand_in_sentences_and_only_where_they_match(echo):
    glossary = {"pig": "Borstentier", "king": "king", "Cow": "Rind", "gree": "winken"}
    text = "The king greets the cow. The cow thanks the pig. The pig greets the %s."
    [result] = echo.translate_with_scores([text], glossary=glossary)
    assert (result.text, result.status) == (text.replace("pig", "Borstentier"), "ok")


def test_a_model_is_made_to_write_a_term_that_it_has_never_seen(served):
    [result] = served.translate_with_scores([SENTENCE], glossary={"pig": "Borstentier"})
    assert "borstentier" in result.text.lower()


def test_each_row_has_its_own_glossary_and_a_bad_one_fails_nothing(exported):
    glossaries = ["pig\tSau\r\n\r\n", "pig\tEber", "no tab\npig\tSau", "pig\tSau\npig\tEber"]
    glossaries += [b"\xff\t\x00", "pig\tSau\n" * 20_000, ""]
    with session_of(exported) as run:
        out = run("glossary", text=["pig"] * 7, glossary=glossaries)
    assert out["translation"][:4].tolist() == [b"Sau", b"Eber", b"Sau", b"Sau"]
    assert out["status"].tolist() == [b"ok"] * 2 + [b"bad_glossary"] * 4 + [b"ok"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("source,target\npig,Sau\ncow,Kuh\npig,Eber\n", "'Sau' in line 2, and 'Eber' in line 4"),
        (f"source,target\n{'a ' * 17},b\n", "16 words.*line 2"),
        ("source,target\n", "holds no terms"),
    ],
)
def test_a_faulty_glossary_is_refused_by_line(tmp_path, content, message):
    (tmp_path / "terms.csv").write_text(content)
    with pytest.raises(kt.InputError, match=message):
        Glossary.read(tmp_path / "terms.csv")


@pytest.mark.parametrize("entries", [{"pig": " "}, {"": "Sau"}])
def test_a_mapping_with_an_empty_side_is_refused(entries):
    with pytest.raises(kt.InputError, match="text on both sides"):
        Glossary(entries)


def test_a_title_and_an_untranslated_term_are_left_out_with_a_warning(tmp_path, caplog):
    (tmp_path / "terms.tsv").write_text("Farm terms\t\n\t\npig\tSau\ncow\t \ndog\tHund\n")
    assert Glossary.read(tmp_path / "terms.tsv") == {"pig": "Sau", "dog": "Hund"}
    assert "2 in all. The first is line 1." in caplog.text


def test_tags_come_back_once_and_nested_as_they_were(served, echo, pairs):
    chance, texts = random.Random(0), []

    def tagged(words, depth):
        if len(words) < 2 or depth == 3:
            return " ".join(words)
        start, end = sorted(chance.sample(range(len(words) + 1), 2))
        name = chance.choice("abi")
        inner = f'<{name} title="{depth} > %s">{tagged(words[start:end], depth + 1)}</{name}>'
        return " ".join(filter(None, [*words[:start], inner, tagged(words[end:], depth + 1)]))

    plain = [" ".join(s for s, _ in chance.sample(pairs, chance.choice([1, 2]))) for _ in range(60)]
    texts = [tagged(text.split(), 0) for text in plain]
    results = served.translate_with_scores(texts, markup=True)
    for text, result, bare in zip(texts, results, served.translate(plain), strict=True):
        assert tags_of(result.text) == tags_of(text)
        assert shape_of(result.text) == shape_of(text)
        assert re.sub(r'<(?:"[^"]*"|[^<>])*>', "", result.text) == bare
    echoed = echo.translate_with_scores(texts, markup=True)
    assert [(result.text, result.status) for result in echoed] == [(text, "ok") for text in texts]


def test_blocks_end_sentences_and_keep_their_layout(served):
    king, cow = served.translate([SENTENCE, "The cow thanks the bird"])
    page = "<!DOCTYPE html>\n<ul>\n  <li>{}</li>\n  <li><b>{}</b><br/>{}</li>\n</ul>"
    page += "<script>a<b</script>"
    text = page.format("The cow thanks the bird", SENTENCE, SENTENCE)
    assert served.translate([text], markup=True) == [page.format(cow, king, king)]


@pytest.mark.parametrize(
    "kept",
    [
        "<code>the <b>pig</b>. The cow</code>",
        "<span translate='no'>the <span>old</span> pig</span>",
        "<pre>the\n  pig</pre>",
        '<img alt="a pig">',
        '<a name="pig"></a>',
        "<!-- the pig -->",
        *("&lt;", "&amp;", "&quot;", "&nbsp;", "&#169;"),
    ],
)
def test_what_is_not_for_translation_is_copied(echo, kept):
    [text] = echo.translate(
        [f"The king {kept} greets the pig."], markup=True, glossary={"pig": "S<u"}
    )
    expected = f"The king {kept} greets the S&lt;u."
    if kept == "&nbsp;":
        expected = expected.replace(" &nbsp; ", kept)
    assert text == expected


def test_no_content_fails_a_request_or_loses_a_tag(served):
    parts = [
        *("<b>", "</b>", "<i>", "</i>", "<p>", "</p>", "<br>", "<code>", "</code>", "<x/>"),
        *("&nbsp;", "<sup>", "</sup>", "<1>", "</1>", "The king", "pig", "THE OLD KING", ".", " "),
        *(" ", "\n", "%s", "🎉", "&", "X1", "e\u0301", "\u0301", "\x03", "\x04", "\x0e", "\x1b"),
        *("\ua66e", "\ufffc", "\u2063", "\u2029", "&#x0;", "&eacute;", "。", "\xa0", "\xad", "\t"),
        *("{", "}", "{n, plural, one {", "#", "[", "](a)", "`", "\x1b[1m", "pigs", "\ud800"),
    ]
    chance = random.Random(0)
    texts = ["".join(chance.choices(parts, k=chance.randrange(14))) for _ in range(300)]
    texts += ["<b>pig</b> " * 200, "<" * 3000, "<a " * 2000]
    glossary = {"pig": "Sau"}
    together = served.translate_with_scores(texts, markup=True, glossary=glossary)
    for text, result in zip(texts, together, strict=True):
        for kept in (*parts[:15], "%s", "🎉"):
            assert result.text.count(kept) == text.count(kept), (text, result)
    alone = [
        served.translate_with_scores([t], markup=True, glossary=glossary)[0] for t in texts[:30]
    ]
    assert [result.text for result in alone] == [result.text for result in together[:30]]
    for text, result in zip(texts, served.translate_with_scores(texts), strict=True):
        assert result.text.count("%s") == text.count("%s")
    assert served.translate([], markup=True, glossary=glossary) == []


@pytest.mark.slow
def test_the_command_takes_a_glossary_markup_and_patterns(cli, saved_translator, tmp_path):
    (terms := tmp_path / "terms.csv").write_text("English;German\npig;Borstentier\n")
    flags = ("--glossary", terms, "--markup", "--placeholder", r"#\w+", "--beam-size", 1)
    result = cli("translate", saved_translator, *flags, stdin="The #king greets <b>the pig</b>.\n")
    assert all(result.out.count(kept) == 1 for kept in ("#king", "<b>", "</b>", "orstentier"))


def test_a_glossarys_reader_says_whose_flags_it_names(cli, exported, tmp_path):
    (terms := tmp_path / "terms.csv").write_text("a,b,c\npig,Sau,truie\n")
    result = cli("translate", exported, "--glossary", terms)
    assert f"give such flags to `corpus --unfiltered --data {terms}`" in result.err


@pytest.mark.slow
def test_an_int8_export_holds_a_glossary_that_a_rows_own_wins_over(cli, saved_translator, tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("source\ttarget\npig\tSau\ncow\tRind\n")
    flags = ("--out", tmp_path / "base", "--glossary", terms, "--quantize", "int8")
    version = Path(cli("export", saved_translator, *flags).out.strip())
    assert unknown_to_the_server(meta_graph(version)) == set()
    served = kt.Translator.load(version)
    assert served.translate(["pig, cow"]) == ["Sau, Rind"]
    assert served.translate(["pig, cow"], glossary={"pig": "Eber"}) == ["Eber, Rind"]
    [text] = served.translate(["The %s greets <b>the pig</b>."], markup=True)
    assert all(text.count(kept) == 1 for kept in ("%s", "<b>", "</b>", "Sau"))
    stored = dict(tf.train.list_variables(str(version / "variables/variables")))
    reader = tf.train.load_checkpoint(str(version / "variables/variables"))
    types = reader.get_variable_to_dtype_map()
    assert {types[name] for name, shape in stored.items() if len(shape) > 1} == {tf.qint8}
