"""The ways in which people name a language: en, EN, eng_Latn, English, German (Germany), pt_BR."""

import contextlib
import functools
import re

import langcodes

_LONGEST_NAME = 60
_TAG = re.compile(r"[a-z]{2,3}([-_ ]([a-z]{2}|[a-z]{4}|\d{3})){0,2}", re.IGNORECASE)


def language_code(name: str) -> str | None:
    """The bare ISO 639 code, such as "de" or "zh". None if `name` is no language."""
    tag = language_tag(name)
    return tag[0] if tag else None


def language_tag(name: str) -> tuple[str, ...] | None:
    """The code, then any script and region, in lower case: `("de", "at")` for German (Austria)."""
    return _resolve(name.strip()) if len(name) <= _LONGEST_NAME else None


@functools.lru_cache(maxsize=1024)
def _resolve(name: str) -> tuple[str, ...] | None:
    try:
        code = name.replace(" ", "-") if _TAG.fullmatch(name) else _tag_of_name(name)
        language = langcodes.get(code).prefer_macrolanguage()
    except (LookupError, ValueError):
        return None
    if not language.language or not langcodes.tag_is_valid(language.language):
        return None
    return tuple(language.to_tag().lower().split("-"))


def _tag_of_name(name: str) -> str:
    # A tag may go on for longer than _TAG expects, as ca-ES-valencia does.
    if re.match("[A-Za-z]{2,3}[-_]", name) and langcodes.tag_is_valid(name):
        return name
    language = langcodes.find(name)
    for kind in ("script", "territory") if " " in name else ():
        with contextlib.suppress(LookupError):
            return language.update(langcodes.find_name(kind, name.partition(" ")[2])).to_tag()
    return language.to_tag()
