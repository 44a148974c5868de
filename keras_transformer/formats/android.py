"""Android's string resources."""

import re
from typing import Any, Self

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.formats.document import (
    Document,
    Entry,
    Key,
    Order,
    Origin,
    Splices,
    check_count,
    indentation_at,
)
from keras_transformer.formats.inline import fields, identifiers, layout, plurals
from keras_transformer.formats.inline.message import Escape, Message, Role
from keras_transformer.formats.inline.strings import layers_of
from keras_transformer.formats.inline.tags import BLOCKS
from keras_transformer.formats.xml import XML_ENCODING
from keras_transformer.formats.xml_source import XmlSource, content_layer, declaring_utf8, name_of

_REFERENCE = re.compile(r"\s*[@?]")
_SYNTAX = re.compile(r'\\u([\da-fA-F]{4})|\\(.)|(")|[ \t\n]+', re.DOTALL)
# A run of spaces would shrink to one, and those at either end would go.
_TO_ESCAPE = re.compile(r"""[\\'"\x00-\x1f\x7f-\x9f\ufffe\uffff]|\A[@? ]| \Z|(?<= ) """)
_ESCAPED = {"\n": r"\n", "\t": r"\t", **{sign: f"\\{sign}" for sign in "\\'\"@?"}}


class AndroidStrings(Document):
    encoding_declaration = XML_ENCODING

    def _parse(self) -> None:
        check_count(self.text.count("<string") + self.text.count("<item"), self.path)
        self._file = XmlSource(self.text, self.path)
        if (root := name_of(self._file.root)) != "resources":
            raise InputError(
                f"{self.path} is XML whose root is {listing([root])}, and only Android's "
                "resources are read from an .xml file. If it is XLIFF, name it .xlf. Otherwise "
                "extract its text to XLIFF or PO, with a tool such as Okapi or itstool."
            )
        self._resources: dict[Key, Any] = {}
        for element in self._file.root:
            if name_of(element) and element.get("name"):
                key = (name_of(element), element.get("name"), element.get("product", ""))
                self._resources[key] = element
                if name_of(element) != "string-array":
                    self._add_element(key, element, element)
                    continue
                for number, item in enumerate(element.findall("item")):
                    self._add_element((*key, number), item, element)

    def _add_element(self, key: Key, element: Any, resource: Any) -> None:
        text = self._file.content(element)
        is_prose = (
            key[0] in ("string", "string-array", "plurals")
            and resource.get("translatable") != "false"
            and bool(self._texts_in(element))
            and identifiers.is_prose(str(key[1]), text.strip())
        )
        self._add(key, self._file.spans[element].start, text, text, element, is_prose=is_prose)

    def messages(self, entry: Entry) -> list[Message]:
        element = entry.place
        if not (forms := self._plural_forms(element)):
            return [self._message(item) for item in self._texts_in(element)]
        return [
            plurals.counting(self._message(element, raw), counts) for raw, counts in forms.values()
        ]

    def composed(self, entry: Entry, translations: list[str]) -> str:
        element, spans = entry.place, self._file.spans
        if forms := self._plural_forms(element):
            indentation = indentation_at(self.text, spans[element.find("item")].start)
            items = (
                f'{indentation}<item quantity="{quantity}">{text}</item>'
                for quantity, text in zip(forms, translations, strict=True)
            )
            return "".join(items) + indentation_at(self.text, spans[element].closing)
        splices, start = Splices(entry.text), spans[element].opened
        for item, text in zip(self._texts_in(element), translations, strict=True):
            splices.replace(spans[item].opened - start, spans[item].closing - start, text)
        return str(splices)

    def lists(self, source: Self) -> dict[Key, tuple[int, int]]:
        arrays = (
            key
            for key in self._resources.keys() & source._resources.keys()
            if key[0] == "string-array"
        )
        return {key: (len(self._items(key)), len(source._items(key))) for key in arrays}

    def reordered(self, source: Self, orders: dict[Key, Order]) -> str:
        splices = Splices(self.text)
        for key, order in orders.items():
            own, theirs = self._items(key), source._items(key)
            items = [
                source._file.whole(theirs[place]) if n is None else self._file.whole(own[n])
                for place, n in enumerate(order)
            ]
            if own:
                self._file.replace_all(splices, own, items)
            else:
                self._file.prepend(splices, self._resources[key], "".join(items))
        return self._file.with_namespaces_of(source._file, str(splices))

    def merged(self, source: Self) -> str:
        """What is not translated needs no copy: Android falls back on the source's."""
        splices, previous, leading = Splices(self.text), None, []
        with_prose = {entry.key[:3] for entry in source.entries if entry.is_prose}
        for key, element in source._resources.items():
            start = source._file.spans[element].start
            text = indentation_at(source.text, start) + source._file.whole(element)
            if key in self._resources:
                previous = self._resources[key]
            elif key in with_prose and previous is not None:
                splices.insert(self._file.spans[previous].end, text)
            elif key in with_prose:
                leading.append(text)
        if leading:
            self._file.prepend(splices, self._file.root, "".join(leading))
        return self._file.with_namespaces_of(source._file, str(splices))

    def put(self, entry: Entry, text: str, origin: Origin) -> None:
        self._file.replace(self._splices, entry.place, self._file.around(entry.place, text))

    def written(self) -> str:
        return declaring_utf8(str(self._splices))

    def name_of(self, entry: Entry) -> str:
        return str(entry.key[1])

    def _items(self, key: Key) -> list[Any]:
        return list(self._resources[key].findall("item"))

    def _texts_in(self, element: Any) -> list[Any]:
        items = element.findall("item") if name_of(element) == "plurals" else [element]
        return [item for item in items if not _REFERENCE.match(self._file.content(item))]

    def _plural_forms(self, element: Any) -> dict[str, tuple[str, list[int]]]:
        """For each of the target language's quantities, its source and the counts it serves."""
        categories = plurals.categories(self.wanted[1])
        own = {item.get("quantity"): self._file.content(item) for item in element.findall("item")}
        if not categories or "other" not in own or any(map(_REFERENCE.match, own.values())):
            return {}
        singular, plural = own.get("one", own["other"]), own["other"]
        return {
            quantity: (plurals.source_form(counts, singular, plural), counts)
            for quantity, counts in categories.items()
        }

    def _message(self, element: Any, raw: str | None = None) -> Message:
        raw = self._file.content(element) if raw is None else raw
        has_fields = any(field.startswith("%") for field in fields.fields_in(raw))
        flags = ["java-printf-format"] * (has_fields and element.get("formatted") != "false")
        inner = layers_of(raw, self.wanted[1], flags, has_tags="&lt;" in raw or "<![CDATA[" in raw)
        return Message(raw, [content_layer(_describe), _escapes, *inner], layout.in_lines)


def _describe(name: str, attributes: dict[str, str]) -> tuple[Role, str] | None:
    if name == "br":
        return Role.BREAK, ""
    return (Role.WORD, "") if name == "g" else None


def _escapes(message: Message) -> Escape:
    """Backslashes, and the double quotes within which spaces count."""
    is_quoted = False

    def read(found: re.Match[str]) -> str:
        nonlocal is_quoted
        if found[1]:
            character = chr(int(found[1], 16))
            is_half = "\ud800" <= character <= "\udfff"
            return message.code(found[0], Role.MARK) if is_half else character
        if found[2]:
            return {"n": "\n", "t": "\t"}.get(found[2], found[2])
        is_quoted ^= bool(found[3])
        return "" if found[3] else found[0] if is_quoted else " "

    for code in message.codes.values():
        code.role = Role.BREAK if code.name in BLOCKS else code.role
    message.text = _SYNTAX.sub(read, message.text.strip(" \t\n"))
    return lambda text: _TO_ESCAPE.sub(lambda x: _ESCAPED.get(x[0], f"\\u{ord(x[0]):04x}"), text)
