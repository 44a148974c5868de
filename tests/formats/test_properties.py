"""For each format, over seeded files: only words change, whatever the translator returns."""

import json
import random
import re

import polib
import pytest
from lxml import etree

from tests.fake_translators import CODE, Fake, Job
from tests.formats import readers

WORDS = ["The dog", "sees", "a cat.", "Now", "it's", "50", "é", "well-known,", "stop!", "(so)"]
HOSTILE = [
    *"<>&\"'\\%{}#|*_`[]!$@?~=-+:\n\t\r\0\x1e\u2028\U00100000",
    *("<script>", "</b>", "<b>", "<!--", "-->", "--->", "]]>", "&amp;", "&lt;i&gt;", "\n\n", "%s"),
    *("{0}", "{x}", "{{y}}", '<g n="0">', "</g>", "](x)", "```", "1. ", "- ", "\\n", "''", "**"),
]
TAGS = ["<b>bold words</b>", '<a href="x?a=1&amp;b">a <i>link</i></a>', "&amp;", "&lt;"]


def each(template, texts):
    return "".join(template.format(n=n, text=text) for n, text in enumerate(texts, 1))


def as_json(texts):
    return json.dumps({f"k{n}": text for n, text in enumerate(texts)}, indent=1, ensure_ascii=False)


def as_po(texts):
    entries = each(
        '\n#, c-format\nmsgctxt "{n}"\nmsgid "{text}"\nmsgstr ""\n', map(polib.escape, texts)
    )
    return 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n' + entries


def as_xliff(texts):
    units = each('<trans-unit id="{n}"><source>{text}</source></trans-unit>\n', texts)
    return f'<xliff version="1.2"><file source-language="en"><body>{units}</body></file></xliff>'


def as_xliff_2(texts):
    units = each('<unit id="{n}"><segment><source>{text}</source></segment></unit>\n', texts)
    return f'<xliff version="2.0" srcLang="en"><file id="f">{units}</file></xliff>'


def as_android(texts):
    strings = each(
        '<string name="k{n}">{text}</string>\n', (t.replace("it's", r"it\'s") for t in texts)
    )
    return f'<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">{strings}</resources>'


def as_html(texts):
    shapes = ["<p>{}", "<ul><li>{}<li>b</ul>", '<div title="A hint">{}</div>', "<h1>{}</h1>"]
    return "\n".join(shapes[n % 4].format(text) for n, text in enumerate(texts))


def as_markdown(texts):
    shapes = ["{}", "- a\n  - {}", "> {}", "## {}", "| a | b |\n|---|---|\n| {} | c |", "1. {}"]
    return (
        "\n\n".join(
            shapes[n % 6].format(text.replace("\n", "\n" if n % 6 < 3 else " "))
            for n, text in enumerate(texts)
        )
        + "\n\n[r]: /r"
    )


def as_srt(texts):
    return each("{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{text}\n\n", texts)


def as_vtt(texts):
    return "WEBVTT\n\n" + each("00:{n:02}.000 --> 00:{n:02}.900\n{text}\n\n", texts)


