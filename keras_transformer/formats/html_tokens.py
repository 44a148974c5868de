"""HTML cut into tags and text as browsers do it, with what is not to be translated marked.

The libraries that build a tree forget where each part stood, and the page is changed in place.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from keras_transformer.formats.inline.tags import BLOCKS, KEPT

_ATTRIBUTES = r"""(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+"""
_MARKUP = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))|<\?(?:php|=).*?(?:\?>|\Z)|<(?:[!?]|/(?![a-z]))[^>]*+>?"
    rf"|<(?P<end>/)?(?P<name>[a-z][^\s/>]*+){_ATTRIBUTES}>?",
    re.DOTALL | re.IGNORECASE,
)
ATTRIBUTE = re.compile(r"""(?<=[\s"'/])([^\s/>=]++)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_RAW_TEXT = {"script", "style", "xmp", "iframe", "noembed", "noframes"}
VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"}
VOID |= {"param", "track", "wbr"}
_APART = {"base", "br", "button", "col", "colgroup", "link", "meta", "noscript", "optgroup"}
_APART |= {"option", "select", "template", "textarea", "title", *_RAW_TEXT, *BLOCKS}
_LONGEST_INLINE_TAG = 10_000  # A picture's data can make one longer than a message may be.
# Start tags that end an element whose end tag was left out.
_ENDS = {
    "li": {"li"},
    "option": {"option"},
    "tr": {"td", "th", "tr"},
    **{name: {"dd", "dt"} for name in ("dd", "dt")},
    **{name: {"td", "th"} for name in ("td", "th")},
}


class Token(NamedTuple):
    """Attributes:
    kind: "text", "start", "end", "empty" for an element that has no end tag, or "other".
    is_kept: Whether it is, or is inside, an element that is not to be translated.
    is_within_kept: Whether the element around it is not to be translated.
    parts_text: Whether the text on its two sides is never one sentence.
    """

    start: int
    end: int
    kind: str
    name: str = ""
    is_kept: bool = False
    is_within_kept: bool = False
    parts_text: bool = False


class _Open(NamedTuple):
    name: str
    is_kept: bool
    is_drawing: bool  # Whether it is SVG, each of whose texts stands alone.


def tokens_of(
    text: str, is_foreign: Callable[[str], bool], is_kept: bool = False
) -> Iterator[Token]:
    """Args:
    is_foreign: Whether text in a language, as `lang` names it, stays as it is.
    is_kept: Whether the element around all of `text` is not to be translated.
    """
    stack, open_names, place = [_Open("", is_kept, False)], Counter[str](), 0

    def close() -> _Open:
        open_names[stack[-1].name] -= 1
        return stack.pop()

    while found := _MARKUP.search(text, place):
        if found.start() > place:
            yield Token(place, found.start(), "text", "", stack[-1].is_kept, stack[-1].is_kept)
        name, place = (found["name"] or "").lower(), found.end()
        if not name:
            kind, element = "other", stack[-1]
        elif found["end"]:
            while open_names[name] and stack[-1].name != name:
                close()
            kind, element = "end", close() if open_names[name] else stack[-1]
        else:
            ended = _ENDS.get(name, set()) | ({"p"} if name in BLOCKS else set())
            while stack[-1].name in ended:
                close()
            element = _opened(name, attributes_of(found[0]), stack[-1], is_foreign)
            is_empty = name in VOID or name in _RAW_TEXT or found[0].endswith("/>")
            kind = "empty" if is_empty else "start"
            if not is_empty:
                stack.append(element)
                open_names[name] += 1
        is_apart = name in _APART or found[0][:3].lower() == "<!d"
        is_apart |= len(found[0]) > _LONGEST_INLINE_TAG or (element.is_drawing and name != "tspan")
        around = stack[-2 if kind == "start" else -1]
        yield Token(*found.span(), kind, name, element.is_kept, around.is_kept, is_apart)
        if (
            kind == "empty"
            and name in _RAW_TEXT
            and not (element.is_drawing and found[0][-2] == "/")
        ):
            end = re.compile(rf"</{name}(?=[\s/>])[^>]*>?|\Z", re.IGNORECASE).search(text, place)
            start, place = place, end.end() if end else len(text)
            yield Token(start, place, "other", "", True, True, True)
    if place < len(text):
        yield Token(place, len(text), "text", "", stack[-1].is_kept, stack[-1].is_kept)


def attributes_of(tag: str) -> dict[str, str]:
    return {found[1].lower(): unquoted(found[2] or "") for found in ATTRIBUTE.finditer(tag)}


def unquoted(value: str) -> str:
    return value[1:-1] if value[:1] in ("'", '"') else value


def _opened(
    name: str, attributes: dict[str, str], parent: _Open, is_foreign: Callable[[str], bool]
) -> _Open:
    wish = attributes.get("translate", "inherit").lower()
    is_kept = wish == "no" or "notranslate" in attributes.get("class", "").split()
    if wish not in ("yes", ""):
        is_kept |= parent.is_kept or name in KEPT or is_foreign(attributes.get("lang", ""))
    return _Open(name, is_kept, parent.is_drawing or name == "svg")
