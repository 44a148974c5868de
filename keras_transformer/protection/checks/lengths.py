"""A translation that is far shorter or far longer than its source."""

import tensorflow as tf

_SHORTEST, _LONGEST = 0.5, 2.0  # Of the source's length.
_SLACK = 12  # In letters, since a word or two may have any length in another language.
# How many letters of an alphabet one character is worth.
_DENSE = {r"\p{Han}": 3, r"\p{Hiragana}\p{Katakana}\p{Hangul}\p{Ethiopic}": 2}


def far_apart(sources: tf.Tensor, results: tf.Tensor) -> tf.Tensor:
    source, result = tf.split(_lengths(tf.concat([sources, results], 0)), 2)
    return (result < _SHORTEST * (source - _SLACK)) | (result > _LONGEST * (source + _SLACK))


def _lengths(sentences: tf.Tensor) -> tf.Tensor:
    for scripts, letters in _DENSE.items():
        sentences = tf.strings.regex_replace(sentences, f"[{scripts}]", "x" * letters)
    return tf.cast(tf.strings.length(sentences, "UTF8_CHAR"), tf.float32)
