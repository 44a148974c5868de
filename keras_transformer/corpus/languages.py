"""Matching the ways in which people name a language: en, EN, en-US, eng_Latn, English."""

import functools
import re
from collections.abc import Sequence

from iso639 import Lang
from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

# Common names that ISO 639 does not list.
_OTHER_NAMES = {
    "de": "deutsch allemand alemán",
    "el": "greek ελληνικά",
    "en": "englisch anglais inglés inglese inglês английский 英文 英语 英語",
    "es": "español espanol spanisch espagnol",
    "fr": "français francais französisch francés",
    "it": "italiano italienisch",
    "ja": "日本語",
    "ko": "한국어",
    "ms": "malay",
    "ne": "nepali",
    "nl": "nederlands",
    "pl": "polski",
    "pt": "português",
    "ru": "русский",
    "sw": "swahili",
    "zh": "中文 cmn mandarin",
}
_CODE_OF_NAME = {name: code for code, names in _OTHER_NAMES.items() for name in names.split()}
_TAG = re.compile(r"([a-z]{2,3})((?:[-_ ](?:[a-z]{2}|[a-z]{4}|\d{3})){0,2})")
_FILLER = re.compile(r"[-_ ](text|sentences?|translation)$|^(text|sentences?|translation)[-_ ]")


@functools.lru_cache(maxsize=1024)
def language_tag(name: str) -> tuple[str, ...] | None:
    """`("en", "us")` for en-US. None unless `name` is a language with a two-letter code.

    Most words of three letters are the code of some small language, so those do not count.
    """
    name = _FILLER.sub("", name.strip().casefold())
    if name in _CODE_OF_NAME:
        return (_CODE_OF_NAME[name],)
    tag = _TAG.fullmatch(name)
    try:
        code = Lang(tag[1] if tag else name.title()).pt1
    except (InvalidLanguageValue, DeprecatedLanguageValue):
        return None
    return (code, *re.findall(r"[a-z\d]+", tag[2] if tag else "")) if code else None


def subtags(name: str) -> tuple[str, ...]:
    return language_tag(name) or tuple(re.split("[-_]", name.strip().casefold()))


def matching_language(wanted: str, names: Sequence[str]) -> list[int]:
    """The indices of the names that fit best. en fits en-US, but en-GB does not."""
    tag = subtags(wanted)
    tags = [subtags(name) for name in names]
    exact = [index for index, other in enumerate(tags) if other == tag]
    return exact or [
        index
        for index, other in enumerate(tags)
        if other[0] == tag[0] and (set(other) <= set(tag) or set(tag) <= set(other))
    ]
