"""A number that was lost, added or changed, however each language writes it."""

import unicodedata
from typing import NamedTuple, Self

import tensorflow as tf

from keras_transformer.protection.checks.number_words import MANY, NumberWords
from keras_transformer.protection.checks.words import Words, are_among
from keras_transformer.text.characters import set_of
from keras_transformer.text.tables import keyed

_DIGITS = [c for c in map(chr, range(0x10000)) if c.isdecimal()]
_CLOCK = r"(?is).*(\d ?[ap]\.?m\b|\d[:h]\d\d|\d ?(h|uhr|heures?)\b|o['’]clock).*"
_OTHER_POWERS = "(?s).*([万萬億亿만억]|लाख|करोड़|lakh|crore).*"  # These regroup a number's digits.
_PER_CENT = r"\b(p\.|pour)\pZ?100\b"  # As French has it in Canada.
_ROMAN = r"([IVX]{2,}|[VX])(e|ème|lea)?"
_HIGHEST_ROMAN = 30


def in_plain_digits(sentences: tf.Tensor) -> tf.Tensor:
    """With the digits of other scripts as 0 to 9, and without the zeros of "2.0" and "9:00"."""
    for digit in range(10):
        others = set_of(c for c in _DIGITS if unicodedata.decimal(c) == digit and not c.isascii())
        sentences = tf.strings.regex_replace(sentences, f"[{others}]", str(digit))
    sentences = tf.strings.regex_replace(sentences, _PER_CENT, "%")
    return tf.strings.regex_replace(sentences, r"(\d)[.,:h]00?(\D|$)", r"\1\2")


class Numbers(NamedTuple):
    """For each word of one side.

    Attributes:
        digits: Those of a number, without separators and leading zeros. Other words have none.
        spelt: What `NumberWords.values` makes of it.
    """

    words: Words
    digits: tf.Tensor
    spelt: tf.Tensor

    @classmethod
    def among(cls, words: Words, spelling: NumberWords) -> Self:
        digits = tf.strings.regex_replace(words.text, r"\D", "")
        return cls(
            words, tf.strings.regex_replace(digits, r"^0+(\d)", r"\1"), spelling.values(words)
        )


def differ(
    pairs: tf.Tensor, source: Numbers, result: Numbers, spellings: tuple[NumberWords, NumberWords]
) -> tf.Tensor:
    """For each of the `pairs`, a source and its result in one text, whether their numbers do."""
    has_clock = tf.strings.regex_full_match(pairs, _CLOCK)
    lost, surely_lost = _missing(source, result, spellings[1], has_clock)
    added, surely_added = _missing(result, source, spellings[0], has_clock)
    is_wrong = surely_lost | surely_added | (lost & added)
    return is_wrong & ~tf.strings.regex_full_match(pairs, _OTHER_POWERS)


def _missing(
    own: Numbers, other: Numbers, spelling: NumberWords, has_clock: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Which sentences have a number that the other side lacks, and for which that is sure.

    It is not sure of one that might be spelt, in a language whose words for it are not known.
    """
    places = tf.where(own.digits != "")[:, 0]
    digits, owners = tf.gather(own.digits, places), tf.gather(own.words.owner, places)
    values = tf.strings.to_number(tf.strings.substr(digits, 0, 9), tf.int32)
    can_be_spelt = (values <= MANY) | tf.strings.regex_full_match(digits, r"\d\d?0+")

    is_roman = tf.strings.regex_full_match(other.words.written, _ROMAN)
    offered = tf.concat([other.digits, _as_word(other.spelt), tf.where(is_roman, "roman", "")], 0)
    forms = [
        digits,
        *map(tf.strings.as_string, _other_readings(values, tf.gather(has_clock, owners))),
        tf.where(can_be_spelt, _as_word(spelling.leading_values(values, owners)), digits),
        tf.where(values <= _HIGHEST_ROMAN, "roman", digits),
    ]
    found = are_among(
        keyed(tf.tile(owners, [len(forms)]), tf.concat(forms, 0)),
        keyed(tf.tile(other.words.owner, [3]), offered),
    )
    is_missing = ~tf.reduce_any(tf.reshape(found, (len(forms), -1)), 0)
    is_sure = is_missing & (tf.gather(spelling.are_known, owners) | ~can_be_spelt)
    flags = tf.cast(tf.stack([is_missing, is_sure], 1), tf.int32)
    counts = tf.math.unsorted_segment_sum(flags, owners, tf.size(has_clock))
    return counts[:, 0] > 0, counts[:, 1] > 0


def _other_readings(values: tf.Tensor, is_time: tf.Tensor) -> list[tf.Tensor]:
    """3 p.m. is 15 Uhr, and the 1990s are the 90s."""
    is_year, is_short_year = (values >= 1900) & (values < 2100), (values >= 10) & (values < 100)
    return [
        tf.where(is_time & (values <= 24), (values + 12) % 24, values),
        tf.where(is_year, values % 100, tf.where(is_short_year, values + 1900, values)),
        tf.where(is_short_year, values + 2000, values),
    ]


def _as_word(values: tf.Tensor) -> tf.Tensor:
    return "word " + tf.strings.as_string(values)
