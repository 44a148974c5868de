"""Letters that a borrowed vocabulary lacks, as T5's lacks "Ä".

A model writes its unknown token for them. Which letter it means is read off the letters on either
side, by the example word that agrees with the most of them.
"""

import functools
from collections.abc import Iterator

import regex
import tensorflow as tf

from keras_transformer.text.cleaning import as_strings, one_line, valid_utf8
from keras_transformer.text.tables import Table, indices_of, keyed
from keras_transformer.text.vocabulary import Vocabulary

# For the languages that T5 writes. Where two words fit equally well, the earlier one decides.
EXAMPLE_WORDS = {
    "de": """
        Öl Öffentlich Ökonomie Öde Änderung Ärzte Ägypten Ära Ärger Äußerung Ähnlich Ältere Ämter
        Äpfel Ärmel Ängste Äste Ästhetik Äthiopien Äquator Ächtung Äcker Äbte Ätzend Äxte Äonen
        Älteste Äsung Äsop Äffchen Äderchen Ährchen Ähren Äh Äugig Äthanol Österreich Örtlich
        Öffnung Öfen Öfter Ösi Ödem Ödipus Ödland Östlich Östrogen Öse Ösen Ötzi Özil Öhr Öre
        Öresund Ölteppich Öltemperatur Öltank Önologie
        Ösophagus
    """,
    "fr": """
        À Ça Être Êtes Âge Âgé Âme Ève Ère Ôter œuvre œil œuf œdème œnologie œsophage œstrogène
        œcuménique cœur sœur bœuf vœu nœud mœurs chœur manœuvre fœtus écœurant rancœur cocaïne
        héroïne naïf naïve maïs laïque laïc laïcité haïr Haïti Thaïlande Caraïbes Qaïda Dubaï Hawaï
        Taïwan Jamaïque mosaïque païen aïeul égoïste coïncidence stéroïde paranoïa héroïque
        ambiguïté inouï ouïe ouïghour faïence maïa baïonnette troïka koweïtien Loïc coït stoïque
        ouïr haïku taïga caïman Israël Noël Joël Raphaël Michaël canoë canoës aiguë aiguës ambiguë
        Citroën
    """,
    "ro": """
        Și Știu Știri Ștefan Școală Șef Ședință Șase Șapte Șansă Șomaj Șofer Șoc Șir Șurub Șantier
        Țara Țările Țăran Ține Ținta Ținând Țigări Țel Țesut Țeavă Țiței Țarul Ăsta Ăștia Ăla
    """,
}
WORD = regex.compile(r"[¿¡]*\pL+")
_GAP = "\x02"
# How many characters are compared before and after a gap, most first. A word's edge is a space.
_CONTEXTS = [(9, 9), (3, 4), (2, 3), (2, 2), (1, 2), (1, 1), (1, 0)]


