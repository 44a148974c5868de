"""Reads the languages and the format that each row of the `translate` signature asks for."""

import contextlib

import langcodes
import tensorflow as tf

from keras_transformer.common.languages import Languages, language_code
from keras_transformer.protection import Segments
from keras_transformer.text.characters import set_of
from keras_transformer.text.cleaning import one_line

_LONGEST = 100  # In bytes. What is longer names nothing, and need not be read.
_REGION = r"(?:[-_ ][a-z0-9]{2,8})*| ?\(.*\)"


def is_served(source: tf.Tensor, target: tf.Tensor, languages: Languages) -> tf.Tensor:
    """Blank means the model's own. One that names only its target takes any source language."""
    is_right = _names(target, languages[1])
    takes_any = languages[0] is None and languages[1] is not None
    return is_right if takes_any else is_right & _names(source, languages[0])


def formats(asked: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Which rows are plain text, and which are markup. The others ask for neither."""
    asked = _tidied(asked)
    return (asked == "") | (asked == "text"), asked == "html"


def one_after_the_other(first: Segments, second: Segments, count: tf.Tensor) -> Segments:
    """The segments of two sets of `count` rows, as those of one set of twice as many."""
    second = second._replace(
        spans=second.spans._replace(owner=second.spans.owner + tf.size(first.rows)),
        rows=second.rows + count,
        blocks=second.blocks._replace(rows=second.blocks.rows + count),
    )
    return tf.nest.map_structure(lambda *columns: tf.concat(columns, 0), first, second)


def _names(asked: tf.Tensor, language: str | None) -> tf.Tensor:
    spelt = ("".join(f"[{set_of(c)}]" for c in name) for name in sorted(_spellings(language)))
    pattern = f"(?:(?:{'|'.join(spelt)})(?:{_REGION}))?" if language else ""
    return tf.strings.regex_full_match(_tidied(asked), pattern)


def _spellings(language: str | None) -> set[str]:
    """Its codes of two and three letters, its name in English, and its own."""
    names = {language or ""}
    if code := language_code(language or ""):
        known = langcodes.get(code)
        names |= {code, known.display_name(), known.autonym()}
        with contextlib.suppress(LookupError):
            names |= {known.to_alpha3(), known.to_alpha3("B")}
    return {name.lower() for name in names}


def _tidied(asked: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(one_line(tf.strings.substr(asked, 0, _LONGEST)), "utf-8")
