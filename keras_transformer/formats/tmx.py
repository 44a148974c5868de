"""TMX, in which translation tools exchange their memories: its units, read in flat memory."""

import html.entities
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import listing, notify
from keras_transformer.common.safe_json import MAX_NESTING, TOO_DEEP
from keras_transformer.common.text_files import TextFile
from keras_transformer.formats import xml
from keras_transformer.formats.lines import MAX_LINE_CHARACTERS, tidy

_MAX_SEGMENTS = 1_000
_TOO_LONG = f"a unit or tag is past the limit of {MAX_LINE_CHARACTERS:,} characters"
_BREAK_CODE = re.compile(r"<br\b|\\(line|tab|par)\b", re.IGNORECASE)
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CDATA_OR_REFERENCE = r"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)|&#(?:x0*([0-9a-fA-F]{1,4})|0*([0-9]{1,5}));"
# Word's line break, page break and hyphen that does not break. The others show as nothing.
_MEANINGS = {"\x0b": " ", "\x0c": " ", "\x1e": "-"}


class Unit(NamedTuple):
    line: int
    languages: list[str]
    segments: list[str]
    dates: list[str]


class Tmx:
    """Drives expat: ElementTree has no line numbers, and lxml's stream hides undefined entities."""

    def __init__(self, file: TextFile) -> None:
        self.source_language: str | None = None
        self._file = file.declared(xml.XML_ENCODING)
        self._open: list[str] = []
        self._finished: list[Unit] = []
        self._unit, self._size, self._language = Unit(0, [], [], []), 0, ""
        self._segment: list[str] | None = None
        self._has_markup = False
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = self._expat.specified_attributes = True
        # Each declared attribute is looked at again for every element, so it counts as much text.
        self._expat.AttlistDeclHandler = lambda *_: self._grow(xml.MAX_ENTITY_CHARACTERS)
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.EntityDeclHandler = self._check_entity
        self._expat.SkippedEntityHandler = self._undeclared_entity

    def units(self) -> Iterator[Unit]:
        unfinished = 0
        for block in chain(_without_controls(self._file.blocks(), str(self._file.path)), [None]):
            try:
                self._expat.Parse(block or "", block is None)
            except expat.ExpatError as error:
                self._refuse(f"the XML is damaged or cut short ({expat.ErrorString(error.code)})")
            unfinished = 0 if self._finished else unfinished + len(block or "")
            if unfinished > MAX_LINE_CHARACTERS:
                self._refuse(_TOO_LONG)
            yield from self._finished
            self._finished.clear()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        if not self._open and tag != "tmx":
            self._refuse(f"this is not TMX: its root element is {listing([tag])}")
        if len(self._open) == MAX_NESTING:
            self._refuse(TOO_DEEP)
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
            if self._has_markup or "\n " in text or "\n\t" in text:
                text = re.sub(r"[ \t\n]+", " ", text)
            self._unit.languages.append(self._language)
            self._unit.segments.append(tidy(text))
            if len(self._unit.segments) > _MAX_SEGMENTS:
                self._refuse(f"a unit is past the limit of {_MAX_SEGMENTS:,} segments")

    def _text(self, text: str) -> None:
        if self._segment is not None:
            self._grow(len(text))
            if xml.CODES.isdisjoint(self._open):
                self._segment.append(text)
            elif _BREAK_CODE.search(text):
                self._segment.append(" ")

    def _grow(self, characters: int) -> None:
        self._size += characters
        if self._size > MAX_LINE_CHARACTERS:
            self._refuse(_TOO_LONG)

    def _check_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if fault := xml.fault_of_entity(name, value, is_parameter):
            self._refuse(fault)

    def _undeclared_entity(self, name: str, _: bool) -> None:
        # With a DOCTYPE that it does not load, expat would drop the entity in silence.
        if f"{name};" not in html.entities.html5:
            self._refuse(f"the entity {listing([name])} is not defined")
        self._text(html.entities.html5[f"{name};"])

    def _refuse(self, problem: str) -> NoReturn:
        line = self._expat.CurrentLineNumber
        raise InputError(f"{self._file.path}, line {line}: {problem}.") from None


def _without_controls(blocks: Iterable[str], name: str) -> Iterator[str]:
    """The same XML, without the characters that it forbids and that word processors leave in it."""
    line, held, has_warned = 1, "", False
    for block in chain(blocks, [""]):
        text = held + block
        # The end of a block may cut a reference in two.
        cut = re.search(r"&[&#;\w]*\Z", text[-40:]) if block else None
        held = cut[0] if cut else ""
        text = re.sub(_CDATA_OR_REFERENCE, _spelt_out_if_forbidden, text.removesuffix(held))
        # The way through UTF-16 joins the two halves of an emoji.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if not has_warned and (first := _FORBIDDEN.search(text)):
            place, has_warned = line + text.count("\n", 0, first.start()), True
            notify(
                f"{name}, line {place}: XML forbids the character U+{ord(first[0]):04X}. Such "
                "characters are left out, or read as the space or hyphen that they stand for."
            )
        if has_warned:
            text = _FORBIDDEN.sub(lambda match: _MEANINGS.get(match[0], ""), text)
        line += text.count("\n")
        yield text


def _spelt_out_if_forbidden(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16)) if match[1] else chr(int(match[2])) if match[2] else ""
    return character if _FORBIDDEN.match(character) else match[0]
