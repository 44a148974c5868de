"""Text in capitals is read in ordinary case, and its translation gets the capitals back.

A model has seen few words in capitals, and cuts them into pieces that mean nothing to it. Its own
vocabulary tells how each word is usually written: "window", "London", "NASA".
"""

import tensorflow as tf

from keras_transformer.protection.spans import Kind, Spans, split_on
from keras_transformer.text.characters import set_of
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tables import (
    Table,
    any_in,
    following,
    indices_of,
    places_in,
    preceding,
    sums_before,
)
from keras_transformer.text.vocabulary import Vocabulary

# Around capitals within ordinary text. They are placed in the translation as tags are.
SHIFT, UNSHIFT = "\x0e", "\x0f"

_WORD = r"['’]?[\pL\pM\pN_]+"
_FEWEST_LETTERS = 4  # Fewer are more likely an acronym.
_A_SYLLABLE = "[^AEIOU][AEIOU].|[AEIOU][^AEIOU][EY]"  # But "WET" and "ICY" are words.
_FEWEST_WORDS = 3  # Of a passage within ordinary text. Two of them must be everyday words.
_RARER = 3  # A word in small letters is preferred, unless its rank is so many times the other's.


class Capitals:
    def __init__(self, vocabulary: Vocabulary) -> None:
        forms = _usual_forms(vocabulary)
        # A model that was trained on capitals must go on reading them.
        self._applies = sum(map(str.isupper, forms.values())) <= len(forms) / 2
        self._readable = f"[{set_of(vocabulary.characters)}'’]+"
        with tf.init_scope():
            self._forms = Table.of(as_strings(list(forms)), as_strings(list(forms.values())))

    def fill(self, spans: Spans, count: tf.Tensor) -> tf.Tensor:
        """Whether each of `count` segments is all in capitals."""
        text = spans.joined(tf.where(spans.are(Kind.TEXT), spans.text, " "), count)
        enough = rf"(?:\PL*\p{{Lu}}){{{_FEWEST_LETTERS}}}[^\p{{Ll}}\p{{Lo}}]*"
        has_a_word = tf.strings.regex_full_match(text, r"[^=]*\p{Lu}{2}[^=]*")  # And no formula.
        return tf.strings.regex_full_match(text, enough) & has_a_word & self._applies

    def in_ordinary_case(self, spans: Spans, in_capitals: tf.Tensor) -> Spans:
        """Recases the segments that are `in_capitals`, and passages of capitals in the others."""
        is_text = spans.are(Kind.TEXT)
        pieces, parents, is_word = split_on(tf.where(is_text, spans.text, ""), _WORD)
        is_upper = is_word & tf.strings.regex_full_match(pieces, r"['’]?[\p{Lu}\pM]+")
        small, usual = tf.strings.lower(pieces, "utf-8"), self._forms.get(pieces, "")
        is_short = tf.strings.regex_full_match(pieces, rf"\pL{{1,{_FEWEST_LETTERS - 1}}}")
        is_acronym = is_short & ~tf.strings.regex_full_match(pieces, _A_SYLLABLE)
        forms = tf.where(usual != "", usual, tf.where(is_acronym, pieces, small))

        owners = tf.gather(spans.owner, parents)
        is_whole = tf.gather(in_capitals, owners)
        is_everyday = is_upper & tf.equal(usual, small)
        in_passage = ~is_whole & _in_a_passage(pieces, parents, is_upper, is_everyday)
        # What the model cannot read is copied, and so must stay as it is.
        is_recased = is_upper & (is_whole | in_passage)
        is_recased &= tf.strings.regex_full_match(small, self._readable)
        pieces = tf.where(is_recased, _opening_with_a_capital(forms, is_word, owners), pieces)

        shift = tf.where(in_passage & ~preceding(in_passage, parents), SHIFT, "")
        unshift = tf.where(in_passage & ~following(in_passage, parents), UNSHIFT, "")
        texts = tf.strings.unsorted_segment_join(
            shift + pieces + unshift, parents, tf.size(is_text)
        )
        country = tf.strings.regex_replace(texts, r"\b([Tt]he) us\b", r"\1 US")
        texts = tf.where(tf.equal(texts, spans.text), texts, country)
        return spans._replace(text=tf.where(is_text & self._applies, texts, spans.text)).split(
            f"[{SHIFT}{UNSHIFT}]",
            lambda finds: tf.where(finds == SHIFT, Kind.OPENING, Kind.CLOSING),
        )


def with_capitals(texts: tf.Tensor, in_capitals: tf.Tensor) -> tf.Tensor:
    """Translations with their capitals back. What is to be copied must not be in them yet."""
    pieces, parents, is_shifted = split_on(texts, f"{SHIFT}[^{UNSHIFT}]*")
    is_upper = is_shifted | tf.gather(in_capitals, parents)
    pieces = tf.where(is_upper, tf.strings.upper(pieces, "utf-8"), pieces)
    texts = tf.strings.unsorted_segment_join(pieces, parents, tf.size(texts))
    return tf.strings.regex_replace(texts, f"[{SHIFT}{UNSHIFT}]", "")


def without_passages(spans: Spans) -> Spans:
    """Passages in capitals as they were, for a translation in which nothing is placed."""
    is_shift, is_unshift = spans.text == SHIFT, spans.text == UNSHIFT
    is_inside = (
        sums_before(tf.cast(is_shift, tf.int32) - tf.cast(is_unshift, tf.int32), spans.owner) > 0
    )
    text = tf.where(is_inside, tf.strings.upper(spans.text, "utf-8"), spans.text)
    return spans._replace(text=text).at(indices_of(~is_shift & ~is_unshift))


def _in_a_passage(
    pieces: tf.Tensor, parents: tf.Tensor, is_upper: tf.Tensor, is_everyday: tf.Tensor
) -> tf.Tensor:
    """Whether each word, or gap between two, is in a run of capitals that is no list of names."""
    is_gap = tf.strings.regex_full_match(pieces, "[,:;]? |-?")
    in_run = is_upper | is_gap & preceding(is_upper, parents) & following(is_upper, parents)
    runs = tf.cumsum(tf.cast(~in_run, tf.int32))

    def count(flags: tf.Tensor) -> tf.Tensor:
        sums = tf.math.unsorted_segment_sum(tf.cast(flags, tf.int32), runs, tf.size(runs) + 1)
        return tf.gather(sums, runs)

    return in_run & (count(is_upper) >= _FEWEST_WORDS) & (count(is_everyday) >= 2)


def _opening_with_a_capital(forms: tf.Tensor, is_word: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
    words = indices_of(is_word)
    is_first = any_in(tf.equal(places_in(tf.gather(owners, words)), 0), words, tf.size(forms))
    initials = tf.strings.upper(tf.strings.substr(forms, 0, 1, "UTF8_CHAR"), "utf-8")
    return tf.where(is_first, initials + tf.strings.regex_replace(forms, "^.", ""), forms)


def _usual_forms(vocabulary: Vocabulary) -> dict[str, str]:
    """From each word of the vocabulary in capitals to its usual form. Common pieces come first."""
    pieces = vocabulary.readable_pieces
    words = [(piece[1:], rank) for rank, piece in enumerate(pieces) if piece[:1] == "▁"]
    words.sort(key=lambda word: word[1] * (1 if word[0].islower() else _RARER), reverse=True)
    forms = {w.upper(): w for w, _ in words if w.isalpha() and w.upper() != w.lower()}
    return forms | {"A": "a"}  # A vocabulary may spell this word in two pieces.
