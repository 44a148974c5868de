"""The elements of an XML file one by one, in flat memory and without fetching anything."""

import html.entities
import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.common.safe_json import MAX_NESTING
from keras_transformer.corpus.records import MAX_LINE_CHARACTERS

_MAX_ENTITY_CHARACTERS = 1_000
# Entities can multiply what one piece holds, and all its elements are held until it is parsed.
_PIECE_CHARACTERS = 2048


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int
    content: list["str | Element"]

    def children(self, tag: str) -> list["Element"]:
        return [part for part in self.content if isinstance(part, Element) and part.tag == tag]


class ElementReader:
    """Drives expat itself: ElementTree loses line numbers, and bounds nothing."""

    def __init__(self, name: str, root: str, wanted: Container[str]) -> None:
        self._name, self._root, self._wanted = name, root, wanted
        self._open = [Element("", {}, 0, [])]
        self._finished: list[Element] = []
        self._size = 0
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        # Each declared attribute is looked at again for every element, so it counts as much text.
        self._expat.AttlistDeclHandler = lambda *_: self._grow(_MAX_ENTITY_CHARACTERS)
        self._expat.specified_attributes = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.EntityDeclHandler = self._check_entity
        self._expat.SkippedEntityHandler = self._undeclared_entity

    def read(self, blocks: Iterable[str]) -> Iterator[Element]:
        """Yields the wanted elements, each as it ends."""
        unfinished = 0
        try:
            for piece in _pieces(blocks):
                self._expat.Parse(piece)
                unfinished = 0 if self._finished else unfinished + len(piece)
                self._check_size(unfinished)
                yield from self._finished
                self._finished.clear()
            self._expat.Parse("", True)
        except expat.ExpatError as error:
            self._refuse(f"the XML is damaged or cut short ({expat.ErrorString(error.code)})")
        yield from self._finished

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        if len(self._open) == 1 and tag != self._root:
            self._refuse(f"this is not {self._root.upper()}: its root is {listing([tag])}")
        if len(self._open) > MAX_NESTING:
            self._refuse(f"elements are nested past the limit of {MAX_NESTING} levels")
        self._grow(len(tag) + sum(map(len, attributes.values())) + len("</>"))
        self._open.append(Element(tag, attributes, self._expat.CurrentLineNumber, []))

    def _end(self, _: str) -> None:
        element = self._open.pop()
        if element.tag in self._wanted:
            self._finished.append(element)
            self._open[-1].content.clear()
            self._size = 0
        else:
            self._open[-1].content.append(element)

    def _text(self, text: str) -> None:
        self._grow(len(text))
        self._open[-1].content.append(text)

    def _grow(self, characters: int) -> None:
        self._size += characters
        self._check_size(self._size)

    def _check_size(self, size: int) -> None:
        if size > MAX_LINE_CHARACTERS:
            self._refuse(f"a unit or tag is past the limit of {MAX_LINE_CHARACTERS:,} characters")

    def _check_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        entity = f"the entity {listing([name])}"
        if value is None:
            self._refuse(f"{entity} is external, and external entities are never fetched")
        if is_parameter or re.search(r"&(?!#|(amp|lt|gt|quot|apos);)", value):
            self._refuse(f"{entity} may expand to other entities, which is past the limit")
        if len(value) > _MAX_ENTITY_CHARACTERS:
            self._refuse(f"{entity} is past the limit of {_MAX_ENTITY_CHARACTERS:,} characters")

    def _undeclared_entity(self, name: str, _: bool) -> None:
        # With a DOCTYPE that it does not load, expat would drop the entity in silence.
        if f"{name};" not in html.entities.html5:
            self._refuse(f"the entity {listing([name])} is not defined")
        self._text(html.entities.html5[f"{name};"])

    def _refuse(self, problem: str) -> NoReturn:
        line = self._expat.CurrentLineNumber
        raise InputError(f"{self._name}, line {line}: {problem}.") from None


def _pieces(blocks: Iterable[str]) -> Iterator[str]:
    for block in blocks:
        for start in range(0, len(block), _PIECE_CHARACTERS):
            yield block[start : start + _PIECE_CHARACTERS]
