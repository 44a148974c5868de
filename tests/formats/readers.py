"""What parsers that we did not write make of a file: its structure, whatever its words are."""

import json
import re
import shutil
import subprocess
from collections import Counter

import html5lib
import polib
import pyicumessageformat
from lxml import etree
from markdown_it import MarkdownIt

PROSE = ("alt", "title", "placeholder", "aria-label", "aria-description", "content", "lang")


def check_with(program, *arguments):
    """Does nothing where the program is not installed."""
    if shutil.which(program):
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()


def check_po(path):
    check_with("msgfmt", "--check", "--use-fuzzy", "-o", "-", path)


def check_android(path):
    (copy := path.parent / "res/values/strings.xml").parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(path.read_bytes())
    check_with("aapt2", "compile", "--legacy", "-o", path.parent, copy)


def html_tree(text):
    """Each element with its ancestors and its attributes, and all text that is code."""

    def elements(element, path):
        is_comment = not isinstance(element.tag, str)
        path = (*path, "comment" if is_comment else element.tag)
        names = tuple((k, "" if k in PROSE else v) for k, v in sorted(element.attrib.items()))
        is_code = is_comment or element.tag in ("script", "style", "code", "pre")
        # A word's order may take a field or a picture into another inline element.
        blocks = tuple(name for name in path[:-1] if name not in ("a", "b", "i", "em", "span"))
        yield blocks, path[-1], () if element.tag == "html" else names, is_code and element.text
        for child in element:
            yield from elements(child, path)

    return Counter(elements(html5lib.parse(text, namespaceHTMLElements=False), ()))


def markdown_tokens(text):
    def inline(token):
        is_code = token.type == "code_inline"
        tag = re.sub(r' (alt|title)="[^"]*"', "", token.content) * (token.type == "html_inline")
        return token.type, token.content * is_code, tag, str(token.attrs)

    def block(token):
        children = [c for c in token.children or () if c.type not in ("text", "softbreak")]
        code = token.content if token.type in ("fence", "code_block") else ""
        return token.type, token.level, code, sorted(map(inline, children))

    return list(map(block, MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)))


def icu_arguments(text):
    def arguments(nodes):
        for node in nodes:
            if isinstance(node, dict):
                yield from [(node["name"], node.get("type"))] * (not node.get("hash"))
                for branch in node.get("options", {}).values():
                    yield from arguments(branch)

    found = set(arguments(pyicumessageformat.Parser({"require_other": True}).parse(text)))
    return found - {(name, None) for name, kind in found if kind == "plural"}  # Which is `#`.


def string_syntax(text):
    return Counter(re.findall(r"</?\w+[^<>]*>|%\d*\$?[sd]|\{\{\w+\}\}|\{\w+\}", text))


def json_strings(text):
    return {key: string_syntax(value) for key, value in json.loads(text).items()}


def arb_messages(text):
    return {key: icu_arguments(value) for key, value in json.loads(text).items()}


def po_messages(text):
    """Of each translation, or of its source where there is none."""
    return [(e.msgid, string_syntax(e.msgstr or e.msgid)) for e in polib.pofile(text)]


def inline_elements(element):
    return Counter((e.tag, str(sorted(e.attrib.items()))) for e in element.iterdescendants())


def xliff_units(text):
    sources = etree.fromstring(text.encode()).iter("{*}source")
    return [inline_elements(s if s.getnext() is None else s.getnext()) for s in sources]


def android_strings(text):
    return [(e.tag, e.get("name"), inline_elements(e)) for e in etree.fromstring(text.encode())]


def cues(text):
    """As a player reads them: a cue ends at an empty line, and each arrow starts one."""
    blocks = [block.split("\n") for block in text.strip().split("\n\n")]
    times = [[line for line in block if "-->" in line] for block in blocks]
    return times, Counter(re.findall(r"<[/A-Za-z][^<>]*>", text))
