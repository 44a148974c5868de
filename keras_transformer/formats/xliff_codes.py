"""XLIFF's inline elements, as the layers of a message."""

import re
from typing import Any

from keras_transformer.formats.inline.icu_parser import A_CHOICE
from keras_transformer.formats.inline.message import A_CODE, Escape, Layer, Message, Role, as_it_is
from keras_transformer.formats.inline.tags import BLOCKS
from keras_transformer.formats.xml_source import content_layer, name_of

_OPENINGS, _CLOSINGS = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
# Angular gives a pair of tags as two placeholders, such as START_LINK_1 and CLOSE_LINK.
_HALF = re.compile(r"(START|CLOSE)_(?:TAG_)?(.+?)(?:_\d+)?")
_ANGULARS_BLOCKS = re.compile(r"PARAGRAPH|HEADING_.*|.*LIST.*|TABLE.*|BLOCK_.*")
_LINE_BREAKS = ("lb", "x-br", "xlf:lb", "LINE_BREAK")


def inline_layers(raw: str, kept_ranges: set[str]) -> list[Layer]:
    """`kept_ranges` are the ids of the unit's `sm` elements that forbid translation."""
    has_plural = bool(A_CHOICE.search(raw))

    def describe(name: str, attributes: dict[str, str]) -> tuple[Role, str] | None:
        label = attributes.get("equiv") or attributes.get("id", "")
        pair = attributes.get("startRef") or attributes.get("rid") or attributes.get("id", "")
        if name in ("g", "pc", "mrk"):
            is_kept = attributes.get("translate") == "no" or attributes.get("mtype") == "protected"
            return (Role.WORD, "") if is_kept else None
        if name in _OPENINGS or name in _CLOSINGS:
            return Role.OPENING if name in _OPENINGS else Role.CLOSING, pair
        if half := _HALF.fullmatch(label):
            if half[2].lower() in BLOCKS or _ANGULARS_BLOCKS.fullmatch(half[2]):
                return Role.BREAK, ""
            return Role.OPENING if half[1] == "START" else Role.CLOSING, half[2]
        if any(x in _LINE_BREAKS for x in (label, *map(attributes.get, ("ctype", "subType")))):
            return Role.BREAK, ""
        if name == "it":
            return Role.MARK, ""
        return Role.NUMBER if has_plural and label == "INTERPOLATION" else Role.WORD, ""

    def ranges(message: Message) -> Escape:
        """A range may start in an earlier segment, or end in a later one."""
        text, parts, done, start = message.text, [], 0, 0
        opened: set[str] = set()
        for found in A_CODE.finditer(text):
            code = message.codes[found[0]]
            if code.name in kept_ranges and code.role is Role.OPENING:
                start = start if opened else found.start()
                opened.add(code.name)
            elif code.name in kept_ranges and code.role is Role.CLOSING:
                opened.discard(code.name)
                if not opened:
                    role = (
                        Role.WORD
                        if code.name in _names_in(message, text[start : found.start()])
                        else Role.BREAK
                    )
                    parts += [text[done:start], message.code(text[start : found.end()], role)]
                    done = start = found.end()
        if opened:
            parts += [text[done:start], message.code(text[start:], Role.BREAK)]
            done = len(text)
        message.text = "".join([*parts, text[done:]])
        return as_it_is

    return [content_layer(describe), *[ranges] * bool(kept_ranges)]


def kept_ranges_of(unit: Any) -> tuple[set[str], set[Any]]:
    """The ids of a unit's ranges that forbid translation, and the sources that lie within one."""
    ids, opened, covered = set(), set[str](), set()
    for source in unit.iter("{*}source"):
        before = set(opened)
        for mark in source.iter("{*}sm", "{*}em"):
            if name_of(mark) == "sm" and mark.get("translate") == "no":
                ids.add(mark.get("id"))
                opened.add(mark.get("id"))
            else:
                opened.discard(mark.get("startRef"))
        if before & opened:
            covered.add(source)
    return ids, covered


def _names_in(message: Message, text: str) -> set[str]:
    return {code.name for code in message.codes_in(text)}
