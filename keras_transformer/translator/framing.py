"""The same sentence, shown to the model in another way: after a dash, or in quotation marks.

A model invents where a source looks like the misaligned pairs that it was trained on, and so small
a change is enough to end that (Raunak, Menezes and Junczys-Dowmunt, 2021).
"""

import tensorflow as tf

from keras_transformer.text.vocabulary import Vocabulary

FRAMES = 2
_DASH = r"\p{Pd}"
_DOUBLE_QUOTES = '"“”„«»'
_HAS_QUOTES = rf"(?s).*([{_DOUBLE_QUOTES}‘‚‹「『]|(^|\PL)').*"


def framed(sentences: tf.Tensor, vocabulary: Vocabulary) -> tf.Tensor:
    """All the sentences in the first frame, then all in the second.

    One that has such marks of its own stays as it is, since they could not be told from ours.
    """
    opening, closing = "“”" if {"“", "”"} <= vocabulary.characters else '""'
    with_dash = tf.where(_has_dash(sentences), sentences, "- " + sentences)
    in_quotes = tf.where(_has_quotes(sentences), sentences, opening + sentences + closing)
    return tf.concat([with_dash, in_quotes], 0)


def unframed(translations: tf.Tensor, sentences: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The translations of those sentences without any frame, and how many marks each has lost."""
    bare = tf.strings.regex_replace(translations, rf"^{_DASH}\pZ*", "")
    bare = tf.where(_has_dash(sentences), translations, bare)
    marks = tf.cast(bare != translations, tf.int32)
    any_quote = rf"«\pZ?|\pZ?»|[{_DOUBLE_QUOTES}]"
    unquoted = tf.where(_has_quotes(sentences), bare, tf.strings.regex_replace(bare, any_quote, ""))
    return tf.strings.strip(unquoted), marks + 2 * tf.cast(unquoted != bare, tf.int32)


def _has_dash(sentences: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(sentences, rf"(?s){_DASH}.*")


def _has_quotes(sentences: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(sentences, _HAS_QUOTES)
