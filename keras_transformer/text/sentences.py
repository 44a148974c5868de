"""Splits paragraphs into sentences and joins their translations, inside the graph.

RE2 cannot look behind, so every possible end gets a mark, and the exceptions then lose theirs.
No pattern looks past the next stop or bracket of its own kind, which keeps the time linear.
"""

import re
import unicodedata
from collections.abc import Sequence

import tensorflow as tf

from keras_transformer.text.characters import (
    CAPITALS,
    CASED,
    CLOSERS,
    COMMAS,
    DOTS,
    HAN_AND_KANA,
    INVISIBLE,
    SCRIPT_STOPS,
    SPACED_STOPS,
    SPACES,
    STOPS,
    WIDE_CLOSERS,
    WIDE_DOTS,
    WIDE_OPENERS,
    WIDE_STOPS,
)
from keras_transformer.text.cleaning import LINE_BREAKS
from keras_transformer.text.tables import split_at

_MARK, _CUT = "\x01", "\x02"  # A possible end and a final one. Clean text holds neither.

_SPACE = f"[{SPACES}]"
_DOT = f"[{DOTS}][{INVISIBLE}]*"
_WORD_START = r"(?:^|[^\pL\pN'’]|(?:^|\PL)')"  # Not after the apostrophe of "don't".
_NOT_SIGNS = rf"\pL\pN{LINE_BREAKS}{_MARK}"
_PICTURE = r"[\p{So}\x{1f3fb}-\x{1f3ff}•‣⁃]"  # With skin tones and bullets.
_NOTE = rf"(?:\[[^\[\]{STOPS}{LINE_BREAKS}]*\]|\p{{No}}|</\w+>)"  # [1], ² and </b>

# What clings to a stop, and what may stand before the next sentence's first letter.
_TAIL = rf"(?:{_NOTE}|[^{_NOT_SIGNS}{SPACES}{WIDE_STOPS}{WIDE_DOTS}])*"
_LEAD = rf"[^{_NOT_SIGNS}{STOPS}]*"
_END = rf"[{SPACED_STOPS}]{_TAIL}(?:{_SPACE}[{CLOSERS}]+)?"  # French puts a space before ».
_WIDE_TAIL = rf"(?:{_NOTE}|[{STOPS}{CLOSERS}{INVISIBLE}])*"
_DIVIDER = rf"(?:{_NOTE}|{_PICTURE}|[{INVISIBLE}])"
# Only a bare stop counts before a small letter, and not where a dash or a quote goes on from it.
_SMALL_START = rf"{_SPACE}+(?:[^{_NOT_SIGNS}{STOPS}{SPACES}{CLOSERS}\p{{Pd}}]{_LEAD})?\p{{Ll}}"

# In these tables, a rule is what stands before a place and what stands after it.
_ENDS = (
    (_END, rf"{_SPACE}{_LEAD}(?:…|\.{{3}})?(?:[{CAPITALS}]|{_PICTURE})"),
    (rf"[\pL\pM]{{3}}\.{_DIVIDER}*", _SMALL_START),
    (rf"[\pL\pM\pN][!?{SCRIPT_STOPS}]+{_DIVIDER}*", _SMALL_START),
    # The rest need no space.
    (rf"[{SPACED_STOPS}][{CLOSERS}\"']*{_DIVIDER}+", r"\p{Lu}"),
    (rf"[{SCRIPT_STOPS}][{INVISIBLE}]*", r"\pL"),
    (rf"(?:[!?]|[{HAN_AND_KANA}]\.)[{CLOSERS}]*", f"[「『]?[{HAN_AND_KANA}]"),
    (rf"(?:[{WIDE_STOPS}]|[^{CASED}\p{{Nd}}][{WIDE_DOTS}]){_WIDE_TAIL}", ""),
    (f"[{WIDE_DOTS}]", f"[{HAN_AND_KANA}{SPACES}]"),  # Not in ２．５
    (rf'[:：]"[^"{LINE_BREAKS}]*[{WIDE_STOPS}]{_MARK}"', ""),  # This straight quote closes.
)

