"""Cuts a text that is too long for one row, where that does the least harm."""

import re

from keras_transformer.server import limits, tags
from keras_transformer.server.errors import Refusal

_ROW_CHARACTERS = 4_000  # Longer text is cut if it can be, so that no call takes long.
_SENTENCE_ENDS = [r"(?<=\w{4}[.!?])[\"'”’)]*+\s(?![a-z\d])|[。！？]", r"[.!?…]\s"]
_SPACES = [r"[,;:]\s|[、，]", r"\s"]
# A cut comes at the end of a match. The best kind of place is first.
_IN_TEXT = [r"\n[^\S\n]*+\n", _SENTENCE_ENDS[0], r"\n", _SENTENCE_ENDS[1], *_SPACES]
_BESIDE_A_BLOCK = f"(?<!{tags.SOLID})(?={tags.BREAK})|{tags.BREAK}(?!{tags.SOLID})"
_IN_MARKUP = [_BESIDE_A_BLOCK, *_SENTENCE_ENDS, *_SPACES]


def pieces_of(text: str, is_markup: bool) -> list[str]:
    """Joined, they are the text again."""
    if len(text) <= _ROW_CHARACTERS or not has_prose(text, is_markup):
        return [text]
    if both := halves_of(text, is_markup):
        return [piece for half in both for piece in pieces_of(half, is_markup)]
    if len(text) > limits.UNCUT_CHARACTERS:
        raise too_long(text)
    return [text]


def halves_of(text: str, is_markup: bool) -> tuple[str, str] | None:
    shape = tags.masked(text) if is_markup else text
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    for pattern in _IN_MARKUP if is_markup else _IN_TEXT:
        places = (found.end() for found in re.finditer(pattern, shape))
        if inside := [place for place in places if first < place < last]:
            middle = min(inside, key=lambda place: abs(2 * place - len(text)))
            return text[:middle], text[middle:]
    return None


def has_prose(text: str, is_markup: bool) -> bool:
    return bool((tags.prose_of(text) if is_markup else text).strip())


def too_long(text: str) -> Refusal:
    return Refusal(
        f"A stretch of {len(text):,} characters is too long for the model, and has no place where "
        "it could be cut.",
        413,
    )
