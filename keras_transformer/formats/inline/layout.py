"""What is no syntax, but is not the model's to change: lines, columns, addresses and options."""

import re

from keras_transformer.formats.inline.message import A_CODE, CODE, Message, Role

_LITERALS = re.compile(
    r"\b(?:[a-z][a-z0-9+]{1,15}://|www\.)[^\s<>\"]*[^\s<>\".,;:!?')\]]"
    r"|(?<![\w.+-])\w[\w.+-]*+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![^\s(\[|'\"“‘])(?:--[A-Za-z][\w-]*(?:=[\w-]+|\[=[\w-]+\])?|-[A-Za-z]\b(?!-))"
    r"|`[^`\n]+`"
)
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_COLUMN_GAP = re.compile(r"[ \t\xa0]{2,}|[\t\u2028\u2029]")
_LINE_END = re.compile(r"((?<![ \t])[ \t]*+\n[ \t\n]*+)")
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)]) +")
_SENTENCE_END = re.compile(rf"[.!?:;…。！？：؟।](?:[\"'”’»)\]]|{CODE})*$")
_ELLIPSIS = re.compile(r"(?:\.{3}|…)\Z")
_FULL_LINE = 50  # Characters. A line as long as this was ended for want of room.


def in_lines(message: Message) -> None:
    """For strings that are shown as they are. A wrapped sentence is wrapped again."""
    lines = _LINE_END.split(message.text)
    parts = []
    for before, gap, after in zip(lines[::2], lines[1::2], lines[2::2], strict=False):
        is_wrap = gap.count("\n") == 1 and _is_carried_on(before, after)
        parts += [before, message.code(gap, Role.WRAP if is_wrap else Role.BREAK)]
    message.text = "".join([*parts, lines[-1]])
    message.mark(_COLUMN_GAP, Role.BREAK)
    if message.is_label:
        message.mark(_ELLIPSIS, Role.BREAK)
    keep_literals(message)


def flowing(message: Message) -> None:
    """For markup, in which a line's end is a space. One between two sentences stays."""
    lines = _LINE_END.split(message.text)
    parts = []
    for before, gap, after in zip(lines[::2], lines[1::2], lines[2::2], strict=False):
        beside = [message.codes.get(character) for character in (before[-1:], after[:1])]
        is_at_edge = not (before and after) or any(c and c.role is Role.BREAK for c in beside)
        if (
            is_at_edge
            or gap.count("\n") > 1
            or (ends_a_sentence(before) and not starts_small(after))
        ):
            parts += [before, message.code(gap, Role.BREAK)]
        else:
            parts += [before, message.code(gap, Role.WRAP) if all(beside) else " "]
    message.text = "".join([*parts, lines[-1]])
    keep_literals(message)


def keep_literals(message: Message) -> None:
    message.mark(_CONTROLS, Role.MARK)
    # Part by part, since an address must not take in the tag that follows it.
    parts = re.split(f"({CODE})", message.text)
    parts[::2] = [_LITERALS.sub(lambda x: message.code(x[0], Role.WORD), p) for p in parts[::2]]
    message.text = "".join(parts)


def ends_a_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text.rstrip()[-20:]))


def starts_small(text: str) -> bool:
    return A_CODE.sub("", text).lstrip()[:1].islower()


def _is_carried_on(before: str, after: str) -> bool:
    if not after or ends_a_sentence(before) or _BULLET.match(after) or after[0] == "-":
        return False
    if _COLUMN_GAP.search(after):
        return False
    return len(before) >= _FULL_LINE or (starts_small(after) and len(before.split()) > 2)
