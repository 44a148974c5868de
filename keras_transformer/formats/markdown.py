"""Markdown: CommonMark with GitHub's tables, and front matter. markdown-it finds the blocks."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from typing import Any

import yaml

from keras_transformer.formats.document import Entry, Paragraphs
from keras_transformer.formats.html_page import message_of, paragraphs_in
from keras_transformer.formats.inline import fields, layout
from keras_transformer.formats.inline.message import Message, Untranslatable
from keras_transformer.formats.json_tree import as_json
from keras_transformer.formats.markdown_inline import inline_layer, parser

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n((?:(?!\n)(?:.*\n)*?)?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
_PROSE_KEYS = {
    "title",
    "subtitle",
    "description",
    "summary",
    "excerpt",
    "linkTitle",
    "sidebar_label",
}


class Markdown(Paragraphs):
    def _parse(self) -> None:
        front = _FRONT_MATTER.match(self.text)
        if front:
            values = _yaml_values if front[1] == "---" else _toml_values
            for start, end, value in values(front[2]):
                self._add_paragraph("value", front.start(2) + start, front.start(2) + end, value)
        body_at = front.end() if front else 0
        body = "\n" * self.text.count("\n", 0, body_at) + self.text[body_at:]
        self._line_starts = [0, *(end + 1 for end in self._line_ends), len(self.text) + 1]
        self._definitions: dict[str, Any] = {}
        tokens: list[Any] = []
        parser().block.parse(body, parser(), self._definitions, tokens)
        place, blocks = body_at, list[str]()
        for token in tokens:
            if token.nesting > 0:
                blocks.append(token.type.removesuffix("_open"))
            elif token.nesting < 0:
                blocks.pop()
            elif token.type == "inline" and token.content:
                place = self._add_inline(blocks, token, place)
            elif token.type == "html_block":
                self._add_html(token)
        self._add_between(len(self.text))

    def _add_inline(self, blocks: list[str], token: Any, place: int) -> int:
        """Its content lacks what marks the blocks around it, such as `> `. Returns its end."""
        is_cell = blocks[-1] in ("th", "td")
        lines = (token.content.replace("|", "\\|") if is_cell else token.content).split("\n")
        first, last = token.map[0], token.map[0] + len(lines) - 1
        line_start, line_end = self._line_starts[first], self._line_starts[first + 1]
        if is_cell:
            start = self.text.find(lines[0], max(place, line_start), line_end)
        else:
            start = self.text.rfind(lines[0], line_start, line_end)
        final = lines[-1].lstrip()
        end = self.text.rfind(final, self._line_starts[last], self._line_starts[last + 1])
        end = start + len(lines[0]) if last == first else end + len(final)
        if start < place or end <= start:
            return place
        margin = ""
        if last > first:
            second = self.text[line_end : self._line_starts[first + 2] - 1]
            margin = second[: max(0, second.rfind(lines[1].rstrip()))]
        kind = "cell" if is_cell else " in ".join(reversed(blocks))
        self._add_paragraph(kind, start, end, (token.content, margin))
        return end

    def _add_html(self, token: Any) -> None:
        start, end = (self._line_starts[line] for line in token.map)
        text = self.text[start:end]
        margin = text.find("<")
        # In a quotation every line has a margin, which the HTML must not take in.
        if ">" not in text[:margin]:
            for kind, first, last, is_kept in paragraphs_in(text[margin:], lambda _: False):
                self._add_paragraph(kind, start + margin + first, start + margin + last, is_kept)

    def messages(self, entry: Entry) -> list[Message]:
        kind, details = str(entry.key[0]), entry.place[2]
        if kind == "value":
            return [Message(details, [fields.templates], layout.flowing)]
        if kind in ("text", "tag"):
            return [message_of(entry.text, lambda _: False, details)]
        layer = inline_layer(self._definitions, kind.startswith("paragraph"))
        return [Message(details[0], [layer], layout.flowing)]

    def composed(self, entry: Entry, translations: list[str]) -> str:
        kind, details, text = str(entry.key[0]), entry.place[2], translations[0]
        if kind in ("text", "tag"):
            return text
        if kind == "value":
            return entry.text if text == details else _as_yaml(text, entry.text == details)
        if text == details[0]:
            return entry.text
        if kind.startswith("title"):  # It may stand in quotes.
            return text.replace('"', "”")
        if kind.startswith("paragraph"):
            blocks = [token.type for token in parser().parse(text)]
            if blocks != ["paragraph_open", "inline", "paragraph_close"]:
                raise Untranslatable("its translation would be no paragraph")
        return text.replace("|", "\\|") if kind == "cell" else text.replace("\n", f"\n{details[1]}")


def _toml_values(front_matter: str) -> Iterator[tuple[int, int, str]]:
    """Those of one line, before the first table."""
    for line in re.finditer(
        r"""(?m)^(\w+) *= *("(?:[^"\\\n]|\\.)+"|'[^'\n]+')|^\[""", front_matter
    ):
        if not line[1]:
            return
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if line[1] in _PROSE_KEYS:
                yield *line.span(2), tomllib.loads(line[0])[line[1]]


def _yaml_values(front_matter: str) -> Iterator[tuple[int, int, str]]:
    """Where the title and the like stand, and their text. What is no YAML has none."""
    try:
        events = list(yaml.parse(front_matter, yaml.SafeLoader))
    except yaml.YAMLError:
        return
    depth, is_value, key = 0, False, None
    for event in events:
        if depth == 1 and isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
                start, end = event.start_mark.index, event.end_mark.index
                if is_value and key in _PROSE_KEYS and event.value and not event.anchor:
                    yield start, start + len(front_matter[start:end].rstrip()), event.value
                key = event.value
            is_value = not is_value
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)


def _as_yaml(text: str, may_be_plain: bool) -> str:
    """Without quotes, a value such as No would be another thing than text."""
    is_plain = may_be_plain and re.fullmatch(r"[^\W\d_][\w .!?'()-]*", text)
    return text if is_plain and yaml.safe_load(text) == text else as_json(text)
