"""What belongs together: placeholders that touch, and a tag with just what it enclosed."""

import tensorflow as tf

from keras_transformer.protection.spans import HINT, Kind, Spans
from keras_transformer.protection.stand_ins import A_REFERENCE
from keras_transformer.text.tables import anywhere_in

_MOST_NESTED = 3  # Tags further out are placed by attention, as those around words are.
_PUNCTUATION = ".,;:!?"


def bound(spans: Spans) -> Spans:
    """Placeholders that touch become one, and take in the tags that enclose nothing else."""
    spans = spans.compact()
    is_bound = spans.are(*Kind.COPIED)
    opens, closes = spans.are(Kind.OPENING), spans.are(Kind.CLOSING)

    def take_in_tags(turn: tf.Tensor, is_bound: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        runs = _runs(spans, is_bound)
        left = anywhere_in(is_bound & spans.follow(opens & ~is_bound), runs)
        right = anywhere_in(is_bound & spans.precede(closes & ~is_bound), runs)
        is_enclosed = is_bound & left & right
        is_taken = opens & spans.precede(is_enclosed) | closes & spans.follow(is_enclosed)
        return turn + 1, is_bound | is_taken

    any_size = (tf.TensorShape([]), tf.TensorShape([None]))
    _, is_bound = tf.while_loop(
        lambda turn, _: turn < _MOST_NESTED, take_in_tags, (0, is_bound), any_size
    )
    runs = _runs(spans, is_bound)
    kind = tf.where(is_bound, Kind.PICTURE, spans.kind)
    for stronger in (Kind.PLACEHOLDER, Kind.FIELD):
        kind = tf.where(anywhere_in(spans.are(stronger), runs), stronger, kind)
    return spans._replace(kind=kind).merged(is_bound & spans.follow(is_bound))


def as_fields(spans: Spans, *kinds: int) -> Spans:
    """Where a tag or a block cannot be placed, the model writes it, in its order."""
    return spans._replace(kind=tf.where(spans.are(*kinds), Kind.FIELD, spans.kind))


def with_bare_ends_hinted(spans: Spans, references: tf.Tensor) -> tf.Tensor:
    """The references, with a hint before each closing tag that follows no punctuation."""
    is_bare = spans.are(Kind.CLOSING) & ~spans.follow(spans.match(rf"(?s).*[{_PUNCTUATION}…]\s*"))
    return tf.where(is_bare, HINT + references, references)


def clear_of_punctuation(texts: tf.Tensor) -> tf.Tensor:
    """Moves those closing tags before the punctuation that they were placed after."""
    taken_in = rf"([\pL\pN\pS\p{{Pe}}\p{{Pi}}\p{{Pf}}\"'%])( ?[{_PUNCTUATION}]+)"
    texts = tf.strings.regex_replace(texts, rf"{taken_in}((?:{HINT}{A_REFERENCE})+)", r"\1\3\2")
    return tf.strings.regex_replace(texts, HINT, "")


def _runs(spans: Spans, flags: tf.Tensor) -> tf.Tensor:
    """A number for each span, which flagged ones in a row share."""
    return tf.cumsum(tf.cast(~(flags & spans.follow(flags)), tf.int32)) - 1
