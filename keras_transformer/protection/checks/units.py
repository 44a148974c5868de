"""A unit that was swapped for another under the same number, as in "8 feet" and "8 Meter"."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_transformer.protection.checks.numbers import Numbers
from keras_transformer.protection.checks.words import Words
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tables import Table

# A line holds the names of one unit, in any language. A name may stand in two.
_UNITS = """
    foot feet ft fuß fuss pied pie piede piedi pé pés voet picioare фут футов
    inch zoll pouce pulgada pollice pollici polegada ţoli inci дюйм дюймов
    yard yd yarda verge iarzi
    mile mi mph meile mille milla miglio miglia milha mijl миль мили
    mm millimeter millimetre millimètre milímetro millimetri milimetri мм
    cm centimeter centimetre zentimeter centimètre centímetro centimetri см
    m meter metre mètre metro metri metru м метров метра
    km kph kilometer kilometre kilomètre kilómetro quilômetro chilometri kilometri км километров
    acre morgen acri
    ha hectare hektar hectárea ettari
    ounce oz unze once onza uncii
    £ pound lb gbp sterling pfund livre libra libbre pond lire фунтов
    g gram gramm gramme gramo grammi grame
    kg kilo kilogram kilogramm kilogramme kilogramo kilograme chili кг
    gallon gallone galón galloni galoane
    pint pinte
    l liter litre litro litri литров
    °f fahrenheit
    °c celsius centigrade
    $ dollar usd dólar dollari dolari долларов
    € euro eur евро
    ¥ yen jpy yuan
    m million mio millón millone milione milioni milioane milhões miljoen млн миллионов
    bn milliard milliarde mrd miliardi miliarde miljard млрд миллиардов
    tn trillion billion
"""
_ENDINGS = ("", "s", "es", "e", "n", "en")
_PREFIXES = "^(quadrat|kubik|stunden)"
_BETWEEN = "square|sq|cubic|degrees?|grad|degrés?|de|of|us"  # May follow the number.
_NAMES = [line.split() for line in _UNITS.strip().splitlines()]
_SYMBOLS = {name for names in _NAMES for name in names if len(name) < 3} - {"lb"}
_FORMS = [
    {name + ending for name in names for ending in _ENDINGS if not (ending and name in _SYMBOLS)}
    for names in _NAMES
]


def named_by(words: Words, is_english: tf.Tensor) -> tf.Tensor:
    """(words, units): 1 where the word is a name of the unit. `is_english` is of each sentence."""
    forms = sorted(set().union(*_FORMS))
    # The last row is for all other words.
    units = np.array([[form in unit for unit in _FORMS] for form in [*forms, ""]], "int32")
    with tf.init_scope():
        table = Table.of(as_strings([*forms]), tf.range(len(forms)))
    names = tf.strings.regex_replace(words.text, _PREFIXES, "")
    is_milliard = tf.gather(is_english, words.owner) & words.match("billions?")
    return tf.gather(units, table.get(tf.where(is_milliard, "milliard", names), len(forms)))


def swapped(
    source: Numbers, result: Numbers, are_english: Sequence[tf.Tensor], count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Which sentences lost one unit and gained another, and which words of the results are such."""
    in_source, in_result = map(named_by, (source.words, result.words), are_english)
    lost = _unanswered(source, in_source, result, in_result, count)
    gained = _unanswered(result, in_result, source, in_source, count)
    return source.words.any(lost, count) & result.words.any(gained, count), gained


def _unanswered(
    own: Numbers, named: tf.Tensor, other: Numbers, others_named: tf.Tensor, count: tf.Tensor
) -> tf.Tensor:
    """The words that name a number's unit, which the other side does not name at all."""
    words = own.words
    is_number = (own.digits != "") | (own.spelt > 1)  # The word for 1 is often an article.
    is_number |= words.beside(is_number, -1) & words.match(_BETWEEN)
    is_measure = words.beside(is_number, -1) | (words.match(r"\p{Sc}") & words.beside(is_number, 1))
    answers = tf.math.unsorted_segment_sum(others_named, other.words.owner, count)
    is_answered = tf.reduce_any(named * tf.gather(answers, words.owner) > 0, 1)
    return is_measure & tf.reduce_any(named > 0, 1) & ~is_answered
