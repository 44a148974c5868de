"""How languages spell numbers: the beginnings of the words, which also cover ordinals.

A compound counts as its tens, and all from a hundred upwards are `MANY`.
"""

from collections.abc import Sequence

import tensorflow as tf

from keras_transformer.protection.checks.words import Words
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tables import Table

MANY = 100
_VALUES = [*range(21), *range(30, MANY + 1, 10)]

# One entry for each of `_VALUES`. A slash sets its forms apart.
_STEMS = {
    "en": """
        zero/nil one/first/once/single two/second/twice/both/double three/third/triple
        four/quarter five/fifth six seven eight nine/ninth ten/decade eleven
        twelve/twelfth/dozen/noon/midnight thirteen fourteen/fortnight fifteen sixteen seventeen
        eighteen nineteen twent thirt fort fift sixt sevent eighty/eighti ninet
        hundred/thousand/million/billion/centur
    """,
    "de": """
        null ein/erst zwei/beide/doppel drei/dritt vier fünf sechs sieb acht neun zehn/jahrzehnt elf
        zwölf/dutzend/mittag/mitternacht dreizehn vierzehn fünfzehn sechzehn siebzehn achtzehn
        neunzehn zwanzig dreißig/dreissig vierzig fünfzig sechzig siebzig achtzig neunzig
        hundert/tausend/million/milliard
    """,
    "fr": """
        zéro un/premi deux/second/double trois/tiers/triple quatr/quart cinq six sept huit neuf/neuv
        dix/dizaine/décennie onz douz/midi/minuit treiz quatorz quinz seiz dix dix dix vingt trent
        quarant cinquant soixant soixant vingt vingt cent/mille/milli/siècle
    """,
    "es": """
        cero un/primer dos/segund/ambos/doble tres/tercer cuatro/cuart cinco/quint seis/sext
        siete/séptim ocho/octav nueve/noven diez/décim/década once doce/mediodía/medianoche trece
        catorce quince dieciséis diecisiete dieciocho diecinueve veint treint cuarent cincuent
        sesent setent ochent novent cien/quinient/mil/siglo
    """,
    "ro": """
        zero un/prim doi/două/ambe trei patr cinci şase/șase şapte/șapte opt nouă zece/deceni
        unsprezece doisprezece/douăsprezece treisprezece paisprezece cincisprezece
        şaisprezece/șaisprezece şaptesprezece/șaptesprezece optsprezece nouăsprezece douăzeci
        treizeci patruzeci cincizeci şaizeci/șaizeci şaptezeci/șaptezeci optzeci nouăzeci
        sut/mie/mii/milio/miliard/secol
    """,
}
# A date may name its month or number it. May's names begin too many other words.
_MONTHS = """
    janu/janv/enero/ianu febr/févr march/märz/mars/marzo/martie april/avril/abril -
    june/juni/juin/iunie july/juli/juillet/iulie august/août/agosto septem/septiem
    octob/octu/oktob/octom novem/noviem/noiem decem/dezem/décem/diciem
"""
_IN_A_COMPOUND = r"\pL*(hundert|tausend|cien)(?:t[oa]s|e)?"


class NumberWords:
    """Those of each sentence's language. For any but the few above, they are English's.

    Args:
        codes: Bare codes of languages.
        places: That of each sentence among them.
    """

    def __init__(self, codes: Sequence[str | None], places: tf.Tensor) -> None:
        nearest = [code if code in _STEMS else "en" for code in codes]
        spelt = list(dict.fromkeys(nearest))
        self._spellings = [_Spelling(str(code)) for code in spelt]
        self._of_sentences = tf.gather([spelt.index(code) for code in nearest], places)
        self.are_known = tf.gather([code in _STEMS for code in codes], places)

    def values(self, words: Words) -> tf.Tensor:
        """The number that each word begins to spell, or -1."""
        in_each = tf.stack([spelling.values(words) for spelling in self._spellings], 1)
        return tf.gather(in_each, tf.gather(self._of_sentences, words.owner), batch_dims=1)

    def leading_values(self, numbers: tf.Tensor, sentences: tf.Tensor) -> tf.Tensor:
        """The value of the word that would spell each number, or its largest part."""
        places = [tf.gather(self._of_sentences, sentences), tf.minimum(numbers, MANY)]
        return tf.gather_nd([s.leading for s in self._spellings], tf.stack(places, 1))


class _Spelling:
    def __init__(self, language: str) -> None:
        entries = _STEMS[language].split()
        # French spells 70 with the word for 60, so values of one entry count as the first of them.
        self._value_of = {
            stem: _VALUES[entries.index(entry)] for entry in entries for stem in entry.split("/")
        }
        for number, entry in enumerate(_MONTHS.split(), 1):
            self._value_of |= dict.fromkeys(filter(str.isalpha, entry.split("/")), number)
        self.leading = [
            _VALUES[entries.index(entries[_VALUES.index(n if n <= 20 else n - n % 10)])]
            for n in range(MANY + 1)
        ]

    def values(self, words: Words) -> tf.Tensor:
        longest_first = "|".join(sorted(self._value_of, key=len, reverse=True))
        pattern = rf"^(?:{_IN_A_COMPOUND}|(?:\pL+und)?({longest_first})\pL*)$"
        stems = tf.strings.regex_replace(words.text, pattern, r"\1\2")
        with tf.init_scope():
            table = Table.of(as_strings([*self._value_of]), tf.constant([*self._value_of.values()]))
        return table.get(stems, -1)
