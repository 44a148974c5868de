"""The `&` or `_` in a label, before the letter that chooses it from the keyboard."""

import re

from keras_transformer.formats.inline.message import Escape, Layer, Message, as_it_is

_LONGEST_LABEL = 100
# Not AT&T, &amp;, a query, LC_ALL or file_name.
_MARKED = {
    "&": re.compile(r"(?<![^\s(>])[^\W\d_]*(?<![A-Z])&[^\W_]+(?![\w;=])|\b[A-Z]&[a-z]+\b(?!;)"),
    "_": re.compile(
        r"(?<![^\s(>])(?:_[^\W_]+|(?:[A-Z][a-z]*|[a-z]{1,2})_[a-z]+|[a-z]+_[a-z])\b(?!\.\w)"
    ),
}


def accelerator_of(label: str) -> list[Layer]:
    """The layer for its mark, if it has one. It must be the innermost."""
    if len(label) > _LONGEST_LABEL or "\n" in label:
        return []
    for sign, pattern in _MARKED.items():
        single = re.sub(r"&#?\w+;", "", label).replace(sign * 2, " ")
        if single.count(sign) == 1 and pattern.search(single):
            return [_layer(sign)]
    return []


def _layer(sign: str) -> Layer:
    def layer(message: Message) -> Escape:
        marked = re.search(f"(?<!{sign}){sign}([^\\W_])", message.text)
        if not marked:
            return as_it_is
        message.is_label = True
        message.text = re.sub(f"{sign}({sign}?)", r"\1", message.text)
        return lambda text: _with_mark(text.replace(sign, sign * 2), sign, marked[1])

    return layer


def _with_mark(text: str, sign: str, key: str) -> str:
    """Before the same letter if the translation has it, and at the start of a word if possible."""
    for letter in (rf"\b{key}", key, r"[^\W\d_\u2e80-\ud7ff]"):
        if place := re.search(f"(?<!{sign}){letter}", text, re.IGNORECASE):
            return text[: place.start()] + sign + text[place.start() :]
    # Chinese, Japanese and Korean labels name the key in brackets.
    words = text.rstrip(".…:： ")
    return f"{words}({sign}{key.upper()}){text[len(words) :]}"
