"""What each format offers: its entries, their messages, and the file with their translations."""

import bisect
import functools
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import Languages
from keras_transformer.formats.inline.message import Message

MAX_ENTRIES = 250_000

Key: TypeAlias = tuple[str | int, ...]
# For each place in a list, the number of the output's item to put there, or None for the source's.
Order: TypeAlias = list[int | None]


class Origin(NamedTuple):
    """Where an entry's text came from.

    Attributes:
        state: "new" or "doubtful" for our translation, "copied" for the source's own text,
            "reviewed" for a person's, and "stale" for a person's whose source has changed since.
        source: A digest of the source that the text was made for.
        text: A digest of the text.
        confidence: The model's, in our translation.
    """

    state: str
    source: str
    text: str
    confidence: float | None = None


@dataclass(slots=True, eq=False)
class Entry:
    """Attributes:
    key: Finds it again in another version of the file. Where there are no keys, it is its kind.
    source: All that its translation depends on.
    text: The translation that it holds. In a file of one language, that is its own text.
    place: Whatever its format needs to find it.
    is_prose: False for what is copied, such as metadata.
    is_approved: Whether the file says that a person has accepted the text, even an empty one.
    is_stale: Whether the file says that the text was made for another source.
    is_partial: Whether some of its plural forms are empty. Only those are filled.
    origin: If the file itself records it.
    """

    key: Key
    line: int
    source: str
    text: str
    place: Any
    is_prose: bool = True
    is_approved: bool = False
    is_stale: bool = False
    is_partial: bool = False
    origin: Origin | None = None


class Splices:
    """A text, some of whose parts are replaced. The rest stays as it is."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._parts: list[tuple[int, int, str]] = []

    def replace(self, start: int, end: int, new: str) -> None:
        self._parts.append((start, end, new))

    def insert(self, place: int, new: str) -> None:
        self._parts.append((place, place, new))

    def __str__(self) -> str:
        pieces, done = [], 0
        for start, end, new in sorted(self._parts, key=lambda part: part[:2]):
            pieces += [self._text[done:start], new]
            done = max(done, end)
        return "".join([*pieces, self._text[done:]])


class Document:
    """A parsed file. A format implements `_parse` and `messages`, and overrides what else differs.

    Args:
        text: All of it, with lines that end in a line feed.
        path: For messages.
        wanted: The languages that it is translated from and into.
    """

    encoding_declaration: ClassVar[bytes | None] = None
    is_bilingual: ClassVar[bool] = False  # Whether an entry holds its source and its translation.
    has_keys: ClassVar[bool] = True  # If not, the entries together are the whole text.
    records_origins: ClassVar[bool] = False

    def __init__(self, text: str, path: Path, wanted: Languages) -> None:
        self.text, self.path, self.wanted = text, path, wanted
        self.languages: Languages = (None, None)  # Those that the file names.
        self.entries: list[Entry] = []
        self._splices = Splices(text)
        self._key_counts: Counter[Key] = Counter()
        self._parse()
        self._key_counts.clear()

    def _parse(self) -> None:
        raise NotImplementedError

    def messages(self, entry: Entry) -> list[Message]:
        """What is to be translated for it, such as each plural form."""
        raise NotImplementedError

    def composed(self, entry: Entry, translations: list[str]) -> str:
        """The entry's text, from those of its messages."""
        return translations[0]

    def adapted(self) -> str:
        """The untranslated file as the target language needs it: its name, its plural forms."""
        return self.text

    def keyed_as(self, source: Self, ours: set[Key]) -> Self:
        """This translation, with its source's keys for the same entries. `ours` may give way."""
        return self

    def lists(self, source: Self) -> dict[Key, tuple[int, int]]:
        """For each list that both have, its two lengths. An item's key adds its number to that."""
        return {}

    def reordered(self, source: Self, orders: dict[Key, Order]) -> str:
        raise NotImplementedError

    def merged(self, source: Self) -> str:
        """This translation, with the entries and the changes that its source has gained."""
        raise NotImplementedError

    def put(self, entry: Entry, text: str, origin: Origin) -> None:
        """The state may also be "draft", for a person's text that awaits review."""
        start, end = entry.place[:2]
        self._splices.replace(start, end, text)

    def written(self) -> str:
        return str(self._splices)

    def name_of(self, entry: Entry) -> str:
        return ".".join(map(str, entry.key)) if self.has_keys else ""

    def shown(self, text: str) -> str:
        """An entry's text, as a person would read it."""
        return text

    def with_text(self, text: str) -> Self:
        return self if text == self.text else type(self)(text, self.path, self.wanted)

    def _add(self, key: Key, start: int, source: str, text: str, place: Any, **state: Any) -> None:
        if self.has_keys:
            self._key_counts[key] += 1
            key += (f"#{self._key_counts[key]}",) * (self._key_counts[key] > 1)
        self.entries.append(Entry(key, self._line_at(start), source, text, place, **state))
        # Without keys, what stands between two paragraphs is an entry too.
        check_count(len(self.entries) // (1 if self.has_keys else 2), self.path)

    def _line_at(self, place: int) -> int:
        return bisect.bisect_left(self._line_ends, place) + 1

    @functools.cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]


class Paragraphs(Document):
    """A file without keys. Its entries are its paragraphs or cues, and all that lies between."""

    has_keys = False
    BETWEEN: ClassVar[Key] = ("between",)

    def _add_paragraph(
        self, kind: str, start: int, end: int, details: Any = None, source: str | None = None
    ) -> None:
        self._add_between(start)
        text = self.text[start:end]
        self._add((kind,), start, source or text, text, (start, end, details))

    def _add_between(self, end: int) -> None:
        start = self.entries[-1].place[1] if self.entries else 0
        text = self.text[start:end]
        self._add(self.BETWEEN, start, text, text, (start, end), is_prose=False)


def check_count(entries: int, path: Path) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(f"{path} has more than the limit of {MAX_ENTRIES:,} entries. Split it.")


def indentation_at(text: str, place: int) -> str:
    """The line break and the spaces before `place`, to set the next entry off in the same way."""
    before = text[max(0, place - 200) : place]
    spaces = before[len(before.rstrip()) :]
    return spaces[max(0, spaces.rfind("\n")) :]
