"""Sentences as the checks read them: one flat list of words, numbers and signs of units."""

from typing import NamedTuple, Self

import tensorflow as tf

from keras_transformer.protection.spans import split_on
from keras_transformer.text.characters import UNSPACED
from keras_transformer.text.tables import Table, any_in, keyed

_NUMBER = r"\d{1,3}(?:[.,'’\pZ]\d{3}\b)+|\d+"  # Thousands are set apart in many ways.
_LETTER = rf"[^\pP\pS\pZ\pC\pN{UNSPACED}]"
# Where a script has no spaces, a few characters count as a word.
_WORD = rf"{_NUMBER}|°[CF]|\p{{Sc}}|{_LETTER}+(?:['’]{_LETTER}+)*|[{UNSPACED}]{{1,3}}"


class Words(NamedTuple):
    """Attributes:
    written: Each as it stands.
    text: Each in small letters.
    owner: The sentence of each. They are in reading order.
    """

    written: tf.Tensor
    text: tf.Tensor
    owner: tf.Tensor

    @classmethod
    def of(cls, sentences: tf.Tensor) -> Self:
        apart = tf.strings.regex_replace(sentences, r"(\d)(\pL)", r"\1 \2")
        pieces, owners, is_word = split_on(apart, _WORD)
        places = tf.where(is_word)[:, 0]
        written = tf.gather(pieces, places)
        text = tf.strings.lower(tf.strings.regex_replace(written, "’", "'"), "utf-8")
        return cls(written, text, tf.gather(owners, places))

    def match(self, pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(self.text, pattern)

    def keys(self, values: tf.Tensor | None = None) -> tf.Tensor:
        """Each word, or its value, as a key that no other sentence has."""
        return keyed(self.owner, self.text if values is None else values)

    def beside(self, values: tf.Tensor, distance: int) -> tf.Tensor:
        """The value of the word that far on, or back. It is blank past the sentence's edge."""
        places = tf.range(tf.size(values)) + distance
        inside = tf.minimum(tf.maximum(places, 0), tf.size(values) - 1)
        is_own = tf.equal(places, inside) & tf.equal(tf.gather(self.owner, inside), self.owner)
        return tf.where(is_own, tf.gather(values, inside), tf.zeros((), values.dtype))

    def runs(self, length: int) -> tf.Tensor:
        """The key of the `length` words that start at each. Near the end they are fewer."""
        following = [self.beside(self.text, distance) for distance in range(1, length)]
        return self.keys(tf.strings.join([self.text, *following], " "))

    def any(self, flags: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        return any_in(flags, self.owner, count)

    def sum(self, values: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(tf.cast(values, tf.int32), self.owner, count)


def are_among(keys: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
    return Table.of(others, tf.ones_like(others, tf.bool)).get(keys, False)
