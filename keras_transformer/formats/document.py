"""What each format offers: its strings, and the file with their translations."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from keras_transformer.common.languages import Languages

_TAG_OR_ENTITY = re.compile(r"</?[A-Za-z][^<>]*>|&(?:[A-Za-z]+|#\d+|#x[0-9A-Fa-f]+);")
_ICU_CHOICE = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,")


class Untranslatable(Exception):
    """Says why an entry stays as it is."""


class Entry(NamedTuple):
    """Attributes:
    place: Where it is, for a message.
    texts: What is to be translated, such as a singular and its plural.
    is_markup: Whether those are HTML or XML.
    fill: Takes their translations into the document. It may raise `Untranslatable`.
    """

    place: str
    texts: Sequence[str]
    is_markup: bool
    fill: Callable[[Sequence[str]], None]


class Document(Protocol):
    @property
    def languages(self) -> Languages: ...

    def entries(self) -> Iterator[Entry]: ...

    def as_bytes(self) -> bytes: ...


def entry_of_strings(
    place: str, texts: Sequence[str], fill: Callable[[Sequence[str]], None]
) -> Entry:
    """For a format whose strings may or may not hold markup."""
    whole = " ".join(texts)
    is_markup = bool(_TAG_OR_ENTITY.search(whole))

    def checked_fill(translations: Sequence[str]) -> None:
        if _ICU_CHOICE.search(whole):
            raise Untranslatable("it is an ICU plural or choice")
        for sign in "&<>" if is_markup else "":
            if sign in _TAG_OR_ENTITY.sub("", whole) and html.escape(sign) not in whole:
                translations = [text.replace(html.escape(sign), sign) for text in translations]
        fill(translations)

    return Entry(place, texts, is_markup, checked_fill)


class Splices:
    """A text, some of whose parts are replaced. The rest stays, but a lone CR becomes LF."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"\r(?!\n)", "\n", text)
        self.line_end = "\r\n" if "\r\n" in text else "\n"
        self._parts: list[tuple[int, int, str]] = []

    def replace(self, start: int, end: int, new: str) -> None:
        self._parts.append((start, end, new.replace("\n", self.line_end)))

    def as_bytes(self) -> bytes:
        pieces, done = [], 0
        for start, end, new in sorted(self._parts, key=lambda part: part[:2]):
            pieces += [self.text[done:start], new]
            done = end
        return "".join([*pieces, self.text[done:]]).encode()

    def with_lines(self, matches: Iterator[re.Match[str]]) -> Iterator[tuple[int, re.Match[str]]]:
        line, counted = 1, 0
        for match in matches:
            line, counted = line + self.text.count("\n", counted, match.start()), match.start()
            yield line, match
