"""Unicode's classes for sentence boundaries (UAX #29), as patterns for RE2.

RE2 knows general categories and scripts. The other properties are read from `regex`.
"""

from collections.abc import Iterable
from itertools import groupby

import regex

_FIRST_PLANES = "".join(map(chr, range(0x20000)))  # The later ones hold no punctuation.
_IS_WIDE = r"[\p{ea=Wide}\p{ea=Fullwidth}\p{ea=Halfwidth}]"


def set_of(characters: Iterable[str]) -> str:
    """The inside of a set of RE2, as ranges."""
    codes = enumerate(sorted(set(map(ord, characters))))
    runs = ([code for _, code in run] for _, run in groupby(codes, lambda c: c[1] - c[0]))
    return "".join(rf"\x{{{run[0]:x}}}" + rf"-\x{{{run[-1]:x}}}" * (len(run) > 1) for run in runs)


def _having(properties: str) -> str:
    """The characters in a set of `regex`, as the inside of a set of RE2."""
    members = regex.findall(f"[{properties}]", _FIRST_PLANES, regex.VERSION1)
    return set_of(members)


# Each of these is the inside of a set, so that they can be joined and negated.
DOTS = _having(r"\p{SB=ATerm}")  # These also stand in numbers and abbreviations.
WIDE_STOPS = _having(rf"\p{{SB=STerm}}&&{_IS_WIDE}")  # No space follows these.
WIDE_DOTS = _having(rf"\p{{SB=ATerm}}&&{_IS_WIDE}")
SPACED_STOPS = _having(rf"[\p{{SB=ATerm}}\p{{SB=STerm}}…]--{_IS_WIDE}")
SCRIPT_STOPS = _having(rf"\p{{SB=STerm}}--\p{{ASCII}}--{_IS_WIDE}")  # Such as । and ؟
COMMAS = _having(r"\p{SB=SContinue}--\p{Pd}")  # Colons and semicolons too.
STOPS = WIDE_STOPS + WIDE_DOTS + SPACED_STOPS
SPACES = r"\t\p{Zs}"
INVISIBLE = r"\p{Cf}\pM"  # Format and Extend, which the boundary rules look through.
CLOSERS = r"\p{Pe}\p{Pf}"
WIDE_OPENERS = _having(rf"\p{{Ps}}&&{_IS_WIDE}")
WIDE_CLOSERS = _having(rf"\p{{Pe}}&&{_IS_WIDE}")
CASED = r"\p{Lu}\p{Ll}"
# What a sentence starts with. Georgian has small letters only.
CAPITALS = r"\p{Lu}\p{Lt}\p{Lo}\p{Lm}\pN\p{Georgian}"
HAN_AND_KANA = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
# Scripts that put no spaces between words, and a character of a word in any other.
UNSPACED = HAN_AND_KANA + r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
IN_A_WORD = rf"[^\pP\pS\pZ\pC{UNSPACED}]"
EMOJI = _having(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]--[©®]")
