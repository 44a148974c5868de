"""XLIFF 1.2 and 2.0, as documents and as corpora."""

import re

import pytest

from keras_transformer.corpus import Corpus
from tests.fake_translators import Fake, Job, Writing
from tests.formats.samples import XLIFF_1, XLIFF_2

SEGMENTED = """<source>One. Two. Three.</source><seg-source><mrk mtype="seg" mid="1">One.</mrk> \
<mrk mtype="seg" mid="2">Two.</mrk> <mrk mtype="seg" mid="3">Three.</mrk></seg-source>"""


def version_1(unit):
    body = f'<body><trans-unit id="1">{unit}</trans-unit></body>'
    return f'<xliff version="1.2"><file source-language="en">{body}</file></xliff>'


def version_2(*sources):
    segments = "".join(f"<segment><source>{source}</source></segment>" for source in sources)
    unit = f'<unit id="1">{segments}</unit>'
    return f'<xliff version="2.0" srcLang="en"><file id="f">{unit}</file></xliff>'


def targets(text):
    return re.findall(r"(?s)<target[^>]*>(.*?)</target>", text)


def test_version_1_gains_targets_with_the_same_inline_elements(tmp_path):
    source = re.search("<source>(a .*)</source>", XLIFF_1)
    target = re.sub(r"\b[abcd]\b", lambda letter: letter[0].upper(), source[1])
    added = f'\n      <target state="needs-review-translation">{target}</target>'
    expected = XLIFF_1.replace(source[0], source[0] + added)
    assert Job(tmp_path, "a.xlf", XLIFF_1).run() == expected.replace(
        '"html"', '"html" target-language="de"'
    )


def test_version_2_does_too(tmp_path):
    text = Job(tmp_path, "a.xliff", XLIFF_2).run()
    assert '<segment state="translated" subState="mt:needs-review">' in text
    assert '<target>A <pc id="1">B</pc><ph id="2"/></target>' in text
    assert 'trgLang="de"' in text


@pytest.mark.parametrize(
    ("source", "asked", "target"),
    [
        (
            'Go <x id="START_LINK_1"/>here<x id="CLOSE_LINK"/> now',
            ['Go <g n="0">here</g> now'],
            'GO <x id="START_LINK_1"/>HERE<x id="CLOSE_LINK"/> NOW',
        ),
        (
            '<![CDATA[Go <a href="/x" class="y">here</a> now]]>',
            ['Go <g n="0">here</g> now'],
            '<![CDATA[GO <a href="/x" class="y">HERE</a> NOW]]>',
        ),
        ("Go to\n     Rome\n     now", ["Go to Rome now"], "GO TO ROME NOW"),
        ("&amp;Go %name%", ["Go {0}"], "&amp;GO %name%"),
        (
            '{VAR_PLURAL, plural, =1 {a seat} other {<x id="INTERPOLATION"/> seats}}',
            ["a seat", "13 seats"],
            '{VAR_PLURAL, plural, =1 {A SEAT} other {<x id="INTERPOLATION"/> SEATS}}',
        ),
    ],
)
def test_words_between_codes_are_translated(tmp_path, source, asked, target):
    job = Job(tmp_path, "a.xlf", version_1(f"<source>{source}</source>"))
    assert (targets(job.run()), job.asked) == ([target], asked)


def test_a_range_that_forbids_translation_stays_though_it_spans_segments(tmp_path):
    start, end = '<sm id="m" translate="no"/>', '<em startRef="m"/>'
    job = Job(tmp_path, "a.xlf", version_2(f"use {start}Open Road{end} now"))
    assert targets(job.run()) == [f"USE {start}Open Road{end} NOW"]
    job = Job(tmp_path, "b.xlf", version_2(f"use {start}Open", "Big", f"Road{end} now"))
    assert targets(job.run()) == [f"USE {start}Open", f"Road{end} NOW"]


def test_a_partly_filled_target_is_completed_and_gives_no_false_pair(tmp_path):
    done = '<mrk mtype="seg" mid="1">Eins.</mrk> <mrk mtype="seg" mid="2"'
    job = Job(tmp_path, "a.xlf", version_1(f"{SEGMENTED}<target>{done}/></target>"))
    assert list(Corpus(data=job.source)) == [("One.", "Eins.")]
    assert targets(job.run()) == [f'{done}>TWO.</mrk> <mrk mtype="seg" mid="3">THREE.</mrk>']


def test_a_term_stays_text(tmp_path):
    job = Job(tmp_path, "a.xlf", version_2("a", "<![CDATA[b]]>"))
    assert targets(job.run(Writing("<script>]]>"))) == [
        "a &lt;script&gt;]]&gt;",
        "<![CDATA[b <script>]]]]><![CDATA[>]]>",
    ]


@pytest.mark.parametrize(
    "content",
    [
        XLIFF_1.replace("Sichern", ""),
        XLIFF_1.replace(' state="final">Sichern', ">").replace('"2"><s', '"2" approved="yes"><s'),
        XLIFF_2.replace("Sichern", "").replace('"final"', '"final" subState="mt:needs-review"'),
    ],
)
def test_an_empty_target_that_is_approved_stays_empty(tmp_path, content):
    assert "SAVE" not in Job(tmp_path, "a.xlf", content).run()


def test_a_source_that_a_reviewers_tool_has_cut_anew_stays_so(tmp_path):
    (job := Job(tmp_path, "a.xlf", version_2("One. Two."))).run()
    cut = version_2("One.", "Two.").replace("</source>", "</source><target>Ja.</target>")
    job.output.write_text(cut)
    text = job.run(Fake())
    assert (re.findall("<source>(.*?)<", text), targets(text)) == (["One.", "Two."], ["Ja.", "Ja."])


@pytest.mark.parametrize("content", [XLIFF_1, XLIFF_2])
def test_a_file_is_a_corpus_without_what_awaits_review(tmp_path, content):
    (job := Job(tmp_path, "a.xlf", content)).run()
    assert list(Corpus(data=job.output, source_lang="de")) == [("Sichern", "Save")]