PLURAL = "{n, plural, one {a day} other {# days}}"
FORMATS = {
    "a.po": (as_po, [*TAGS, "%s", "%d", "%%", '"', "\\", "\n", "\t"], readers.po_messages),
    "a.json": (as_json, [*TAGS, "{{n}}", "%s", "<1>one</1>", "a < b", "\n"], readers.json_strings),
    "a.arb": (as_json, ["{name}", "{t, time, short}", "\n"], readers.arb_messages),
    "icu.arb": (
        as_json,
        ["{name}", PLURAL, "{g, select, a {he} other {they}}"],
        readers.arb_messages,
    ),
    "a.xlf": (
        as_xliff,
        ['<g id="1">a word</g>', '<x id="2"/>', '<ph id="3">&lt;br></ph>', "<![CDATA[<b>x</b>]]>"],
        readers.xliff_units,
    ),
    "a.xliff": (
        as_xliff_2,
        ['<pc id="1">a word</pc>', '<sc id="2"/>some<ec startRef="2"/>', "&amp;", "\n  "],
        readers.xliff_units,
    ),
    "a.xml": (
        as_android,
        [
            "<b>bold</b>",
            '<xliff:g id="n">%1$s</xliff:g>',
            r"\n",
            r"\"",
            '"a  b"',
            "&lt;",
            r"\u2026",
        ],
        readers.android_strings,
    ),
    "a.html": (
        as_html,
        [
            *TAGS,
            "<br>",
            "<img alt='A dog' src=x>",
            "<code>a()</code>",
            "<!-- c -->",
            "&nbsp;",
            "\n",
        ],
        readers.html_tree,
    ),
    "a.md": (
        as_markdown,
        [
            "**bold**",
            "and\nthen",
            "so.\nThen",
            "_it_",
            "`a*b`",
            "[a *link*](x)",
            "[r]",
            "![A dog](d.png)",
            r"\*",
            "<b>x</b>",
        ],
        readers.markdown_tokens,
    ),
    "a.srt": (as_srt, ["<i>some words</i>", "and\nthen", "so\n- Yes", "{\\an8}"], readers.cues),
    "a.vtt": (as_vtt, ["<i>some words</i>", "and\nthen", "&amp;", "<c.red>a</c>"], readers.cues),
}


def document(name, seed):
    write, syntax, _ = FORMATS[name]
    draw = random.Random(seed)
    parts = (
        [draw.choice(WORDS), *draw.choices([*WORDS, *syntax], k=draw.randrange(6))]
        for _ in range(40)
    )
    return write([" ".join(own) for own in parts])


def hostile(seed):
    draw = random.Random(seed)

    def change(text):
        parts = re.findall(f"(?:{CODE[1:-1]})|[^ ]", text.replace(" ", "\xa0"))
        if draw.random() < 0.2:
            draw.shuffle(parts)
        if draw.random() < 0.1:
            del parts[draw.randrange(len(parts)) :]
        for _ in range(draw.randrange(1, 3)):
            place = draw.choice([0, len(parts), draw.randrange(len(parts) + 1)])
            parts.insert(place, draw.choice(HOSTILE))
        return "".join(parts).replace("\xa0", " ")

    return Fake(change)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "icu.arb"])
def test_a_translator_that_changes_nothing_changes_no_content(tmp_path, name):
    for seed in range(3):
        job = Job(tmp_path, f"{seed}{name}", content := document(name, seed))
        output = job.run(Fake(str))
        assert job.asked
        assert job.report.left == []
        if name == "a.po":
            assert all(entry.msgstr == entry.msgid for entry in polib.pofile(output))
        elif name in ("a.xlf", "a.xliff"):
            contents = re.findall(
                r"(?s)<source>(.*?)</source>\s*<target[^>]*>(.*?)</target>", output
            )
            assert len(contents) == len(etree.fromstring(content).findall(".//source"))
            assert all(source.split() == target.split() for source, target in contents)
        else:
            assert output == content


@pytest.mark.parametrize("name", FORMATS)
def test_no_text_that_a_translator_returns_changes_the_structure(tmp_path, name):
    read, written = FORMATS[name][2], 0
    for seed in range(5):
        job = Job(tmp_path, f"{seed}{name}", content := document(name, seed))
        assert read(job.run(hostile(seed))) == read(content), seed
        written += job.report.translated
        job.run(Fake(str))  # What was written is found again, and known for our own.
        kept = [e for e in job.report.entries if e.status == "kept" and "dog" in e.source]
        assert all(entry.confidence is not None for entry in kept), seed
        if name == "a.po":
            readers.check_po(job.output)
        elif name == "a.xml":
            readers.check_android(job.output)
    assert written > 20
