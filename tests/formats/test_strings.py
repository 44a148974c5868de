"""Files of strings in one language: JSON, ARB and Android's resources."""

import json

import pytest

from keras_transformer.common.errors import InputError
from tests.fake_translators import Fake, Job, Writing
from tests.formats.readers import check_android, icu_arguments

FILES = {"files_one": "One file", "files_other": "{{count}} files"}
RESOURCES = r"""<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- A comment. -->
    <string name="a" translatable="false">Open Road</string>
    <string name="b">Don\'t lose <b>it</b>, <xliff:g id="n">%1$s</xliff:g>.\nGo.</string>
    <string name="c">@string/b</string>
    <string-array name="d"><item>Summer</item><item>@string/b</item></string-array>
    <plurals name="e">
        <item quantity="one">%d file</item>
        <item quantity="other">%d files</item>
    </plurals>
</resources>
"""


def translated(folder, content, language="de", name="a.json", translator=None, **options):
    return json.loads(Job(folder, name, json.dumps(content), language).run(translator, **options))


def test_json_keeps_all_but_its_text(tmp_path):
    content = '{"a" : [" b\\n", 1.0, null],\n\t"c": {"d": "\\"é\\":", "e": "", "f": "refused"}}'
    assert Job(tmp_path, "a.json", content).run() == content.replace(" b", " B").replace("é", "É")


@pytest.mark.parametrize(
    ("key", "text"),
    [
        *(("x", "btn btn-primary"), ("className", "card is-open"), ("x", "com.foo.bar")),
        *(("type", "button"), ("x", "floppy-disk"), ("x", "userName"), ("x", "user_name")),
        *(("x", "MMMM d, yyyy"), ("x", "HH:mm"), ("x", "img/a.png"), ("x", "https://a.org/b")),
    ],
)
def test_an_identifier_or_a_date_pattern_is_no_prose(tmp_path, key, text):
    prose = {"a": "yes", "b": "Add", "readOnly": "read-only", "kind": "Kind", "c": "Loading..."}
    expected = {name: value.upper() for name, value in prose.items()}
    assert translated(tmp_path, {key: text, **prose}) == {key: text, **expected}
    resources = f'<resources><string name="{key}">{text}</string></resources>'
    assert Job(tmp_path, "a.xml", resources).run() == resources


def test_only_chromes_messages_are_prose(tmp_path):
    rest = {"description": "A greeting", "placeholders": {"u": {"content": "$1", "example": "Bob"}}}
    result = translated(tmp_path, {"hi": {"message": "Hi $u$", **rest}})
    assert result == {"hi": {"message": "HI $u$", **rest}}


def test_the_user_may_choose_keys(tmp_path):
    content = {"a": {"type": "button", "label": "Go"}, "b": {"label": "Stop"}}
    result = translated(tmp_path, content, keys=["*.type", "*.label"], skip_keys=["b.*"])
    assert result == {"a": {"type": "BUTTON", "label": "GO"}, "b": {"label": "Stop"}}
    with pytest.raises(InputError, match="no key that matches lable"):
        translated(tmp_path, content, keys=["lable"])


@pytest.mark.parametrize(
    ("text", "asked", "expected"),
    [
        ("copy <file> <folder>", "copy {0} {1}", "COPY <file> <folder>"),
        ("Go <0>here</0> now", 'Go <g n="0">here</g> now', "GO <0>HERE</0> NOW"),
        ("Run <code>ls</code>", "Run {0}", "RUN <code>ls</code>"),
    ],
)
def test_angle_brackets_are_tags_only_in_pairs(tmp_path, text, asked, expected):
    job = Job(tmp_path, "a.json", json.dumps([text]))
    assert (json.loads(job.run()), job.asked) == ([expected], [asked])


