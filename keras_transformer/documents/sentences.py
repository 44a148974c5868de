"""Cuts a message into the runs of words that the model reads, and puts them together again."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from keras_transformer.formats.inline.message import A_CODE, CODE, Message, Role, has_words

# From a run of words with its codes, its translation with the same codes.
TranslateRun: TypeAlias = Callable[[Message, str], str]

_UNREAD = (Role.MARK, Role.WRAP, Role.JOINT)
_WIDE = "[\u3040-\u30ff\u3400-\u9fff、。，]"
_GAP = re.compile(f" |(?<={_WIDE})(?=[\u3040-\u30ff\u3400-\u9fff])|{CODE}")


def translated(message: Message, translate: TranslateRun) -> tuple[str, dict[str, str]]:
    """The arguments for `message.written`."""
    inner = {
        character: code.inner.written(*translated(code.inner, translate))
        for character, code in list(message.codes.items())
        if code.inner
    }
    parts, done = [], 0
    for found in A_CODE.finditer(message.text):
        if message.codes[found[0]].role is Role.BREAK:
            parts += [_segment(message, message.text[done : found.start()], translate), found[0]]
            done = found.end()
    return "".join([*parts, _segment(message, message.text[done:], translate)]), inner


def _segment(message: Message, text: str, translate: TranslateRun) -> str:
    return _peeled(message, _paired(message, text), translate) if has_words(text) else text


def _paired(message: Message, text: str) -> str:
    """A tag whose partner is elsewhere becomes a mark, and a pair without words one code."""
    parts: list[str] = []
    unclosed: list[int] = []
    last_word = -1
    for part in filter(None, re.split(f"({CODE})", text)):
        code = message.codes.get(part)
        if not code:
            last_word = len(parts) if any(map(str.isalnum, part)) else last_word
        elif code.role is Role.OPENING:
            unclosed.append(len(parts))
        elif code.role is Role.CLOSING:
            if not unclosed or message.codes[parts[unclosed[-1]]].name != code.name:
                part = message.code(part, Role.MARK)
            elif (start := unclosed.pop()) > last_word:
                part = _as_one_code(message, "".join([*parts[start:], part]), code.name)
                del parts[start:]
        parts.append(part)
    for start in unclosed:
        parts[start] = message.code(parts[start], Role.MARK)
    return "".join(parts)


def _as_one_code(message: Message, raw: str, name: str) -> str:
    inside = [message.codes[character] for character in A_CODE.findall(raw)]
    words = [code for code in inside if code.role in (Role.WORD, Role.NUMBER)]
    if len(words) == 1:
        return message.code(raw, words[0].role, name=name, count=words[0].count)
    return message.code(raw, Role.WORD if words else Role.PICTURE, name=name)


def _peeled(message: Message, text: str, translate: TranslateRun, depth: int = 0) -> str:
    """Spaces and pictures at the edges stay there, as do tags around all of the words."""

    def is_edge(character: str) -> bool:
        code = message.codes.get(character)
        return code.role in (Role.PICTURE, *_UNREAD) if code else character.isspace()

    if not has_words(text):
        return text
    start = sum(1 for _ in itertools.takewhile(is_edge, text))
    end = len(text) - sum(1 for _ in itertools.takewhile(is_edge, reversed(text)))
    parts = list(_around_outermost_pairs(message, text[start:end]))
    if has_words("".join(parts[::2])) or _has_fields(message, parts[::2]) or depth > 50:
        return text[:start] + _without_marks(message, text[start:end], translate) + text[end:]
    # Elements with no word between them, as the links of a menu, are no sentence.
    parts[1::2] = [_peeled(message, part, translate, depth + 1) for part in parts[1::2]]
    return text[:start] + "".join(parts) + text[end:]


def _has_fields(message: Message, texts: list[str]) -> bool:
    characters = A_CODE.findall("".join(texts))
    return any(message.codes[each].role in (Role.WORD, Role.NUMBER) for each in characters)


def _around_outermost_pairs(message: Message, text: str) -> Iterator[str]:
    """By turns, what is outside them with their tags, and what is inside one."""
    depth = done = 0
    for found in A_CODE.finditer(text):
        role = message.codes[found[0]].role
        depth += (role is Role.OPENING) - (role is Role.CLOSING)
        if (role, depth) in ((Role.OPENING, 1), (Role.CLOSING, 0)):
            cut = found.end() if depth else found.start()
            yield text[done:cut]
            done = cut
    yield text[done:]


def _without_marks(message: Message, text: str, translate: TranslateRun) -> str:
    """Marks and wraps are not read. Each comes back as far into the translation as it stood."""
    words, marks = "", list[tuple[int, str]]()
    for part in re.split(f"({CODE})", text):
        code = message.codes.get(part)
        if code and code.role in _UNREAD:
            marks.append((len(words), part))
            part = "" if code.role is Role.MARK else " "
        words += part
    new = translate(message, words)
    if new == words or not marks:
        return text if new == words else new
    return _with_marks(message, new, [(at * len(new) / len(words), mark) for at, mark in marks])


def _with_marks(message: Message, text: str, marks: list[tuple[float, str]]) -> str:
    all_gaps, outer_gaps, depth = [], [], 0
    for found in _GAP.finditer(text):
        if code := message.codes.get(found[0]):
            depth += (code.role is Role.OPENING) - (code.role is Role.CLOSING)
        else:
            all_gaps.append(found.start())
            outer_gaps += [found.start()] * (not depth)
    parts, done, first_free = [], 0, 0
    joints_left = sum(message.codes[mark].role is Role.JOINT for _, mark in marks)
    for wish, mark in marks:
        role = message.codes[mark].role
        joints_left -= role is Role.JOINT
        gaps = all_gaps if role is Role.WRAP else outer_gaps
        lowest, highest = bisect.bisect_left(gaps, first_free), len(gaps) - joints_left
        if role is Role.JOINT:
            highest = min(len(gaps), max(highest, lowest + 1))
        near = bisect.bisect_left(gaps, wish)
        choices = gaps[max(lowest, min(near, highest) - 1) : min(highest, max(near, lowest) + 1)]
        if role is Role.WRAP and not choices:
            continue
        if role is Role.MARK or not choices:
            choices = [*choices, len(text)] if not (choices and joints_left) else choices
        place = min(choices, key=lambda gap: abs(gap - wish))
        parts += [text[done:place], mark]
        done = place + (role is not Role.MARK and text[place : place + 1] == " ")
        first_free = place + (role is not Role.MARK)
    return "".join([*parts, text[done:]])
