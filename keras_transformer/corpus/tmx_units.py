"""TMX's XML to translation units, in flat memory and without fetching anything."""

import html.entities
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.common.safe_json import MAX_NESTING
from keras_transformer.corpus.declarations import MAX_ENTITY_CHARACTERS, fault_of_entity
from keras_transformer.corpus.records import MAX_LINE_CHARACTERS, tidy

_MAX_UNIT_SEGMENTS = 1_000
_TOO_LONG = f"a unit or tag is past the limit of {MAX_LINE_CHARACTERS:,} characters"
# Entities can multiply what one piece holds, and all its units are held until it is parsed.
# A piece runs on to the next tag or entity, so as not to cut a formatting code in two.
_PIECE = re.compile(r".{1,2048}[^<&]*(?:&(?:lt|gt|amp|quot);[^<&]*)*+", re.DOTALL)
# These hold the formatting codes of the original document, not its text.
_CODE_ELEMENTS = {"bpt", "ept", "it", "ph", "ut"}
_BREAK_CODE = re.compile(r"<br\b|\\(line|tab|par)\b", re.IGNORECASE)
_INDENTATION = re.compile(r"\n[ \t]")


class Unit(NamedTuple):
    line: int
    languages: list[str]
    segments: list[str]
    dates: list[str]


class UnitParser:
    """Drives expat itself: ElementTree loses line numbers, and bounds nothing."""

    def __init__(self, name: str) -> None:
        self.source_language: str | None = None
        self._name = name
        self._open: list[str] = []
        self._finished: list[Unit] = []
        self._unit, self._size, self._language = Unit(0, [], [], []), 0, ""
        self._segment: list[str] | None = None
        self._has_markup = False
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        # Each declared attribute is looked at again for every element, so it counts as much text.
        self._expat.AttlistDeclHandler = lambda *_: self._grow(MAX_ENTITY_CHARACTERS)
        self._expat.specified_attributes = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.EntityDeclHandler = self._check_entity
        self._expat.SkippedEntityHandler = self._undeclared_entity

    def units(self, blocks: Iterable[str]) -> Iterator[Unit]:
        unfinished = 0
        try:
            for piece in chain.from_iterable(map(_PIECE.findall, blocks)):
                self._expat.Parse(piece)
                unfinished = 0 if self._finished else unfinished + len(piece)
                if unfinished > MAX_LINE_CHARACTERS:
                    self._refuse(_TOO_LONG)
                yield from self._finished
                self._finished.clear()
            self._expat.Parse("", True)
        except expat.ExpatError as error:
            self._refuse(f"the XML is damaged or cut short ({expat.ErrorString(error.code)})")
        yield from self._finished

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        if not self._open and tag != "tmx":
            self._refuse(f"this is not TMX: its root element is {listing([tag])}")
        if len(self._open) == MAX_NESTING:
            self._refuse(f"elements are nested past the limit of {MAX_NESTING} levels")
        self._open.append(tag)
        self._has_markup = self._segment is not None
        if self._has_markup:
            self._grow(len(f"<{tag}/>"))
        elif tag == "seg":
            self._segment = []
        elif tag == "tuv":
            # TMX 1.1 calls it "lang".
            self._language = (attributes.get("xml:lang") or attributes.get("lang", ""))[:100]
        elif tag == "tu":
            self._unit, self._size = Unit(self._expat.CurrentLineNumber, [], [], []), 0
        elif tag == "header":
            self.source_language = attributes.get("srclang")
        if tag in ("tu", "tuv") and (
            date := attributes.get("changedate") or attributes.get("creationdate")
        ):
            self._unit.dates.append(date[:20])

    def _end(self, _: str) -> None:
        tag = self._open.pop()
        if self._segment is None:
            if tag == "tu":
                self._finished.append(self._unit)
        elif tag == "seg":
            text, self._segment = "".join(self._segment), None
            if self._has_markup or _INDENTATION.search(text):
                text = re.sub(r"[ \t\n]+", " ", text)
            self._unit.languages.append(self._language)
            self._unit.segments.append(tidy(text))
            if len(self._unit.segments) > _MAX_UNIT_SEGMENTS:
                self._refuse(f"a unit is past the limit of {_MAX_UNIT_SEGMENTS:,} segments")

    def _text(self, text: str) -> None:
        if self._segment is not None:
            self._grow(len(text))
            if _CODE_ELEMENTS.isdisjoint(self._open):
                self._segment.append(text)
            elif _BREAK_CODE.search(text):
                self._segment.append(" ")

    def _grow(self, characters: int) -> None:
        self._size += characters
        if self._size > MAX_LINE_CHARACTERS:
            self._refuse(_TOO_LONG)

    def _check_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if fault := fault_of_entity(name, value, is_parameter):
            self._refuse(fault)

    def _undeclared_entity(self, name: str, _: bool) -> None:
        # With a DOCTYPE that it does not load, expat would drop the entity in silence.
        if f"{name};" not in html.entities.html5:
            self._refuse(f"the entity {listing([name])} is not defined")
        self._text(html.entities.html5[f"{name};"])

    def _refuse(self, problem: str) -> NoReturn:
        line = self._expat.CurrentLineNumber
        raise InputError(f"{self._name}, line {line}: {problem}.") from None
