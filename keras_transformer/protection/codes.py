"""Codes in plain text that enclose words, which are still to be translated.

Numbered tags, Markdown's links and a terminal's colours are treated as tags. The syntax of an ICU
plural or select is treated as block markup, so that each branch is translated by itself.
"""

import tensorflow as tf

from keras_transformer.protection.spans import HINT, Kind, Spans

_TARGET = r"\]\((?:[^()\s]|\([^()\s]*\))*(?: +\"[^\"\n]*\")?\)"
_LINK_START, _LINK_END = r"(?:\[!|!)?\[", rf"(?:{_TARGET})+|\]\[[A-Za-z][\w-]*\]"

_ESCAPE = (
    r"(?:\x1b|\\(?:e|033|x1[bB]|u001[bB]))"  # As a terminal gets it, or as source code has it.
)
_CONTROL = rf"{_ESCAPE}(?:\[[\d;:?]*[A-Za-z]|\(B)|\x1b\]8;[^\x1b]*\x1b\\"  # The last is a link.
_NO_COLOUR = rf"{_ESCAPE}(?:\[[\d;:?]*[A-Za-ln-z]|\(B)"
_RESET = rf"{_ESCAPE}\[(?:0*|2[2-9]|[34]9)(?:;(?:0+|2[2-9]|[34]9))*m|\x1b\]8;;\x1b\\"

_BRANCH = r"(?:=\d+|[\w-]+)\s*\{"
_CHOICE = rf"\{{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,\s*(?:offset:\s*\d+\s*)?{_BRANCH}"
_ICU = rf"\s*(?:{_CHOICE}|\}}\s*{_BRANCH}|\}}\s*\}})\s*"
_COUNT = r"\B#(?:\B|(?:st|nd|rd|th)\b)"

PATTERN = "|".join(
    [rf"{HINT}(?:{_LINK_START}|{_LINK_END})", r"</?\d+>|<\d+ ?/>", f"(?:{_CONTROL})+", _ICU, _COUNT]
)
KINDS = {
    rf"{HINT}(?:{_LINK_END})|</\d+>|(?:{_CONTROL})*(?:{_RESET})(?:{_NO_COLOUR})*": Kind.CLOSING,
    rf"<\d+ ?/>|(?:{_NO_COLOUR})+": Kind.PICTURE,
    rf"{HINT}{_LINK_START}|<\d+>|(?:{_CONTROL})+": Kind.OPENING,
    _ICU: Kind.BLOCK,
}


def with_links_hinted(spans: Spans) -> Spans:
    """A square bracket is a code only as a part of a whole link."""
    link = rf"({_LINK_START})([^\[\]]*)({_LINK_END})"
    hinted = tf.strings.regex_replace(spans.text, link, rf"{HINT}\1\2{HINT}\3")
    return spans._replace(text=tf.where(spans.are(Kind.TEXT), hinted, spans.text))


def in_their_context(spans: Spans) -> Spans:
    """Braces and "#" are syntax only in a row with a choice, and "<1>" opens only if one closes."""
    is_syntax = spans.are(Kind.BLOCK) & spans.match(r"(?s)\s*[{}].*")
    has_choice = spans.beside(is_syntax & spans.match(r"(?s)\s*\{.*"))
    is_stray = (is_syntax | spans.match(_COUNT)) & ~has_choice
    is_alone = spans.match(r"<\d+>") & ~spans.beside(spans.match(r"</\d+>"))
    kind = tf.where(is_stray, Kind.TEXT, tf.where(is_alone, Kind.PLACEHOLDER, spans.kind))
    return spans._replace(kind=kind)


def with_safe_apostrophes(rows: tf.Tensor) -> tf.Tensor:
    """In ICU's syntax, the apostrophe of "d'{name}" would make text of the braces."""
    curled = tf.strings.regex_replace(rows, r"(\pL)'([{}#])", r"\1’\2")
    return tf.where(tf.strings.regex_full_match(rows, f"(?s).*{_CHOICE}.*"), curled, rows)
