"""HTML and Markdown."""

import pytest

from tests.fake_translators import Fake, Job, Writing
from tests.formats.readers import html_tree, markdown_tokens

PAGE = """<!doctype html>
<html lang="en-GB"><head><meta charset="windows-1252"><title>«a shop»</title>
<meta name="description" content="«good things»"><meta name="viewport" content="width=1">
<style>p { color: red }</style>
<script>if (a && b < 1) say("<p>hello</p>")</script>
<!-- <p>a comment</p> -->
<nav aria-label='«the menu»'><a href="/a">«home»</a>
  <a href="/b" title="«more»">«about»</a></nav>
<p>«run» <code>make test</code> «or say» <q lang="fr">bonjour</q>.<br>
«then go» <img alt="«a dog»" src=d>
<p translate="no">Open Road <b translate="yes">«is here»</b>
<p>«hello» {{ user }}, 10&nbsp;«km» &amp; «more»
<p><a href="/c"><svg><title>«icon»</title><path/></svg> «the end»</a>
<pre>keep
  this</pre><input placeholder="«your name»" value="x"><textarea>«a note»</textarea>
<input type=submit value="«send»"><select><optgroup label="«fruit»"><option value=a>«pear»</select>
"""
GUIDE = """---
title: «getting started»
slug: first-steps
tags: [a, b]
---

# «the start» {#start}

«read» [«the» *«guide»*](guide "A title") «or» <https://a.org>, «and run» `git rm`.[^1]
«then» ![«a dog»](d.png) «comes».\\
«so» \\*«it»\\* «ends».

> [!NOTE]
> «one».
> «two».

- [x] «open the» **«page»**.
  1. «choose» <kbd>Enter</kbd>.

!!! note
    «keep this safe».

??? tip "«a title»"

    «keep this too».

        some code

=== "«linux»"
    «run the script».

«term»
: «its meaning».

:::tip «handy hint»
«inside»
:::

```sh
# a comment
```

| «name» | «meaning» |
|---|---|
| `a\\|b` | «the size» |

<div class="x">
  <p>«in html»</p>
</div>

[^1]: «a note of words».
""".replace("«two»", "«Two»").replace("«then»", "«Then»")


def plain(marked):
    return marked.replace("«", "").replace("»", "")


def shouted(marked):
    parts = marked.replace("»", "«").split("«")
    return "".join(part.upper() if number % 2 else part for number, part in enumerate(parts))


def test_only_a_pages_prose_changes(tmp_path):
    job = Job(tmp_path, "a.html", plain(PAGE))
    assert job.run() == shouted(PAGE).replace("en-GB", "de").replace("windows-1252", "utf-8")
    assert {"home", "about"} < set(job.asked)


def test_only_a_guides_prose_changes(tmp_path):
    assert Job(tmp_path, "a.md", plain(GUIDE)).run() == shouted(GUIDE)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.html", "<p>do not turn\n   it off &copy 1", "<p>DO NOT TURN IT OFF © 1"),
        ("a.md", "> - do not turn\n>   it off", "> - DO NOT TURN IT OFF"),
        ("a.md", "see [docs]\n\n[docs]: /d", "SEE [DOCS][docs]\n\n[docs]: /d"),
    ],
)
def test_a_wrapped_sentence_is_one_and_a_link_keeps_its_label(tmp_path, name, content, expected):
    job = Job(tmp_path, name, content)
    assert (job.run(), len(job.asked)) == (expected, 1)


def test_a_term_stays_text_in_a_page(tmp_path):
    content = "<p title=a>b <img alt='c'>"
    text = Job(tmp_path, "a.html", content).run(Writing("\"'><script>"))
    assert html_tree(text) == html_tree(content)
    assert text.count("&gt;&lt;script&gt;") == 3


@pytest.mark.parametrize(
    "answer", ["1. a", "# a", "- a", "a | b", "<b>a", "*a*", "[a](b)", "--- a", "a: b #"]
)
def test_a_translation_starts_no_syntax_in_markdown(tmp_path, answer):
    content = "word\n\n# word\n\n| word |\n|---|\n"
    job = Job(tmp_path, "a.md", content)
    assert markdown_tokens(job.run(Fake(lambda _: answer))) == markdown_tokens(content)
    assert job.report.translated == 3


def test_front_matter_stays_yaml(tmp_path):
    job = Job(tmp_path, "a.md", "---\ntitle: >\n  One\n  line\nslug: a\n---\n")
    assert job.run(Writing(': "b"')) == '---\ntitle: "One line : \\"b\\"\\n"\nslug: a\n---\n'


@pytest.mark.parametrize("line", ["<p>Line {}.</p>", "Line {}.<br>", "<i>Line {}.</i>\nOn.\n"])
@pytest.mark.slow
def test_a_page_of_any_size_goes_to_the_model_by_the_paragraph(tmp_path, line):
    job = Job(tmp_path, "a.html", "".join(map(line.format, range(2500))))
    job.run()
    assert (job.report.left, max(map(len, job.asked))) == ([], len("Line 2499."))


def test_toml_front_matter_has_its_title_translated(tmp_path):
    content = '+++\ntitle = "«a start»"\nslug = "a"\n[extra]\ntitle = "b"\n+++\n«go»\n'
    assert Job(tmp_path, "a.md", plain(content)).run() == shouted(content)
