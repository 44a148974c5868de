"""JSON files of strings at any depth, with the ways of i18next, Chrome, FormatJS and Flutter."""

import json
import re
from collections.abc import Iterator
from typing import Self

from keras_transformer.common.languages import standard_tag
from keras_transformer.formats.document import Document, Entry, Key, Order, Splices, indentation_at
from keras_transformer.formats.inline import identifiers, layout, plurals
from keras_transformer.formats.inline.message import Message
from keras_transformer.formats.inline.strings import layers_of
from keras_transformer.formats.json_tree import (
    Value,
    add_lacking,
    as_json,
    parse_json,
    reorder,
    shared,
)

_PLURAL_KEY = re.compile(rf"(.*?(_ordinal)?)_({'|'.join(plurals.CATEGORIES)})", re.DOTALL)
_DESCRIBED = (
    ("message", {"message", "description", "placeholders"}),
    ("defaultMessage", {"defaultMessage", "description", "id"}),
)


class JsonStrings(Document):
    is_icu = False

    def _parse(self) -> None:
        self._root = parse_json(self.text, self.path)
        self._is_arb = self.is_icu or "@@locale" in (self._root.members or ())
        message_key = self._key_of_messages()
        for key, value in self._root.leaves():
            text = self.text[value.start : value.end]
            if is_prose := text.startswith('"'):
                string = json.loads(text)
                text = as_json(string)
                if key == ("@@locale",):
                    self.languages = (string, None)
                if self._is_arb:
                    is_prose = len(key) == 1 and not str(key[0]).startswith("@")
                elif message_key:
                    is_prose = key[1:] == (message_key,)
                else:
                    is_prose = identifiers.is_prose(str(key[-1]) if key else "", string)
            self._add(key, value.start, text, text, (value.start, value.end), is_prose=is_prose)

    def messages(self, entry: Entry) -> list[Message]:
        if not entry.text.startswith('"'):
            return []
        text, language = json.loads(entry.text), self.wanted[1]
        message = Message(text, layers_of(text, language, is_icu=self._is_arb), layout.in_lines)
        if entry.key and (form := _PLURAL_KEY.fullmatch(str(entry.key[-1]))):
            categories = plurals.categories(language, bool(form[2])) or {}
            plurals.counting(message, categories.get(form[3], []))
        return [message]

    def composed(self, entry: Entry, translations: list[str]) -> str:
        return as_json(translations[0]) if translations else entry.text

    def adapted(self) -> str:
        splices = Splices(self.text)
        if self.languages[0] and self.wanted[1]:
            locale = (self._root.members or {})["@@locale"]
            name = as_json(standard_tag(self.wanted[1]).replace("-", "_"))
            splices.replace(locale.start, locale.end, name)
        for members in () if self._is_arb else _objects_in(self._root):
            for key in members:
                if (form := _PLURAL_KEY.fullmatch(str(key))) and form[3] == "other":
                    self._adapt_plural(splices, members, form[1], is_ordinal=bool(form[2]))
        return str(splices)

    def keyed_as(self, source: Self, ours: set[Key]) -> Self:
        """A value of ours gives way to one of another kind, and ARB's metadata to the new one."""
        splices = Splices(self.text)
        for key, own, theirs in shared(self._root, source._root):
            is_metadata = self._is_arb and len(key) == 1 and own.kind == "{"
            is_metadata = is_metadata and dict(own.leaves()).keys() != dict(theirs.leaves()).keys()
            if (is_metadata or own.kind != theirs.kind) and all(
                k in ours for k, _ in own.leaves(key)
            ):
                splices.replace(own.start, own.end, "null")
        return self.with_text(str(splices))

    def lists(self, source: Self) -> dict[Key, tuple[int, int]]:
        pairs = shared(self._root, source._root)
        return {
            k: (len(a.members or ()), len(b.members or ()))
            for k, a, b in pairs
            if a.kind == b.kind == "["
        }

    def reordered(self, source: Self, orders: dict[Key, Order]) -> str:
        splices = Splices(self.text)
        for key, own, theirs in shared(self._root, source._root):
            if key in orders:
                splices.replace(
                    own.start, own.end, reorder(self.text, own, source.text, theirs, orders[key])
                )
        return str(splices)

    def merged(self, source: Self) -> str:
        splices = Splices(self.text)
        add_lacking(splices, self.text, self._root, source.text, source._root)
        return str(splices)

    def shown(self, text: str) -> str:
        return str(json.loads(text)) if text.startswith('"') else text.replace("null", "")

    def _key_of_messages(self) -> str | None:
        """If each member is one message with its description, the key of its text."""
        members = (self._root.members or {}).values()
        for key, allowed in _DESCRIBED:
            if members and all(
                key in (m.members or ()) and set(m.members or ()) <= allowed for m in members
            ):
                return key
        return None

    def _adapt_plural(
        self, splices: Splices, members: dict[str | int, Value], stem: str, is_ordinal: bool
    ) -> None:
        """i18next has a key for each of a language's categories, and `_zero` in any language."""
        categories = plurals.categories(self.wanted[1], is_ordinal)
        own = {c: members[f"{stem}_{c}"] for c in plurals.CATEGORIES if f"{stem}_{c}" in members}
        if (
            not categories
            or "one" not in own
            or any(self.text[v.start] != '"' for v in own.values())
        ):
            return
        texts = {name: json.loads(self.text[v.start : v.end]) for name, v in own.items()}
        forms = {
            name: plurals.source_form(counts, texts["one"], texts["other"])
            if name in ("one", "other") or name not in own
            else texts[name]
            for name, counts in categories.items()
        }
        for name, value in own.items():
            if name in forms and forms[name] != texts[name]:
                splices.replace(value.start, value.end, as_json(forms[name]))
            elif name not in forms and name != "zero":
                splices.replace(*self._span_with_comma(value, own["other"]), "")
        other = own["other"]
        gap = indentation_at(self.text, other.key_at)
        added = [
            f"{as_json(f'{stem}_{c}')}: {as_json(forms[c])},{gap}" for c in forms if c not in own
        ]
        splices.insert(other.key_at, "".join(added))

    def _span_with_comma(self, value: Value, staying: Value) -> tuple[int, int]:
        """The comma is the one on the side of a member that stays."""
        if value.start > staying.start:
            return self.text.rindex(",", 0, value.key_at), value.end
        comma = re.compile(r"\s*,\s*").match(self.text, value.end)
        return value.key_at, comma.end() if comma else value.end


class Arb(JsonStrings):
    """Flutter's. Every message is ICU's, and a key that starts with `@` is metadata."""

    is_icu = True


def _objects_in(value: Value) -> Iterator[dict[str | int, Value]]:
    if value.members:
        yield value.members
        for member in value.members.values():
            yield from _objects_in(member)
