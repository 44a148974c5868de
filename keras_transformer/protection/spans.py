"""Texts in the graph as one flat list of spans, each of a kind."""

from collections.abc import Callable
from typing import NamedTuple, Self

import tensorflow as tf

from keras_transformer.decoding import seldom
from keras_transformer.text.tables import anywhere_in, following, indices_of, preceding, split_at

_CUT = "\x01"  # Spans hold no such control character.
HINT = "\x04"  # RE2 cannot look around, so one pattern may leave this for the next to find.


class Kind:
    TEXT = 0
    TERM = 1  # Its text is what the translation must hold.
    PLACEHOLDER = 2
    FIELD = 3  # A placeholder that keeps its order among the other fields.
    PICTURE = 4  # A placeholder that is no part of the sentence if it stands at an edge.
    OPENING = 5
    CLOSING = 6
    SPACE = 7  # An entity that separates words.
    BLOCK = 8  # Markup, or the syntax of a message, that ends a sentence.
    LOOKALIKE = 9  # Text that looks like one of the marks that hide the others for a while.

    COPIED = (PLACEHOLDER, FIELD, PICTURE)
    PLACED = (OPENING, CLOSING, SPACE)  # The model does not see these.


class Spans(NamedTuple):
    """`owner` is the text, a row or a segment, that each is part of. They are in reading order."""

    text: tf.Tensor
    kind: tf.Tensor
    owner: tf.Tensor

    @classmethod
    def of(cls, texts: tf.Tensor) -> Self:
        return cls(texts, tf.zeros_like(texts, tf.int32), tf.range(tf.size(texts)))

    def are(self, *kinds: int) -> tf.Tensor:
        return tf.gather([kind in kinds for kind in range(Kind.LOOKALIKE + 1)], self.kind)

    def follow(self, flags: tf.Tensor) -> tf.Tensor:
        """Whether each comes right after a span of its owner that has the flag."""
        return preceding(flags, self.owner)

    def precede(self, flags: tf.Tensor) -> tf.Tensor:
        return following(flags, self.owner)

    def beside(self, flags: tf.Tensor) -> tf.Tensor:
        """Whether any span of each one's owner has the flag."""
        return anywhere_in(flags, self.owner)

    def match(self, pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(self.text, pattern)

    def at(self, indices: tf.Tensor) -> "Spans":
        return Spans(*(tf.gather(column, indices) for column in self))

    def split(self, pattern: str, kind_of: Callable[[tf.Tensor], tf.Tensor]) -> "Spans":
        """Makes spans of what `pattern` finds in plain text. `kind_of` is given those finds."""
        is_text = self.are(Kind.TEXT)
        pieces, parents, found = split_on(tf.where(is_text, self.text, ""), pattern)
        old, is_text = self.at(parents), tf.gather(is_text, parents)
        kinds = tf.where(found & (pieces != ""), kind_of(tf.where(found, pieces, "")), old.kind)
        return Spans(tf.where(is_text, pieces, old.text), kinds, old.owner)

    def changed_in(self, owners: tf.Tensor, change: Callable[["Spans"], "Spans"]) -> "Spans":
        """With the spans of the flagged owners changed. Without any, `change` costs nothing."""

        def changed() -> "Spans":
            is_wanted = tf.gather(owners, self.owner)
            parts = change(self.at(indices_of(is_wanted))), self.at(indices_of(~is_wanted))
            spans = Spans(*(tf.concat(columns, 0) for columns in zip(*parts, strict=True)))
            return spans.at(tf.math.top_k(-spans.owner, tf.size(spans.owner)).indices)

        return seldom(tf.reduce_any(owners), changed, lambda: self)

    def merged(self, goes_on: tf.Tensor) -> "Spans":
        """Each span that `goes_on` becomes a part of the one before it, and takes its kind."""
        first = self.at(indices_of(~goes_on))
        groups = tf.cumsum(tf.cast(~goes_on, tf.int32)) - 1
        texts = tf.strings.unsorted_segment_join(self.text, groups, tf.size(first.text))
        return first._replace(text=texts)

    def compact(self) -> "Spans":
        """Without empty text, and with no two spans of text in a row."""
        spans = self.at(indices_of(~self.are(Kind.TEXT) | (self.text != "")))
        is_text = spans.are(Kind.TEXT)
        return spans.merged(is_text & spans.follow(is_text))

    def without_hints(self) -> "Spans":
        return self._replace(text=tf.strings.regex_replace(self.text, HINT, ""))

    def joined(self, texts: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        """For each of `count` owners, the `texts` of its spans in a row."""
        return tf.strings.unsorted_segment_join(texts, self.owner, count)


def split_on(texts: tf.Tensor, pattern: str) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """All pieces, the text that each is from, and whether it is a match or lies between two."""
    return split_at(tf.strings.regex_replace(texts, pattern, rf"{_CUT}\0{_CUT}"), _CUT)


def kinds_by(finds: tf.Tensor, patterns: dict[str, int], otherwise: tf.Tensor) -> tf.Tensor:
    """The kind of the first pattern that matches each find whole."""
    for pattern, kind in reversed(patterns.items()):
        otherwise = tf.where(tf.strings.regex_full_match(finds, pattern), kind, otherwise)
    return otherwise