def test_a_term_is_never_written_as_a_tag(tmp_path):
    result = translated(tmp_path, ["a < <b>b</b>", "a < b"], translator=Writing("<script>"))
    assert result == ["a < <b>b</b> &lt;script>".replace("t>", "t&gt;"), "a < b"]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("de", {"one": "ONE FILE"}),
        ("ja", {}),
        ("fr", {"one": "{{count}} FILE", "many": "{{count}} FILES"}),
        ("pl", {"one": "ONE FILE", "few": "{{count}} FILES", "many": "{{count}} FILES"}),
    ],
)
def test_i18nexts_keys_are_the_languages(tmp_path, language, expected):
    forms = {**expected, "other": "{{count}} FILES"}
    for name, content in {"a.json": FILES, "b.json": dict(reversed(FILES.items()))}.items():
        result = translated(tmp_path, content, language, name)
        assert result == {f"files_{form}": text for form, text in forms.items()}


@pytest.mark.parametrize(
    ("language", "message", "expected"),
    [
        (
            "de",
            "See {n, plural, =0 {no dog} one {one dog} other {# dogs}}.",
            "{n, plural, =0 {SEE NO DOG.} one {SEE ONE DOG.} other {SEE # DOGS.}}",
        ),
        (
            "fr",
            "{n, plural, one {One dog} other {{n} dogs}}",
            "{n, plural, one {{n} DOG} many {{n} DOGS} other {{n} DOGS}}",
        ),
        (
            "ja",
            "{n, plural, one {a dog} other {# dogs}} for {g, select, f {her} other {them}}",
            "{n, plural, other {{g, select, f {{n} DOGS FOR HER} other {{n} DOGS FOR THEM}}}}",
        ),
        (
            "de",
            "{n, plural, offset:1 =1 {you} other {you and # more}}",
            "{n, plural, offset:1 =1 {YOU} one {YOU AND # MORE} other {YOU AND # MORE}}",
        ),
        ("de", "{n, selectordinal, one {#st} other {#th}}", "{n, selectordinal, other {#TH}}"),
    ],
)
def test_each_icu_branch_is_a_sentence_in_a_category_of_the_target(
    tmp_path, language, message, expected
):
    assert translated(tmp_path, [message], language) == [expected]
    assert icu_arguments(expected) == icu_arguments(message)


def test_an_apostrophe_does_not_quote_an_argument_away(tmp_path):
    french = Fake(lambda text: text.replace("the ", "l'"))
    assert translated(tmp_path, {"a": "the {x}"}, "fr", "a.arb", french) == {"a": "l’{x}"}


def test_an_arb_keeps_its_metadata_and_names_the_target(tmp_path):
    metadata = {"description": "A sum", "placeholders": {"n": {"type": "double"}}}
    content = {"@@locale": "en", "a": "Pay {n, number, currency}", "@a": metadata, "b": "{oops"}
    expected = content | {"@@locale": "pt_BR", "a": "PAY {n, number, currency}"}
    assert translated(tmp_path, content, "pt-BR", "a.arb") == expected


def test_android_keeps_its_escapes_and_gets_the_languages_quantities(tmp_path):
    job = Job(tmp_path, "strings.xml", RESOURCES, "pl")
    expected = RESOURCES.replace(r"Don\'t lose <b>it", r"DON\'T LOSE <b>IT").replace("Go.", "GO.")
    forms = '<item quantity="{}">%d FILES</item>\n        '
    expected = expected.replace(
        '<item quantity="other',
        forms.format("few") + forms.format("many") + '<item quantity="other',
    )
    assert job.run() == expected.replace("Summer", "SUMMER").replace("files", "FILES").replace(
        "file", "FILE"
    )
    check_android(job.output)


def test_a_term_stays_text_for_android(tmp_path):
    job = Job(tmp_path, "a.xml", '<resources><string name="a">a %d</string></resources>')
    assert r">a %d \'\"\\ &lt;b&gt; &amp; 5%%<" in job.run(Writing("'\"\\ <b> & 5%"))
    check_android(job.output)
