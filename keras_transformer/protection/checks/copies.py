"""A source that came back untranslated, whole or in part.

Names are rightly the same in both languages, so only words without a capital count.
"""

import tensorflow as tf

from keras_transformer.protection.checks.words import Words, are_among

_PLAIN = r"[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{Lm}\pM'’]+"
_NAME = r"\p{Lu}.*"
_PARTICLE = "of|the|and|in|am|im|van|von|der|den|de|del|da|do|di|du|des|la|le|el|al|bin|et|und"
_RUN = 4  # So many words in a row are no accident, if all but one are plain.


def copies(
    source: Words, result: Words, terms: Words, count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Which sentences were copied, and which plain words of their sources are in the results.

    The `terms` were demanded, and stand in the source in their translated form.
    """
    is_free = source.match(r"\pL.*") & ~are_among(source.keys(), terms.keys())
    is_plain = is_free & tf.strings.regex_full_match(source.written, _PLAIN)
    is_plain &= ~_inside_a_name(source)
    is_plain &= source.text != source.beside(source.text, -1)  # "Ha ha ha" is one word.
    is_kept = is_plain & are_among(source.keys(), result.keys())
    plain, kept = source.sum(is_plain, count), source.sum(is_kept, count)

    # Two languages share many words, but seldom in the same order.
    in_pair = are_among(source.runs(2), result.runs(2)) & is_free & source.beside(is_free, 1)
    in_pair |= source.beside(in_pair, -1)
    mostly = 3 * source.sum(is_plain & in_pair, count) > 2 * plain
    wholly = tf.equal(kept, plain) & (plain >= 3)
    # A short run in a long sentence is more often a quotation or a title.
    partly = source.any(_starts_copied_run(source, result, is_plain), count) & (3 * kept > plain)
    return mostly | wholly | partly, is_kept


def _starts_copied_run(source: Words, result: Words, is_plain: tf.Tensor) -> tf.Tensor:
    plain = tf.cast(is_plain, tf.int32)
    plain_in_run = tf.add_n([plain, *(source.beside(plain, n) for n in range(1, _RUN))])
    is_whole = source.beside(source.text, _RUN - 1) != ""
    return is_whole & (plain_in_run >= _RUN - 1) & are_among(source.runs(_RUN), result.runs(_RUN))


def _inside_a_name(words: Words) -> tf.Tensor:
    """As "van" is in "Ludwig van Beethoven", and both of "of the" in "Lord of the Rings"."""
    is_name, is_particle = tf.strings.regex_full_match(words.written, _NAME), words.match(_PARTICLE)

    def leads_to_a_name(direction: int) -> tf.Tensor:
        is_next_to_one = is_particle & words.beside(is_name, direction)
        return words.beside(is_name | is_next_to_one, direction)

    return is_particle & leads_to_a_name(-1) & leads_to_a_name(1)
