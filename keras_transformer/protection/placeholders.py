"""What a translation must copy byte for byte, as patterns for RE2."""

from collections.abc import Sequence

import tensorflow as tf

from keras_transformer.protection import codes
from keras_transformer.protection.spans import Kind, Spans, kinds_by
from keras_transformer.text.characters import COMMAS, EMOJI, IN_A_WORD, STOPS, set_of
from keras_transformer.text.vocabulary import Vocabulary

# The flag that is a space is left out, or "50% of" would hold a field.
_FORMAT = r"[-+#0']*(?:\d+|\*\d*\$?)?(?:\.(?:\d+|\*\d*\$?))?(?:hh?|ll?|[Lzjt])?[A-Za-z@]"
_UNNUMBERED = rf"%{_FORMAT}|%<PRI|\{{(?:[:!][^{{}}]*)?\}}"
_FIELDS = f"(?s).*(?:{_UNNUMBERED}).*"
_BETWEEN_PERCENTS = r"%[A-Za-z_]\w+%"
_PRINTF = (
    rf"{_BETWEEN_PERCENTS}+\B|%#@\w+@|%L\d\b|%(?:\d+\$|\([\w. -]+\)|<\w+>)?{_FORMAT}"
    r"|%<\w+>|%\d\d?\b|\d*%%"
)
# A name of up to three words, or a name and its format. More words than that are prose.
_IN_BRACES = r"(?:[^{}\s]|\{\w*\})"
_ARGUMENT = rf" *{_IN_BRACES}*(?: +{_IN_BRACES}+){{0,2}} *| *[\w.$]* *[,:|(](?:{_IN_BRACES}| )*"
_BRACES = rf"\{{\{{\{{?[^{{}}\n]*\}}\}}\}}?|\{{%[^{{}}\n]*%\}}|[$%#]?\{{(?:{_ARGUMENT})\}}"
_CALL = r"\((?:[^()\n]|\([^()\n]*\))*\)"
_VARIABLE = (
    rf"\$t{_CALL}|\B\$\([A-Za-z_][^()\n]*\)|\B\$[A-Za-z_]\w*(?:\$\B|(?:(?:\.|->)[a-z_]\w*)*)"
    r"|\b\w+(?:::\w+)+|\B::?[A-Za-z_]\w+(?::\B)?"
)

_NOT_IN_URL = r'\x00-\x20\pZ<>"`()\x{3000}-\x{303f}\x{ff00}-\x{ffef}'
_BRACKETED = rf"\([^{_NOT_IN_URL}]*\)"
_REST_OF_URL = (
    rf"(?:[^{_NOT_IN_URL}]|{_BRACKETED})*(?:[^{_NOT_IN_URL}.,;:!?'’“”»«…\]*]|{_BRACKETED})"
)
_URL = rf"\b(?i:[a-z][a-z0-9+.-]*://|www\.|mailto:){_REST_OF_URL}"
_EMAIL = r"\w[\w.%+-]*@[\w-]+(?:\.[\w-]+)+"

# "and/or" and "km/h" are words. A path has a root, a backslash, an extension or a last slash.
_ACCENTED = r"\x{c0}-\x{1fff}"  # \pL, at each place where it is needed, would be too much for RE2.
_STEP = rf"(?:[\w{_ACCENTED}.*+@~-]*[\w{_ACCENTED}*]|\.\.|\$?\{{\w*\}}|%[sd])"
_STEPS = rf"{_STEP}(?:/{_STEP})*/?(?:[?#][\w=&%.-]*\w)?"
_WINDOWS_ROOT = rf"\b[A-Za-z]:|\B\\\\{_STEP}|{_BETWEEN_PERCENTS}|\B\.\.?|\b\w\w+"
_PATH = "|".join(
    [
        rf"(?:\B~|\B\.\.?|\B\$[A-Za-z_]\w*|\b[A-Za-z]:)/{_STEPS}|\B/(?:[A-Za-z_.]{_STEPS}|[a-z]/{_STEPS})",
        rf"(?:{_WINDOWS_ROOT})\\(?:{_STEP}(?: [A-Z(][\w()]*){{0,3}}\\)*{_STEP}\\?|\b[A-Z]:\\",
        r"(?:\B\.)?\b[\w-]+(?:\.[\w-]+)*(?:/[\w.-]+)*/(?:[\w.-]*\w\w\.[a-z][a-z0-9]{0,4}\b|[\w-]+/\B)",
        rf"\b[\w-]+(?:\.[\w-]+)*\.[a-z]{{2,4}}/{_STEPS}",
    ]
)
_FLAG = rf"\B--[a-z][\w-]*\b(?:={_REST_OF_URL})?|\B-[a-zB-HJ-Z]\b"
_CODE = r"(?s:```.*?```)|\B``[^`\n](?:`?[^`\n])*``\B|\B`[^`\s](?:[^`\n]*[^`\s])?`\B"

# These are found only to be left as text: "50%off", "$US5", "să-l", "p.-d.g.", "</b>".
_PROSE = rf"\d%[A-Za-z]{{2}}|\$[A-Z]{{1,3}}\d|\$US\b|[{_ACCENTED}][-:/$]|[<)/-]/|\.-"


def split_placeholders(spans: Spans, own_patterns: Sequence[str]) -> Spans:
    """The user's own patterns come first, and so win where they start at the same place."""
    own = [f"(?:{pattern})" for pattern in own_patterns]
    fields = f"(?:{_PRINTF}|{_BRACES})+"
    ours = [_CODE, _URL, _EMAIL, codes.PATTERN, _PROSE, _PATH, _FLAG, fields, _VARIABLE]

    def kind_of(finds: tf.Tensor) -> tf.Tensor:
        # Neither the "%20a" of an address nor the "%n" of "%name%" is a field.
        kinds = {f".*://.*|{_BETWEEN_PERCENTS}": Kind.PLACEHOLDER, _FIELDS: Kind.FIELD}
        usual = kinds_by(finds, kinds, tf.constant(Kind.PLACEHOLDER))
        special = kinds_by(finds, {_PROSE: Kind.TEXT, **codes.KINDS}, usual)
        if not own:
            return special
        return tf.where(tf.strings.regex_full_match(finds, "|".join(own)), usual, special)

    spans = codes.with_links_hinted(spans).split("|".join([*own, *ours]), kind_of)
    return codes.in_their_context(spans.without_hints())


def stand_for_numbers(placeholders: tf.Tensor) -> tf.Tensor:
    """By the format, or by the name. Tags around one do not count."""
    name = r"(?i:n|.*(?:count|cnt|num|total|amount|size|limit|min|max|days|hours|seconds).*)"
    by_format = r"%.*[dfiu]|%.*%%|\d*%%|\{.*:.*[dfn%,]\}|#|\{[^,]*, *number *(?:, *integer *)?\}"
    by_name = rf"[%$#]?[({{]+ ?{name} ?[)}}]+s?|[%$:]{name}"
    bare = tf.strings.regex_replace(placeholders, "^(?:<[^<>]*>)+|(?:</[^<>]*>)+$", "")
    is_number = tf.strings.regex_full_match(bare, f"{by_format}|{by_name}")
    only_alike = "(?is)<(?:code|pre).*|.*(?:account|country|admin|termin).*"
    return is_number & ~tf.strings.regex_full_match(placeholders, only_alike)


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
