"""Reads markup just far enough to cut it, and to honour what a DeepL request says of its tags."""

import html
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from keras_transformer.formats.inline.tags import BLOCKS

_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<[!?][^<>]*+>"
    r"|<(?P<raw>script|style)\b.*?(?:</(?P=raw)\s*>|\Z)"
    r"""|<(?P<end>/)?(?P<name>\w[\w:.-]*+)(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+>""",
    re.DOTALL | re.IGNORECASE,
)
_KEPT = re.compile(r"""<(?:code|pre)[\s>]|.*\stranslate\s*=\s*["']?no\b""", re.DOTALL | re.I)
# What the model is sent in a tag, and gives back, to make it keep an element or read across it.
_KEEP, _INLINE = ' translate="no" data-ignored', "inline--"

BREAK, SOLID = "\0", "\1"


class Element(NamedTuple):
    opening: re.Match[str]
    closing: re.Match[str]

    @property
    def name(self) -> str:
        return self.opening["name"].lower()


class Tags(NamedTuple):
    """Names are in lower case.

    Attributes:
        ignored: Elements that are not translated.
        splitting, non_splitting: Elements that end a sentence, or do not, whatever HTML says.
        finds_outline: Whether elements end a sentence where no text stands beside them.
    """

    ignored: frozenset[str] = frozenset()
    splitting: frozenset[str] = frozenset()
    non_splitting: frozenset[str] = frozenset()
    finds_outline: bool = False

    def sections(self, text: str) -> list[str]:
        """Each can be translated by itself. Joined and `unmarked`, they are the text again."""
        if self.ignored or self.non_splitting:
            text = _TAG.sub(self._marked, text)
        tags = [tag for tag in _TAG.finditer(text) if (tag["name"] or "").lower() in self.splitting]
        if self.finds_outline:
            tags += (t for e in _outline(text) if not e.name.startswith(_INLINE) for t in e)
        outside = _without(text, [e for e in _elements(text) if _KEPT.match(e.opening[0])])
        cuts = {place for tag in tags if outside[tag.start()] != SOLID for place in tag.span()}
        places = sorted({0, *cuts, len(text)})
        return [text[start:end] for start, end in itertools.pairwise(places)]

    def unmarked(self, text: str) -> str:
        if not (self.ignored or self.non_splitting):
            return text
        return re.sub(f"(?<=[</]){_INLINE}", "", text).replace(_KEEP, "")

    def _marked(self, tag: re.Match[str]) -> str:
        name, (start, end) = (tag["name"] or "").lower(), tag.span("name")
        before, after = tag.string[tag.start() : start], tag.string[end : tag.end()]
        if name in self.ignored:
            return tag[0] if tag["end"] else f"{before}{tag['name']}{_KEEP}{after}"
        return f"{before}{_INLINE}{tag['name']}{after}" if name in self.non_splitting else tag[0]


def prose_of(text: str) -> str:
    """The words that a model would read."""
    kept = _without(text, [e for e in _elements(text) if _KEPT.match(e.opening[0])])
    return html.unescape(_TAG.sub(" ", kept).replace(SOLID, " "))


def masked(text: str) -> str:
    """As long as `text`, with `SOLID` for what must not be cut and `BREAK` at a block's edges."""

    def mask(tag: re.Match[str]) -> str:
        is_block = tag["raw"] or (tag["name"] or "").lower() in {*BLOCKS, "br", "title"}
        edge = BREAK if is_block else SOLID
        return edge + SOLID * (len(tag[0]) - 2) + edge

    whole = [e for e in _elements(text) if e.name not in BLOCKS or _KEPT.match(e.opening[0])]
    return _without(_TAG.sub(mask, text.replace(BREAK, SOLID)), whole)


def _elements(text: str) -> list[Element]:
    """Those that are closed, in the order of their openings."""
    unclosed: dict[str, list[re.Match[str]]] = defaultdict(list)
    found = []
    for tag in _TAG.finditer(text):
        name = (tag["name"] or "").lower()
        if tag["end"] and unclosed[name]:
            found.append(Element(unclosed[name].pop(), tag))
        elif name and not tag["end"] and not tag[0].endswith("/>"):
            unclosed[name].append(tag)
    return sorted(found, key=lambda element: element.opening.start())


def _without(text: str, elements: list[Element]) -> str:
    parts, done = [], 0
    for opening, closing in elements:
        if closing.end() > done:
            start = max(done, opening.start())
            parts += [text[done:start], SOLID * (closing.end() - start)]
            done = closing.end()
    return "".join([*parts, text[done:]])


def _outline(text: str) -> Iterator[Element]:
    """The elements that have no text beside them, and are within no element that has."""
    children: dict[Element | None, list[Element]] = defaultdict(list)
    around: list[Element] = []
    for element in _elements(text):
        while around and around[-1].closing.start() < element.closing.start():
            around.pop()
        children[around[-1] if around else None].append(element)
        around.append(element)

    pending: list[tuple[Element | None, int, int]] = [(None, 0, len(text))]
    while pending:
        parent, start, end = pending.pop()
        own = children[parent]
        edges = [start, *(x for e in own for x in (e.opening.start(), e.closing.end())), end]
        between = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        if not any(_TAG.sub("", part).strip() for part in between):
            yield from own
            pending += [(e, e.opening.end(), e.closing.start()) for e in own]