# A number and a dot make a German ordinal after a determiner, or before what is often counted.
_BEFORE_ORDINAL = (
    "[ai]m|vom|zu[mr]|beim|ab|bis|de[mnrs]|die|das|(?:an|auf|durch|für|in|um)s"
    "|(?:hinter|über|unter|vor)[ms]|(?:[dkms]?ein|ihr|unser|eue?r)(?:e[mnrs]?)?"
    "|(?:dies|jed|jen|welch)e[mnrs]?"
)
_AFTER_ORDINAL = (
    "(?:Januar|Jänner|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember"
    "|Auflage|Bundesliga|Etage|FC|Geburtstag|Grades|Instanz|Klasse|Liga|Mal|Platz|Preis|Quartal"
    r"|Runde|Stock|Weltkrieg)\b|(?:Jan|Feb|Apr|Aug|Sept?|Okt|Nov|Dez|Jh|Aufl)\.|Jahrhundert"
)
_ORDINAL = rf"(?:\d{{1,3}}|[IVX]+){_DOT}"
_SHORT_NUMBER = rf"(?:^|\D)\d{{1,2}}{_DOT}"
_AND = rf"{_SPACE}*(?:[,/&\p{{Pd}}]|und|oder|sowie|bzw\.){_SPACE}*"

_NOT_ENDS = (
    (f"[{COMMAS}]", ""),
    ("", f"[{COMMAS}]|{_SPACE}+[{COMMAS}]{_SPACE}"),
    (rf"{_WORD_START}[{CASED}]{_DOT}", ""),  # J. Smith, z. B.
    (rf"{_WORD_START}(?i:{_BEFORE_ORDINAL}){_SPACE}{_ORDINAL}", ""),  # der 3. Versuch
    (rf"{_WORD_START}{_ORDINAL}", rf"{_SPACE}+(?:{_AFTER_ORDINAL})"),  # 3. Mai
    (_SHORT_NUMBER, rf"(?:{_SPACE}+|{_AND})\d{{1,2}}\."),  # 3. 5.
    (_SHORT_NUMBER, rf"{_SPACE}+\d{{4}}\b"),  # 5. 2020
    (rf"\d\.{_AND}{_ORDINAL}", ""),  # 2. und 3. Versuch
    (rf"{_WORD_START}[IVX]+{_DOT}", rf"{_SPACE}+\p{{Ll}}"),  # Ludwig XIV. war
    (rf"(?:^|[{LINE_BREAKS}{_MARK}]){_SPACE}*\p{{Nd}}{{1,3}}{_DOT}", ""),  # A list's numbers.
    (rf"{_WORD_START}(?i:no|art|fig){_DOT}", rf"{_SPACE}+\d"),  # No. 5
    (f"[{CLOSERS}]", "[とをがのはに]|って|など"),  # A Japanese particle takes up a quotation.
    ("[!?！？]", r"って|と\P{Hiragana}"),
    ("[》〉]", r"\pL"),  # These close a title.
)

_ENDS_AFTER_ALL = (
    (r"\bI am \d+\.", _SPACE),  # Unlike "am 3. Tag".
    (rf"\pL{_SPACE}\d+\.", rf"{_SPACE}(?:Ich|Du|Er|Sie|Es|Wir|Der|Die|Das|Dann|Danach){_SPACE}"),
    (rf"\pL{_DOT}", rf"{_SPACE}+{_PICTURE}{_LEAD}\p{{Lu}}\p{{Ll}}"),  # etc. 😀 The
    # Layout: line breaks, indentation, and the gaps between columns.
    (rf"^{_SPACE}+|{_SPACE}*[\t{LINE_BREAKS}][{SPACES}{LINE_BREAKS}]*| {{4,}}", ""),
)

# Two or three spaces may be a slip in a sentence, and part columns only where it looks like none.
_CELL = rf"[^\s{LINE_BREAKS}{_MARK}]+(?: [^\s{LINE_BREAKS}{_MARK}]+)*"
_WITH_NARROW_GAPS = rf"{_CELL}(?:  +{_CELL})+"
_ARE_COLUMNS = "|".join(
    [
        rf"(?:[^{CASED}]*|\p{{Lo}}\P{{Ll}}*)  .*",  # After a number or an option.
        rf"(?:.*  .*  |.*[\pN:]  |.*   ).*[^{STOPS}]",
        rf".*  [\p{{Lu}}\pN\p{{Sc}}](?:.*[^{STOPS}])?",
        r".*   \P{Ll}.*|\P{Lu}.*   .*",
    ]
)

_FEW = "{0,5}"  # A quotation with more ends than this is split, lest the model drop some of it.


