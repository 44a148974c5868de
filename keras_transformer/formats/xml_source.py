"""An XML file that is changed in place. lxml parses it, and a second pass finds each element."""

import functools
import html
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from lxml import etree

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import reason_of
from keras_transformer.formats.document import Splices, indentation_at
from keras_transformer.formats.inline import fields
from keras_transformer.formats.inline.message import (
    Escape,
    Layer,
    Message,
    Role,
    Untranslatable,
    without_codes,
)
from keras_transformer.formats.xml import fault_of_entity

# Exact, for text that is known to be well formed.
_TOKEN = re.compile(
    r"<!\[CDATA\[(?P<data>.*?)\]\]>|<!--.*?-->|<\?.*?\?>"
    r"""|<!(?:"[^"]*"|'[^']*'|[^>\[])*+[>\[]"""
    r"""|<(?P<end>/)?(?P<name>[^\s/>]+)(?:"[^"]*"|'[^']*'|[^>])*+>|(?P<entity>&#?[^;<\s]+;)""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_PREDEFINED = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}

# From an inline element's name and attributes: the role of a code that stands for all of it, and
# that code's name. None for an element whose content is translated.
Describe: TypeAlias = Callable[[str, dict[str, str]], tuple[Role, str] | None]


class Span(NamedTuple):
    """An element's. Its content is from `opened` to `closing`."""

    start: int
    opened: int
    closing: int
    end: int


class XmlSource:
    def __init__(self, text: str, path: Path, *, expand_entities: bool = False) -> None:
        self.text, self.path = text, path
        tree = self._parsed(resolve_entities=False)
        if (declarations := tree.docinfo.internalDTD) is not None:
            for entity in declarations.iterentities():
                value = None if entity.system_url else entity.content or ""
                if fault := fault_of_entity(entity.name, value):
                    raise InputError(f"{path}: {fault}.")
            tree = self._parsed(resolve_entities="internal") if expand_entities else tree
        self.root = tree.getroot()

    @functools.cached_property
    def spans(self) -> dict[Any, Span]:
        spans, elements = {}, self.root.iter(etree.Element)
        unclosed: list[tuple[Any, re.Match[str]]] = []
        for tag in _TOKEN.finditer(self.text):
            if tag["end"]:
                element, start = unclosed.pop()
                spans[element] = Span(*start.span(), *tag.span())
            elif tag["name"] and tag[0].endswith("/>"):
                spans[next(elements)] = Span(*tag.span(), tag.end(), tag.end())
            elif tag["name"]:
                unclosed.append((next(elements), tag))
        return spans

    def whole(self, element: Any) -> str:
        return self.text[self.spans[element].start : self.spans[element].end]

    def content(self, element: Any) -> str:
        return self.text[self.spans[element].opened : self.spans[element].closing]

    def start_tag(self, element: Any, attributes: dict[str, str | None] | None = None) -> str:
        """With these attributes set or, if None, removed."""
        tag = self.text[self.spans[element].start : self.spans[element].opened]
        unset = dict(attributes or {})

        def written(name: str) -> str:
            value = unset.pop(name)
            return "" if value is None else f' {name}="{html.escape(value)}"'

        tag = _ATTRIBUTE.sub(lambda old: written(old[1]) if old[1] in unset else old[0], tag)
        head = tag[:-1].removesuffix("/").rstrip()
        return head + "".join(map(written, list(unset))) + tag[len(head) :]

    def around(
        self, element: Any, content: str, attributes: dict[str, str | None] | None = None
    ) -> str:
        """The element with another content."""
        tag = re.sub(r"\s*/>$", ">", self.start_tag(element, attributes))
        return f"{tag}{content}</{prefix_of(element)}{name_of(element)}>"

    def replace(self, splices: Splices, element: Any, new: str) -> None:
        splices.replace(self.spans[element].start, self.spans[element].end, new)

    def set(self, splices: Splices, element: Any, attributes: dict[str, str | None]) -> None:
        span = self.spans[element]
        splices.replace(span.start, span.opened, self.start_tag(element, attributes))

    def prepend(self, splices: Splices, element: Any, new: str) -> None:
        """Once for each element."""
        span = self.spans[element]
        if span.opened == span.end:
            tail = f">{new}</{prefix_of(element)}{name_of(element)}>"
            splices.replace(span.end - len("/>"), span.end, tail)
        else:
            splices.insert(span.opened, new)

    def replace_all(self, splices: Splices, elements: list[Any], new: list[str]) -> None:
        """One for one, so that what lies between them stays. There must be an element."""
        for element, text in itertools.zip_longest(elements, new[: len(elements)], fillvalue=""):
            span = self.spans[element]
            start = span.start - (0 if text else len(indentation_at(self.text, span.start)))
            splices.replace(start, span.end, text)
        last = self.spans[elements[-1]]
        indentation = indentation_at(self.text, last.start)
        splices.insert(last.end, "".join(indentation + text for text in new[len(elements) :]))

    def with_namespaces_of(self, other: "XmlSource", text: str) -> str:
        """`text` is our own with parts of the other's, whose prefixes our root must declare."""
        lacking = {p: uri for p, uri in other.root.nsmap.items() if p and p not in self.root.nsmap}
        name_end = self.spans[self.root].start + len(f"<{prefix_of(self.root)}{name_of(self.root)}")
        used = (f' xmlns:{p}="{html.escape(uri)}"' for p, uri in lacking.items() if f"{p}:" in text)
        return text[:name_end] + "".join(used) + text[name_end:]

    def _parsed(self, resolve_entities: Any) -> Any:
        parser = etree.XMLParser(
            encoding="utf-8", resolve_entities=resolve_entities, no_network=True
        )
        try:
            return etree.parse(io.BytesIO(self.text.lstrip().encode()), parser)
        except etree.XMLSyntaxError as error:
            raise InputError(
                f"{self.path}, line {error.lineno}: the XML is damaged, cut short or past a limit "
                f"({reason_of(error).partition(', line')[0]})."
            ) from None


def name_of(element: Any) -> str:
    """Without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def prefix_of(element: Any) -> str:
    return f"{element.prefix}:" if element.prefix else ""


def declaring_utf8(text: str) -> str:
    declaration = r"""\A(<\?xml[^>]*encoding\s*=\s*["'])(?!(?i:utf-8))[\w.-]+"""
    return re.sub(declaration, r"\1UTF-8", text.lstrip())


def content_layer(describe: Describe) -> Layer:
    """For the content of an element."""

    def layer(message: Message) -> Escape:
        text, parts, done = message.text, [], 0
        tokens = _TOKEN.finditer(text)
        for token in tokens:
            parts.append(text[done : token.start()])
            done = token.end()
            name = (token["name"] or "").rpartition(":")[2]
            attributes = {x[1]: x[2] or x[3] or "" for x in _ATTRIBUTE.finditer(token[0]) if name}
            if token["data"] is not None:
                parts.append(token["data"])
            elif token["entity"]:
                parts.append(_character(token[0]) or message.code(token[0], Role.WORD))
            elif not name:
                parts.append(message.code(token[0], Role.MARK))
            elif token["end"]:
                parts.append(message.code(token[0], Role.CLOSING, name=name))
            elif (whole := describe(name, attributes)) or token[0].endswith("/>"):
                role, name = whole or (Role.PICTURE, name)
                done = _end_of(token, tokens)
                raw = text[token.start() : done]
                inside = list(fields.fields_in(_TOKEN.sub("", raw)))
                role = (
                    Role.NUMBER
                    if role is Role.WORD and any(map(fields.is_number, inside))
                    else role
                )
                is_ordered = any(map(fields.is_ordered, inside))
                parts.append(message.code(raw, role, name=name, is_ordered=is_ordered))
            else:
                parts.append(message.code(token[0], Role.OPENING, name=name))
        message.text = "".join([*parts, text[done:]])
        return _as_data if "<![CDATA[" in text and not message.codes else _escaped

    return layer


def _end_of(start: re.Match[str], tokens: Iterator[re.Match[str]]) -> int:
    depth, token = int(not start[0].endswith("/>")), start
    while depth:
        if not (token := next(tokens, start)) or token is start:
            raise Untranslatable("an element is not closed")
        if token["name"] and not token[0].endswith("/>"):
            depth += -1 if token["end"] else 1
    return token.end()


def _character(entity: str) -> str | None:
    if not entity.startswith("&#"):
        return _PREDEFINED.get(entity)
    number = entity[2:-1].lstrip("0") or "0"
    return without_codes(chr(int(number[1:], 16) if number[0] == "x" else int(number)))


def _escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("\r", "&#13;")


def _as_data(text: str) -> str:
    words = text.strip()
    return text.replace(words, f"<![CDATA[{words.replace(']]>', ']]]]><![CDATA[>')}]]>", 1)
