"""Splits paragraphs into sentences and joins their translations, inside the graph.

RE2 cannot look behind, so every possible end gets a mark, and the exceptions then lose theirs.
"""

import re
import unicodedata
from collections.abc import Sequence

import tensorflow as tf

from keras_transformer.text.cleaning import LINE_BREAKS

_MARK = "\x01"  # Clean text holds no control characters.
_SPACE = r"[\t\p{Zs}]"
_CLOSERS = r"""["'”’“‘»«)\]」』）]*"""
_OPENERS = r"""(?:["'“‘„‚«»(\[「『¿¡—–-]\p{Zs}?)*"""
_WORD_START = r"(?:^|[^\pL\pN'’]|(?:^|\PL)')"  # Not after the apostrophe of "don't".
_CJK_END = "[。！？｡]+[”’」』）]*"

_SENTENCE_ENDS = (
    rf"([.!?…؟۔।։።]+(?:\p{{Zs}}»)?{_CLOSERS})({_SPACE}+{_OPENERS}[\p{{Lu}}\p{{Lt}}\p{{Lo}}\pN])",
    # Before a small letter, only a bare stop after a whole word counts.
    rf"(\pL{{3}}[.!?])({_SPACE}+\p{{Ll}})",
    rf"({_CJK_END})()",
    rf"([{LINE_BREAKS}]+)()",
)

# A number and a stop make an ordinal after these German words, or in a date.
_BEFORE_ORDINAL = (
    "am|im|vom|zum|zur|beim|ab|bis|de[mnrs]|die|das|(?:[dkms]?ein|ihr|unser|jed)(?:e[mnrs]?)?"
)
_AFTER_ORDINAL = (
    r"(?:Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember)\b"
    r"|(?:Jan|Feb|Apr|Aug|Sept?|Okt|Nov|Dez)\.|Jahrhundert"
)
_SHORT_NUMBER = r"(?:^|\D)\d{1,2}\."
_NOT_ENDS = (
    rf"({_WORD_START}[\p{{Lu}}\p{{Ll}}]\.){_MARK}()",  # J. Smith, z. B.
    rf"({_WORD_START}(?i:{_BEFORE_ORDINAL}){_SPACE}\d{{1,3}}\.){_MARK}()",  # der 3. Platz
    rf"({_SHORT_NUMBER}){_MARK}({_SPACE}+(?:{_AFTER_ORDINAL}|\d{{1,2}}\.))",  # 3. Mai, 3. 5.
    rf"({_SHORT_NUMBER}){_MARK}({_SPACE}+\d{{4}}\b)",  # 5. 2020
    rf"({_WORD_START}[IVX]+\.){_MARK}({_SPACE}+\p{{Ll}})",  # Ludwig XIV. war
    rf"((?:^|[{LINE_BREAKS}{_MARK}]){_SPACE}*\d{{1,3}}\.){_MARK}()",  # A list's numbers.
    rf"({_WORD_START}(?i:no|art|fig)\.){_MARK}({_SPACE}+\d)",  # No. 5
)
_ENGLISH_AM = rf"(\bI am \d+\.)({_SPACE})"  # Unlike "am 3. Tag", it ends a sentence.


def split_sentences(text: tf.Tensor, abbreviations: Sequence[str]) -> tf.RaggedTensor:
    """Each row of clean text as pieces that end after a sentence or after line breaks."""
    for pattern in _SENTENCE_ENDS:
        text = tf.strings.regex_replace(text, pattern, rf"\1{_MARK}\2")
    not_ends = list(_NOT_ENDS)
    if abbreviations:
        words = [unicodedata.normalize("NFC", word).removesuffix(".") for word in abbreviations]
        words += [word[:1].upper() + word[1:] for word in words]
        choices = "|".join(re.escape(word) for word in sorted(set(words)))
        not_ends.append(rf"({_WORD_START}(?:{choices})\.){_MARK}()")
    for pattern in not_ends:
        text = tf.strings.regex_replace(text, pattern, r"\1\2")
    text = tf.strings.regex_replace(text, _ENGLISH_AM, rf"\1{_MARK}\2")
    return tf.strings.split(text, _MARK)


def line_breaks(pieces: tf.Tensor) -> tf.Tensor:
    """Of each piece, its line breaks alone."""
    return tf.strings.regex_replace(pieces, f"[^{LINE_BREAKS}]+", "")


def join_sentences(sentences: tf.RaggedTensor) -> tf.Tensor:
    """Each row joined by single spaces, but none beside a line break or after a CJK stop."""
    text = tf.strings.reduce_join(sentences, axis=1, separator=_MARK)
    text = tf.strings.regex_replace(text, rf"(^|[{LINE_BREAKS}]|{_CJK_END}){_MARK}+", r"\1")
    text = tf.strings.regex_replace(text, rf"{_MARK}+($|[{LINE_BREAKS}])", r"\1")
    return tf.strings.regex_replace(text, f"{_MARK}+", " ")
