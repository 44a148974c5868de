"""The ways in which people name a language: en, EN, eng_Latn, English, German (Germany), pt_BR."""

import contextlib
import functools
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import langcodes

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import printable

Languages: TypeAlias = tuple[str | None, str | None]  # The source's and the target's.

_LONGEST_NAME = 60
_TAG = re.compile(r"[a-z]{2,3}([-_ ]([a-z]{2}|[a-z]{4}|\d{3})){0,2}", re.IGNORECASE)


class OtherLanguages(InputError):
    """A file or a flag contradicts the languages that are already settled."""


def language_code(name: str) -> str | None:
    """The bare ISO 639 code, such as "de" or "zh". None if `name` is no language."""
    tag = language_tag(name)
    return tag[0] if tag else None


def standard_tag(name: str) -> str:
    """As BCP 47 writes it, such as "de-AT". What is no language stays as it is."""
    tag = language_tag(name)
    return langcodes.get("-".join(tag)).to_tag() if tag else name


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


def check_direction(name: object, stated: Languages, expected: Languages, whose: str) -> None:
    """Refuses languages that contradict the `expected` ones. Scripts and regions may differ."""
    for ours, theirs in zip(stated, expected, strict=True):
        codes = {language_code(label or "") for label in (ours, theirs)}
        if None not in codes and len(codes) > 1:
            raise OtherLanguages(
                f"{name}: this is {_direction(stated)}, but {whose} is {_direction(expected)}."
            )


def languages_of(metadata: Mapping[str, Any]) -> Languages:
    return metadata.get("source_lang"), metadata.get("target_lang")


def as_metadata(source_lang: str | None, target_lang: str | None) -> dict[str, Any]:
    """Undoes `languages_of`. A blank language is left out."""
    languages = {"source_lang": source_lang, "target_lang": target_lang}
    return {key: value for key, value in languages.items() if value}


def _direction(languages: Languages) -> str:
    source, target = (printable(language or "") for language in languages)
    return " ".join([f"from {source}"] * bool(source) + [f"into {target}"] * bool(target))
