"""A JSON file that is changed in place: `json` checks it, and a second pass finds each value."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import reason_of
from keras_transformer.common.safe_json import check_nesting
from keras_transformer.formats.document import Key, Order, Splices, check_count, indentation_at

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[\[\]{}]|[^\s\[\]{}",:]++', re.DOTALL)


@dataclass(slots=True)
class Value:
    """It spans `start` to `end`. Its key starts at `key_at`. Its `kind` is its bracket."""

    key_at: int
    start: int
    end: int
    members: dict[str | int, "Value"] | None = None
    kind: str = ""

    def leaves(self, key: Key = ()) -> Iterator[tuple[Key, "Value"]]:
        if self.members is None:
            yield key, self
        for name, member in (self.members or {}).items():
            yield from member.leaves((*key, name))


def parse_json(text: str, path: Path) -> Value:
    """Of two members with the same key the last counts, as for most programs."""
    for count, _ in enumerate(x for x in _TOKEN.finditer(text) if not x[2] and x[0] not in "]}"):
        check_count(count, path)
    try:
        check_nesting(text)
        json.loads(text, parse_int=str)
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {reason_of(error)}.") from None
    top = Value(0, 0, 0, {})
    unclosed, key = [top], None
    for token in _TOKEN.finditer(text):
        if token[2]:
            key = token
        elif token[0] in "]}":
            unclosed.pop().end = token.end()
        else:
            value, members = Value((key or token).start(), *token.span()), unclosed[-1].members
            assert members is not None
            members[json.loads(key[1]) if key else len(members)], key = value, None
            if token[0] in "[{":
                value.members, value.kind = {}, token[0]
                unclosed.append(value)
    return (top.members or {})[0]


def shared(own: Value, theirs: Value, key: Key = ()) -> Iterator[tuple[Key, Value, Value]]:
    """The values that two files have at the same key."""
    yield key, own, theirs
    if own.members and theirs.members and own.kind == theirs.kind:
        for name, member in own.members.items():
            if name in theirs.members:
                yield from shared(member, theirs.members[name], (*key, name))


def reorder(text: str, own: Value, source_text: str, theirs: Value, order: Order) -> str:
    """The array `own`, with its items in that order."""
    old, new = (list((value.members or {}).values()) for value in (own, theirs))
    items = (
        source_text[new[place].start : new[place].end]
        if n is None
        else text[old[n].start : old[n].end]
        for place, n in enumerate(order)
    )
    styled, array, members = (text, own, old) if old else (source_text, theirs, new)
    first, later = (indentation_at(styled, members[n].start) for n in (0, -1))
    return f"[{first}{f',{later}'.join(items)}{indentation_at(styled, array.end - 1)}]"


def add_lacking(splices: Splices, text: str, own: Value, source_text: str, theirs: Value) -> None:
    """Each member that only the source has goes after the one that it follows there."""
    if theirs.kind and text.startswith("null", own.start):
        splices.replace(own.start, own.end, source_text[theirs.start : theirs.end])
    if own.members is None or theirs.members is None or own.kind != theirs.kind:
        return
    previous, leading = None, []
    for name, member in theirs.members.items():
        if name in own.members:
            previous = own.members[name]
            add_lacking(splices, text, previous, source_text, member)
            continue
        new = indentation_at(source_text, member.key_at) + source_text[member.key_at : member.end]
        if previous:
            splices.insert(previous.end, f",{new}")
        else:
            leading.append(new)
    if leading:
        ending = "," if own.members else indentation_at(source_text, theirs.end - 1)
        splices.insert(own.start + 1, ",".join(leading) + ending)


def as_json(text: str) -> str:
    """Half of a surrogate pair has no UTF-8, and stays an escape."""
    written = json.dumps(text, ensure_ascii=False)
    return re.sub("[\ud800-\udfff]", lambda half: f"\\u{ord(half[0]):04x}", written)