def _in_wide_brackets() -> str:
    plain = f"[^{WIDE_OPENERS}{WIDE_CLOSERS}{LINE_BREAKS}{_MARK}]"
    nested = f"[{WIDE_OPENERS}](?:{plain}|{_MARK})*[{WIDE_CLOSERS}]"
    words = f"(?:{plain}|{nested})*"
    return f"[{WIDE_OPENERS}]{words}(?:{_MARK}+{words}){_FEW}[{WIDE_CLOSERS}]"


def _unspaced_between(opener: str, closer: str) -> str:
    """Chinese shares these with scripts whose quotations are split, and which put spaces."""
    others = f"{opener}{closer}{LINE_BREAKS}{_MARK}"
    return f"[{opener}][^{others}]*(?:{_MARK}+[^ {others}][^{others}]*){_FEW}{_MARK}*[{closer}]"


_QUOTATION = "|".join(
    [_in_wide_brackets(), *(_unspaced_between(*pair) for pair in ("“”", "‘’", '""', "()"))]
)
# A quotation is kept whole. One that follows a word is a part of that word's sentence.
_SENTENCE = f"(?:[{HAN_AND_KANA}](?:{_QUOTATION}){_MARK}*|{_QUOTATION}|[^{_MARK}])*{_MARK}*"


def split_sentences(text: tf.Tensor, abbreviations: Sequence[str]) -> tuple[tf.Tensor, tf.Tensor]:
    """Clean text as pieces that end after a sentence or after layout, and the row of each."""
    text = _marked(text, _ENDS)
    for before, after in (*_after_abbreviations(abbreviations), *_NOT_ENDS):
        text = tf.strings.regex_replace(text, f"({before}){_MARK}+({after})", r"\1\2")
    text = tf.strings.regex_replace(text, f"{_MARK}(  +)", rf"\1{_MARK}")  # These stay too.
    text = _with_narrow_columns_marked(_marked(text, _ENDS_AFTER_ALL))
    text = tf.strings.regex_replace(text, _SENTENCE, rf"\0{_CUT}")
    text = tf.strings.regex_replace(text, f"{_MARK}|{_CUT}$", "")
    return split_at(text, _CUT)[:2]


def layout_after(pieces: tf.Tensor) -> tf.Tensor:
    """Of each piece, the line breaks, tabs and spaces that it ends in."""
    return tf.strings.regex_replace(pieces, f"(?s)^.*[^{SPACES}{LINE_BREAKS}]", "")


def join_sentences(sentences: tf.Tensor, rows: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Each row joined by single spaces, but none beside layout or after a CJK stop."""
    text = tf.strings.unsorted_segment_join(sentences, rows, count, separator=_MARK)
    unspaced = f"^|[{SPACES}{LINE_BREAKS}]|[{WIDE_STOPS}{WIDE_DOTS}]{_WIDE_TAIL}"
    text = tf.strings.regex_replace(text, f"({unspaced}){_MARK}+", r"\1")
    text = tf.strings.regex_replace(text, rf"{_MARK}+($|[{SPACES}{LINE_BREAKS}])", r"\1")
    return tf.strings.regex_replace(text, f"{_MARK}+", " ")


def _marked(text: tf.Tensor, rules: Sequence[tuple[str, str]]) -> tf.Tensor:
    for before, after in rules:
        text = tf.strings.regex_replace(text, f"({before})({after})", rf"\1{_MARK}\2")
    return text


def _with_narrow_columns_marked(text: tf.Tensor) -> tf.Tensor:
    cut = tf.strings.regex_replace(text, _WITH_NARROW_GAPS, rf"{_CUT}\0{_CUT}")
    pieces, rows, has_gaps = split_at(cut, _CUT)
    are_columns = has_gaps & tf.strings.regex_full_match(pieces, _ARE_COLUMNS)
    pieces = tf.where(are_columns, tf.strings.regex_replace(pieces, "  +", rf"\0{_MARK}"), pieces)
    return tf.strings.unsorted_segment_join(pieces, rows, tf.size(text))


def _after_abbreviations(abbreviations: Sequence[str]) -> list[tuple[str, str]]:
    words = [unicodedata.normalize("NFC", word).removesuffix(".") for word in abbreviations]
    words += [word[:1].upper() + word[1:] for word in words]
    choices = "|".join(re.escape(word) for word in sorted(set(words)))
    return [(f"{_WORD_START}(?:{choices}){_DOT}", "")] if words else []
