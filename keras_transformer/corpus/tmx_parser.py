"""TMX's XML to translation units, in flat memory and without fetching anything."""

import html.entities
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing
from keras_transformer.corpus.limits import (
    MAX_ENTITY_CHARACTERS,
    MAX_LINE_CHARACTERS,
    MAX_NESTING,
    MAX_UNIT_SEGMENTS,
)
from keras_transformer.corpus.records import tidy

# These hold the formatting codes of the original document, not its text.
_CODE_ELEMENTS = {"bpt", "ept", "it", "ph", "ut"}
_BREAK_CODE = re.compile(r"<br\b|\\(line|tab|par)\b", re.IGNORECASE)
_INDENTATION = re.compile(r"\n[ \t]")


class Unit(NamedTuple):
    line: int
    languages: tuple[str, ...]
    segments: list[str]


class TmxParser:
    """Drives expat itself: ElementTree and defusedxml's wrapper of it lose line numbers."""

    def __init__(self, name: str) -> None:
        self.source_language: str | None = None
        self._name = name
        self._finished: list[Unit] = []
        self._open: list[str] = []
        self._unit = Unit(0, (), [])
        self._unit_size = 0
        self._language = ""
        self._pieces: list[str] | None = None
        self._open_codes = 0
        self._had_codes = False
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.EntityDeclHandler = self._check_entity
        self._expat.SkippedEntityHandler = self._undeclared_entity

    def units(self, blocks: Iterable[str]) -> Iterator[Unit]:
        unparsed = 0
        try:
            for block in blocks:
                position = self._expat.CurrentByteIndex
                self._expat.Parse(block)
                unparsed = unparsed + len(block) if self._expat.CurrentByteIndex == position else 0
                if unparsed > MAX_LINE_CHARACTERS:
                    self._refuse(f"a tag is past the limit of {MAX_LINE_CHARACTERS:,} characters")
                yield from self._finished
                self._finished.clear()
            self._expat.Parse("", True)
        except expat.ExpatError as error:
            self._refuse(f"the XML is damaged or cut short ({expat.ErrorString(error.code)})")
        yield from self._finished

    def _refuse(self, problem: str) -> NoReturn:
        raise InputError(
            f"{self._name}, line {self._expat.CurrentLineNumber}: {problem}."
        ) from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        if not self._open and tag != "tmx":
            self._refuse(f"this is not TMX: its root element is {listing([tag])}")
        if len(self._open) == MAX_NESTING:
            self._refuse(f"elements are nested past the limit of {MAX_NESTING} levels")
        self._open.append(tag)
        if self._pieces is not None:
            self._open_codes += tag in _CODE_ELEMENTS
            self._had_codes = True
        elif tag == "seg":
            self._pieces, self._had_codes = [], False
        elif tag == "tuv":
            # TMX 1.1 calls it "lang".
            self._language = attributes.get("xml:lang") or attributes.get("lang", "")
        elif tag == "tu":
            self._unit, self._unit_size = Unit(self._expat.CurrentLineNumber, (), []), 0
        elif tag == "header":
            self.source_language = attributes.get("srclang")

    def _end(self, _: str) -> None:
        tag = self._open.pop()
        if self._pieces is None:
            if tag == "tu":
                self._finished.append(self._unit)
        elif tag in _CODE_ELEMENTS:
            self._open_codes -= 1
        elif tag == "seg":
            text = "".join(self._pieces)
            if self._had_codes or _INDENTATION.search(text):
                text = re.sub(r"[ \t\n]+", " ", text)
            line, languages, segments = self._unit
            if len(segments) == MAX_UNIT_SEGMENTS:
                self._refuse(f"a unit is past the limit of {MAX_UNIT_SEGMENTS:,} segments")
            self._unit = Unit(line, (*languages, self._language), [*segments, tidy(text)])
            self._pieces, self._open_codes = None, 0

    def _text(self, text: str) -> None:
        if self._pieces is None:
            return
        self._grow(len(text))
        if not self._open_codes:
            self._pieces.append(text)
        elif _BREAK_CODE.search(text):
            self._pieces.append(" ")

    def _grow(self, characters: int) -> None:
        self._unit_size += characters
        if self._unit_size > MAX_LINE_CHARACTERS:
            self._refuse(f"a unit is past the limit of {MAX_LINE_CHARACTERS:,} characters")

    def _check_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        entity = f"the entity {listing([name])}"
        if value is None:
            self._refuse(f"{entity} is external, and external entities are never fetched")
        if is_parameter or re.search(r"&(?!#|(amp|lt|gt|quot|apos);)", value):
            self._refuse(f"{entity} may expand to other entities, which is past the limit")
        if len(value) > MAX_ENTITY_CHARACTERS:
            self._refuse(f"{entity} is past the limit of {MAX_ENTITY_CHARACTERS:,} characters")

    def _undeclared_entity(self, name: str, _: bool) -> None:
        # With a DOCTYPE that it does not load, expat would drop the entity in silence.
        if f"{name};" not in html.entities.html5:
            self._refuse(f"the entity {listing([name])} is not defined")
        self._text(html.entities.html5[f"{name};"])
