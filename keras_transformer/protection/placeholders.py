"""What a translation must copy byte for byte, as patterns for RE2."""

from collections.abc import Sequence

import tensorflow as tf

from keras_transformer.protection.spans import Kind, kinds_by
from keras_transformer.text.characters import COMMAS, EMOJI, IN_A_WORD, STOPS, set_of
from keras_transformer.text.vocabulary import Vocabulary

# The flag that is a space is left out, or "50% of" would hold a field.
_FORMAT = r"[-+#0']*(?:\d+|\*\d*\$?)?(?:\.(?:\d+|\*\d*\$?))?(?:hh?|ll?|[Lzjt])?[A-Za-z@]"
_UNNUMBERED = rf"%{_FORMAT}|\{{(?:[:!][^{{}}\s]*)?\}}"
_PRINTF = rf"%(?:\d+\$|\([\w.-]+\))?{_FORMAT}|\d*%%"
_BRACES = r"\{\{\{?[^{}\n]*\}\}\}?|\{%[^{}\n]*%\}|[$%#]?\{(?:[^{}\s]|\{\w*\})*\}"
_PERCENTAGE = r"\d%[A-Za-z]{2}"  # As in "50%off". It is found only to be left as text.

_NOT_IN_URL = r'\s\pZ<>"()\x{3000}-\x{303f}\x{ff00}-\x{ffef}'
_BRACKETED = rf"\([^{_NOT_IN_URL}]*\)"
_URL = (
    rf"\b(?i:[a-z][a-z0-9+.-]*://|www\.|mailto:)(?:[^{_NOT_IN_URL}]|{_BRACKETED})*"
    rf"(?:[^{_NOT_IN_URL}.,;:!?'’“”»«…\]*]|{_BRACKETED})"
)
_EMAIL = r"\w[\w.%+-]*@[\w-]+(?:\.[\w-]+)+"


def pattern_of_placeholders(own_patterns: Sequence[str]) -> str:
    """The user's own come first, and so win where they start at the same place."""
    own = [f"(?:{pattern})" for pattern in own_patterns]
    return "|".join([*own, _URL, _EMAIL, _PERCENTAGE, f"(?:{_PRINTF}|{_BRACES})+"])


def kind_of_placeholder(finds: tf.Tensor) -> tf.Tensor:
    patterns = {_PERCENTAGE: Kind.TEXT, f".*(?:{_UNNUMBERED}).*": Kind.FIELD}
    is_address = tf.strings.regex_full_match(finds, ".*://.*")  # Its "%20a" is no field.
    return kinds_by(tf.where(is_address, "", finds), patterns, tf.constant(Kind.PLACEHOLDER))


def stand_for_numbers(placeholders: tf.Tensor) -> tf.Tensor:
    """By the format, or by the name."""
    name = r"(?i:n|.*(?:count|cnt|num|total|amount|size|limit|min|max|days|hours|seconds).*)"
    by_format = r"%.*[dfiu]|%.*%%|\d*%%|\{.*:.*[dfn%,]\}"
    return tf.strings.regex_full_match(placeholders, rf"{by_format}|[%$#]?[({{]+ ?{name}[)}}]+s?")


def check_pattern(pattern: str) -> str:
    try:
        with tf.init_scope():
            tf.strings.regex_full_match("", pattern)  # Brackets could mend one that is broken.
            is_empty = tf.strings.regex_full_match("", f"(?:{pattern})")
    except tf.errors.InvalidArgumentError as error:
        reason = error.message.rpartition("error: ")[2].partition(" [Op:")[0]
        raise ValueError(f"RE2 cannot read this pattern ({reason})") from None
    if is_empty:
        raise ValueError("a pattern must not match the empty text")
    return pattern


# A translation has its own spaces, quotes, dashes and stops, and ligatures are only type.
_NEVER_COPIED = (
    rf"\pZ\pC\p{{Pi}}\p{{Pf}}\p{{Pd}}„‚{STOPS}{COMMAS}\x{{fb00}}-\x{{fb06}}\x{{ff00}}-\x{{ffff}}"
)
_JOINERS = r"\pM\x{200d}\x{e0020}-\x{e007f}\x{1f3fb}-\x{1f3ff}"


def pattern_of_the_unknown(source: Vocabulary, target: Vocabulary) -> str:
    """Emoji, signs that either side has no piece for, and words with a letter that is not read."""
    read = set_of(source.characters) + _NEVER_COPIED
    on_both_sides = set_of(source.characters & target.characters) + _NEVER_COPIED
    sign = rf"(?:[{EMOJI}]|[^\pL\pN\pM{on_both_sides}])[{_JOINERS}]*"
    word = rf"{IN_A_WORD}*(?:[^\pP\pS{read}]{IN_A_WORD}*)+"
    return f"(?:{sign})+|{word}(?:,? {word})*"


def kind_of_the_unknown(finds: tf.Tensor) -> tf.Tensor:
    is_word = tf.strings.regex_full_match(finds, r"[\pL\pN].*")
    return tf.where(is_word, Kind.PLACEHOLDER, Kind.PICTURE)
