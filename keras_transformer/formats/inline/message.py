"""A message: text with inline codes. It is what a format hands over to be translated.

A string's syntax comes in layers: XML holds an ICU plural, which holds HTML, which holds a `%s`.
Each layer takes its own syntax out of the text, leaves one character for each code, and returns
the function that escapes text for it. Writing goes back through the layers, from the innermost.
"""

import enum
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

MAX_CHARACTERS = 50_000

_FIRST_CODE, _MOST_CODES = 0x100000, 0xFFFE  # Unicode's last plane, which is for private use.
CODE = "[\U00100000-\U0010ffff]"
A_CODE = re.compile(CODE)

Escape: TypeAlias = Callable[[str], str]
Layer: TypeAlias = Callable[["Message"], Escape]


class Untranslatable(Exception):
    """Says why an entry is left."""


class Role(enum.Enum):
    WORD = enum.auto()  # Part of the sentence, such as a field.
    NUMBER = enum.auto()  # A word that stands for a number.
    PICTURE = enum.auto()  # A word, unless it stands at the sentence's edge.
    OPENING = enum.auto()
    CLOSING = enum.auto()
    MARK = enum.auto()  # No part of the sentence, such as a comment. It keeps about its place.
    WRAP = enum.auto()  # A line's end in mid-sentence. It is read as a space.
    JOINT = enum.auto()  # A wrap that is never dropped, and never comes between a pair of tags.
    BREAK = enum.auto()  # What stands on its two sides is translated apart.


@dataclass(slots=True)
class Code:
    """Attributes:
    raw: What the file holds, with the characters of any codes inside it.
    name: Pairs an opening with its closing.
    is_ordered: Whether it is filled in by its position, as `%s` is.
    count: For a number, a value that calls for the plural form in which it stands.
    inner: Text inside a code that is translated on its own, such as an image's `alt`.
    """

    raw: str
    role: Role
    name: str = ""
    is_ordered: bool = False
    count: int | None = None
    inner: "Message | None" = None


class Message:
    """Args:
    raw: The string as the file holds it.
    layers: Its syntax, from the outermost layer.
    layout: Marks what is no syntax but must be kept, such as indentation.
    """

    def __init__(
        self, raw: str, layers: Sequence[Layer], layout: Callable[["Message"], None] | None = None
    ) -> None:
        if len(raw) > MAX_CHARACTERS:
            raise Untranslatable(f"it is longer than {MAX_CHARACTERS:,} characters")
        self.raw, self.text, self._layers = raw, without_codes(raw), layers
        self.codes: dict[str, Code] = {}
        self.is_reshaped = False  # Whether a layer has changed it even before translation.
        self.is_label = False  # Whether it is known to be one of a menu or a button.
        self._steps: list[tuple[str, Escape]] = []
        for layer in layers:
            self._steps.append((self._next_character(), layer(self)))
        self._first_of_layout = self._next_character()
        if layout:
            layout(self)

    def code(self, raw: str, role: Role, **details: Any) -> str:
        """The character that stands for a new code."""
        character = self._next_character()
        self.codes[character] = Code(raw, role, **details)
        return character

    def mark(self, pattern: re.Pattern[str], role: Role) -> None:
        self.text = pattern.sub(lambda found: self.code(found[0], role), self.text)

    def codes_in(self, text: str) -> Iterator[Code]:
        """Those inside other codes too."""
        for character in A_CODE.findall(text):
            yield self.codes[character]
            yield from self.codes_in(self.codes[character].raw)

    def written(self, text: str, inner: Mapping[str, str]) -> str:
        """A translation of `self.text` as the file holds it. It is read again, as a check.

        Args:
            inner: For the character of each code with an inner message, that message as written.
        """
        text = self._restored(text, self._first_of_layout, {})
        is_same = all(raw == self.codes[key].raw for key, raw in inner.items())
        if (
            is_same
            and not self.is_reshaped
            and text == self._restored(self.text, self._first_of_layout, {})
        ):
            return self.raw
        expected = self._syntax_of(text)
        for first, escape in reversed(self._steps):
            text = self._restored(escape(text), first, inner)
        try:
            again = Message(text, self._layers)
            if again._syntax_of(again.text) == expected:
                return text
        except Untranslatable:
            pass
        raise Untranslatable("its translation would not have the same fields, tags and escapes")

    def _next_character(self) -> str:
        if len(self.codes) >= _MOST_CODES:
            raise Untranslatable("it has too many fields and tags")
        return chr(_FIRST_CODE + len(self.codes))

    def _restored(self, text: str, first: str, inner: Mapping[str, str]) -> str:
        """With the codes from `first` on written out."""

        def raw_of(found: re.Match[str]) -> str:
            if found[0] < first:
                return found[0]
            return self._restored(inner.get(found[0], self.codes[found[0]].raw), first, inner)

        return A_CODE.sub(raw_of, text)

    def _syntax_of(self, text: str) -> list[str]:
        return [A_CODE.sub("", code.raw) for code in self.codes_in(text) if not code.inner]


def without_codes(text: str) -> str:
    """Refuses text from outside that could be taken for a code."""
    if A_CODE.search(text):
        raise Untranslatable("it holds a character of Unicode's last private plane")
    return text


def as_it_is(text: str) -> str:
    """The escape of a layer that has none."""
    return text


def has_words(text: str) -> bool:
    return any(map(str.isalpha, text))
