"""Reads the languages and the format that each row asks for."""

import tensorflow as tf

from keras_transformer.common import language_names
from keras_transformer.common.language_names import LACKING, LanguageNames
from keras_transformer.text.cleaning import as_strings, one_line
from keras_transformer.text.tables import Table
from keras_transformer.translator.cues import OWN, Cues


def directions(cues: Cues, source: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each row's direction, and whether the model lacks it. `Repertoire.closest` agrees."""
    repertoire, names = cues.repertoire, _tidied(tf.stack([source, target]))
    for rule in language_names.TIDYING:
        names = tf.strings.regex_replace(names, *rule)
    forms = tf.stack([tf.strings.regex_replace(names, *f) for f in language_names.VAGUER_FORMS], 2)
    sources, targets = _places(forms[0], repertoire.sources), _places(forms[1], repertoire.targets)
    if repertoire.takes_any_source:
        sources = tf.where(sources < 0, len(cues.source_codes) - 1, sources)
    are_known = (sources >= 0) & (targets >= 0)
    found = tf.where(are_known, cues.direction(sources, targets), OWN)
    return found, ~(are_known & cues.are_served(found))


def formats(asked: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Which rows are markup, and which ask for neither that nor plain text."""
    asked = _tidied(asked)
    return asked == "html", ~tf.strings.regex_full_match(asked, "|text|html")


def _places(forms: tf.Tensor, names: LanguageNames) -> tf.Tensor:
    """By the first of each row's forms that is known."""
    places = {name: LACKING if n == LACKING else n + 1 for name, n in names.table.items()}
    places[""], unknown = OWN, LACKING - 1
    with tf.init_scope():
        table = Table.of(as_strings([*places]), tf.constant([*places.values()]))
    found = tf.reshape(table.get(tf.reshape(forms, [-1]), unknown), tf.shape(forms))
    first = tf.math.top_k(tf.cast(found != unknown, tf.int32)).indices[:, 0]
    return tf.gather(found, first, batch_dims=1)


def _tidied(asked: tf.Tensor) -> tf.Tensor:
    shortened = tf.strings.substr(asked, 0, language_names.LONGEST_NAME)
    return tf.strings.lower(one_line(shortened), "utf-8")