class Letters:
    """Where a model may write its unknown token, and the text of ids that hold it.

    Args:
        examples: For each language, words of it. Those that the vocabulary can spell are ignored.
    """

    def __init__(self, vocabulary: Vocabulary, *examples: str) -> None:
        self._vocabulary = vocabulary
        self._gaps = [
            [gap for word in WORD.findall(words) for gap in _gaps(word, vocabulary)]
            for words in examples
        ]

    def __bool__(self) -> bool:
        return any(self._gaps)

    def neighbours(self, language: int) -> tuple[list[int], list[int]]:
        """The ids that may come before the unknown token, and those that may follow it."""
        last = {before[-1] for before, _, _ in self._gaps[language]}
        first = {after[0] for _, _, after in self._gaps[language]}

        def fits(character: str, wanted: set[str]) -> bool:
            return bool(character) and (character.lower() if character.isalnum() else " ") in wanted

        texts = self._vocabulary.texts
        return (
            [i for i, text in enumerate(texts) if fits(text[-1:], last)],
            [i for i, text in enumerate(texts) if fits(text[:1], first) and not text[:1].isupper()]
            + [self._vocabulary.end_id] * (" " in first),
        )

    def decode(self, ids: tf.Tensor, languages: tf.Tensor | int = 0) -> tf.Tensor:
        """As `Vocabulary.decode`, of ids padded with 0. `languages` broadcast to the texts."""
        if not self:
            return self._vocabulary.decode(ids)
        is_gap = tf.equal(ids, self._vocabulary.unknown_id)
        spellings = tf.where(is_gap, _GAP, tf.gather(self._vocabulary.spellings, ids))
        texts = valid_utf8(tf.strings.reduce_join(spellings, axis=-1))
        languages = tf.reshape(tf.broadcast_to(languages, tf.shape(texts)), [-1])
        filled = self._filled(tf.reshape(texts, [-1]), languages)
        return tf.reshape(one_line(filled), tf.shape(texts))

    def _filled(self, texts: tf.Tensor, languages: tf.Tensor) -> tf.Tensor:
        places, pieces, _ = tf.raw_ops.StringSplitV2(input=texts, sep=_GAP)
        following = indices_of(places[:, 1] > 0)
        before, after = tf.gather(pieces, following - 1), tf.gather(pieces, following)
        languages = tf.gather(languages, tf.gather(places[:, 0], following))
        letters = self._letters_between(before, after, languages)
        opens_text = tf.equal(tf.gather(places[:, 1], following), 1)
        opens_text &= tf.strings.regex_full_match(before, r"[^\pL\pN]*")
        letters = tf.where(opens_text, tf.strings.upper(letters, "utf-8"), letters)
        pieces = tf.tensor_scatter_nd_update(pieces, following[:, None], letters + after)
        return tf.strings.unsorted_segment_join(pieces, places[:, 0], tf.size(texts))

    def _letters_between(
        self, before: tf.Tensor, after: tf.Tensor, languages: tf.Tensor
    ) -> tf.Tensor:
        before = tf.strings.regex_replace(" " + before, r"(?s)^.*\PL", " ")
        after = tf.strings.regex_replace(after + " ", r"(?s)\PL.*", " ")
        around = tf.strings.lower(before + _GAP + after, "utf-8")
        keys = [
            tf.strings.regex_replace(
                around, f"^.*?(.{{0,{left}}}{_GAP}.{{0,{right}}}).*", rf"{n}\1"
            )
            for n, (left, right) in enumerate(_CONTEXTS)
        ]
        in_language = keyed(tf.tile(languages, [len(keys)]), tf.concat(keys, 0))
        found = tf.reshape(self._table.get(in_language, ""), (len(keys), -1))
        longest = tf.strings.reduce_join(found, 0, separator=_GAP)
        return tf.strings.regex_replace(longest, f"^{_GAP}*([^{_GAP}]*).*", r"\1")

    @functools.cached_property
    def _table(self) -> Table:
        letters_by_key: dict[str, str] = {}
        for language, gaps in enumerate(self._gaps):
            for before, letters, after in gaps:
                for n, (left, right) in enumerate(_CONTEXTS):
                    key = f"{language}\t{n}{before[-left:]}{_GAP}{after[:right]}"
                    letters_by_key.setdefault(key, letters)
        with tf.init_scope():
            return Table.of(as_strings([*letters_by_key]), as_strings([*letters_by_key.values()]))


def _gaps(word: str, vocabulary: Vocabulary) -> Iterator[tuple[str, str, str]]:
    """Each run of lacking letters, between the small letters and the edges that surround it."""
    parts = regex.split(f"({_GAP}+)", "".join(_GAP if vocabulary.lacks(c) else c for c in word))
    start = 0
    for before, gap, after in zip(parts[:-1:2], parts[1::2], parts[2::2], strict=True):
        start += len(before)
        yield " " + before.lower(), word[start : start + len(gap)], after.lower() + " "
        start += len(gap)
