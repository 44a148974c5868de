"""Joins the lines of a sentence that was wrapped, inside the graph.

Lists, verse and addresses also have lines without a stop. So a line break is taken out only where
the next line reads on from it, and the lines together look like a sentence.
"""

import tensorflow as tf

from keras_transformer.text.characters import CLOSERS, COMMAS, INVISIBLE, STOPS
from keras_transformer.text.cleaning import LINE_BREAKS
from keras_transformer.text.tables import anywhere_in, following, preceding, split_at, sums_before

_LONG = 50  # Characters. Few lines of verse, of a list or of an address have as many.

_QUOTED = "^(?:> ?)+"  # As in an e-mail. Lines that are quoted alike may be joined.
_AFTER_A_STOP = rf"[{CLOSERS}{INVISIBLE}\"'“‘]*"
_BEFORE_A_WORD = rf" *[\p{{Ps}}\p{{Pi}}{INVISIBLE}\"'$€£]*"
_HAS_COLUMNS = rf".*(?:\t|\S   +\S|[{LINE_BREAKS}].).*"
# Markdown also ends a line by two spaces, or by making it a heading.
_IS_CLOSED = rf".*(?:[{STOPS}:]{_AFTER_A_STOP} ?|  |[{LINE_BREAKS}])|#+ .*"
_HOLDS_A_STOP = rf".*[{STOPS}]{_AFTER_A_STOP}(?:\s.*)?|.*:\s*"
_STARTS_AN_ITEM = r" *\(?(?:\pL|\d+|[ivx]+)[.)] .*"
_FOUR_WORDS = r" *(?:\S+ +){3}\S.*"
_GREETING = r" *(?:Dear|Hello|Hi|Good|Liebe|Sehr|Chère|Cher).*"
_IN_CAPITALS = r"[^\p{Ll}]*\p{Lu}{2}[^\p{Ll}]*"
# No sentence ends in one of these, so that even a name on the next line belongs to it.
_LEADING_WORDS = (
    "the|an?|of|to|in|on|at|by|for|from|with|and|or|but|that|than|as|if|when|because|is|are|was"
    "|were|my|your|our|their|its|Mrs?|Ms|Dr|about|into|between|under|until|via|near|will|must"
    "|has|have|had|be|been|which|whose|called|named|nearly|approximately"
    "|de[mnrs]|die|das|eine[mnrs]?|und|oder|von|für|im|zu[mr]|les?|la|une?|du|de|et|el|los|las|y"
)


def unwrapped(text: tf.Tensor) -> tf.Tensor:
    """Each row of clean text, with a space for each line break that stands within a sentence."""
    lines, rows, _ = split_at(text, "\n")
    has_next = following(tf.ones_like(rows, tf.bool), rows)
    is_wrapped = _is_wrapped(tf.strings.regex_replace(lines, f"{_QUOTED}|\r$", ""), rows)
    depths = tf.strings.length(tf.strings.regex_replace(lines, "[^> ].*| ", ""))
    is_wrapped &= tf.equal(depths, tf.concat([depths, [0]], 0)[1:])

    # After a hyphen, the next line goes on with the same word.
    wrapped = tf.strings.regex_replace(lines, r"\s*$", " ", replace_global=False)
    wrapped = tf.strings.regex_replace(wrapped, r"(\pL-) $", r"\1")
    lines = tf.where(is_wrapped, wrapped, lines + tf.where(has_next, "\n", ""))
    bare = tf.strings.regex_replace(lines, "^[> ]+", "")
    lines = tf.where(preceding(is_wrapped, rows), bare, lines)
    return tf.strings.unsorted_segment_join(lines, rows, tf.size(text))


def _is_wrapped(lines: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Whether each line is carried on by the next."""

    def are(pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(lines, pattern)

    is_long = tf.strings.length(lines, "UTF8_CHAR") >= _LONG
    is_prose, has_stop = are(r".*\pL.*") & ~are(_HAS_COLUMNS), are(_HOLDS_A_STOP)
    is_phrase, is_word = are(r".*\pL\S* +\S+ +\S.*"), are(r" *\S+ ?")
    is_small, is_capitals = are(rf"{_BEFORE_A_WORD}\p{{Ll}}.*"), are(_IN_CAPITALS)
    # A short line that ends in a comma is a clause only if it is neither a greeting nor verse.
    pauses = ~is_long & are(f".*[{COMMAS}] ?")
    is_verse = anywhere_in(pauses & (sums_before(tf.cast(pauses, tf.int32), rows) > 0), rows)
    is_open = (
        is_prose & ~are(_IS_CLOSED) & (~pauses | ~is_verse & are(_FOUR_WORDS) & ~are(_GREETING))
    )
    may_go_on = is_prose & are(rf"{_BEFORE_A_WORD}[\pL\pN].*") & ~are(_STARTS_AN_ITEM)

    wants_more = is_phrase & are(f".* (?:{_LEADING_WORDS}) ?")
    wants_more |= is_long & (is_small | has_stop | are(".*, ?"))
    wants_more |= is_phrase & is_capitals & following(is_capitals, rows)
    reads_on = following(is_small, rows)
    is_linked = is_open & following(may_go_on, rows) & (reads_on | wants_more)

    # Linked lines make a chain, which is joined whole or not at all.
    is_first = ~preceding(is_linked, rows)
    chains = tf.cumsum(tf.cast(is_first, tf.int32))

    def anywhere(flags: tf.Tensor) -> tf.Tensor:
        return anywhere_in(flags, chains)

    is_middle = is_linked & ~is_first
    opens_a_list = is_first & is_small & ~is_long & preceding(are(r".*:\s*"), rows)
    is_list = anywhere(opens_a_list | is_middle & is_word)
    ends_as_a_sentence = anywhere(has_stop & ~is_first) & ~is_list
    starts_as_one = anywhere(is_first & is_phrase & reads_on & are(r"\PL*\p{Lu}.*"))
    return is_linked & (ends_as_a_sentence | starts_as_one & ~anywhere(is_middle & ~is_long))
