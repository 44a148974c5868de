"""Turns any bytes into text that the string ops can be trusted with, inside the graph."""

import numpy as np
import tensorflow as tf
import tensorflow_text

LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"

# Control characters other than tabs and line breaks, and the byte-order mark.
_BUT_ESCAPE = r"\x00-\x08\x0e-\x1a\x1c-\x1f\x7f-\x{84}\x{86}-\x{9f}\x{feff}"
_INVISIBLE = rf"[{_BUT_ESCAPE}\x1b]"
# With the line break that one may have caused. A word joiner hides a word in the same way.
SOFT_HYPHEN = "\xad(?:\r?\n *)?|\u2060"


def as_strings(texts: list[str | bytes]) -> tf.Tensor:
    """A string vector, also of an empty list and of text that Python cannot encode."""
    for text in texts:
        if not isinstance(text, str | bytes):
            raise TypeError(f"Expected text. Received {text!r} of type {type(text).__name__}.")
    encoded = [t.encode(errors="surrogatepass") if isinstance(t, str) else t for t in texts]
    return tf.constant(np.array(encoded, dtype=object), tf.string)


def valid_utf8(text: tf.Tensor) -> tf.Tensor:
    """Broken characters become U+FFFD."""
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")


def admitted(text: tf.Tensor, most_characters: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The text with the rows that are longer made blank, and which those are."""
    text = valid_utf8(tf.strings.substr(text, 0, 4 * most_characters + 1))  # At most 4 bytes each.
    refused = tf.strings.length(text, "UTF8_CHAR") > most_characters
    return tf.where(refused, "", text), refused


def without_controls(text: tf.Tensor, *, keep_escape: bool = False) -> tf.Tensor:
    """The escape character starts a terminal's codes."""
    controls = f"[{_BUT_ESCAPE}]" if keep_escape else _INVISIBLE
    return tf.strings.regex_replace(valid_utf8(text), controls, "")


def without_soft_hyphens(text: tf.Tensor) -> tf.Tensor:
    """Also without a space of no width that stands in a word of a script that has spaces."""
    text = tf.strings.regex_replace(text, SOFT_HYPHEN, "")
    return tf.strings.regex_replace(text, r"(\p{Ll})\x{200b}(\p{Ll})", r"\1\2")


def clean(text: tf.Tensor) -> tf.Tensor:
    """Valid UTF-8 in NFC, without control characters. Line breaks stay.

    NFC only composes accents. SentencePiece's usual NFKC would turn "m²" into "m2".
    """
    return tensorflow_text.normalize_utf8(without_controls(text), "NFC")


def one_line(text: tf.Tensor) -> tf.Tensor:
    """Clean text with single spaces between words. No-break spaces stay, but not at the ends."""
    text = tf.strings.regex_replace(clean(text), f"[ \t{LINE_BREAKS}]+", " ")
    return tf.strings.regex_replace(text, r"^\pZ+|\pZ+$", "")


def verbatim(text: tf.Tensor) -> tf.Tensor:
    """Valid UTF-8 without NUL, and otherwise as it is. Spaces alone are no text."""
    text = tf.strings.regex_replace(valid_utf8(text), r"\x00", "")
    return tf.strings.regex_replace(text, r"^[\s\pZ]+$", "")


def has_letters(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(valid_utf8(text), r"(?s).*\pL.*")


def plain_spaces(source: tf.Tensor) -> tf.Tensor:
    """A target may need its no-break spaces. In a source they would only hide the words."""
    return tf.strings.regex_replace(valid_utf8(source), r"\p{Zs}", " ")
