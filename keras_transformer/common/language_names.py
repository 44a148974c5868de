"""Finds the closest of a model's languages to a name, by a table that a graph can hold too.

A name is tidied, and then looked up in ever vaguer forms: "pt-latn-br", "pt-latn", "pt-br", "pt".
"""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Sequence

import babel
import langcodes
from babel.core import get_global

from keras_transformer.common.languages import language_tag

LONGEST_NAME = 100  # In bytes. What is longer names nothing.
LACKING = -1

# Patterns and their replacements, which Python and RE2 read alike.
TIDYING = ((r"^ +|[ )]+$|\.(?i:utf-?8)$", ""), (r"[-_ (]+", "-"))
_SUBTAGS = r"(?:-[^-]{2,})*"
VAGUER_FORMS = (
    (r"^(.*)$", r"\1"),
    (rf"^([^-]+-[a-z]{{4}}){_SUBTAGS}$", r"\1"),
    (rf"^([^-]+)-[a-z]{{4}}(?:-[a-z]{{2}})?{_SUBTAGS}$", r"\1-zzzz"),  # Any other script.
    (rf"^([^-]+)(?:-[a-z]{{4}})?(-[a-z]{{2}}|-[0-9]{{3}}){_SUBTAGS}$", r"\1\2"),
    (rf"^([^-]+){_SUBTAGS}$", r"\1"),
)

# Of OPUS-MT and M2M-100. No standard has these.
_OWN_CODES = {"pob": "pt-BR", "zhs": "zh-Hans", "zht": "zh-Hant", "ns": "nso"}
_OTHER_NAMES = {
    **{"nb": ["no", "norwegian"], "no": ["nb"], "fil": ["tl", "tagalog"], "he": ["iw"]},
    **{"fa": ["farsi"]},
    **{"id": ["in"], "pbt": ["ps", "pashto"], "quy": ["qu", "quechua"], "fuv": ["ff", "fula"]},
}


class LanguageNames:
    """Attributes:
    codes: The languages as the model writes them, such as "por_Latn".
    tags: As BCP 47 does. A script or a region stands only where it tells two of them apart.
    table: From each form of a name to a place among those, or to `LACKING`.
    """

    def __init__(self, codes: Sequence[str]) -> None:
        self.codes, self.tags = tuple(codes), list(codes)
        self.table: dict[str, int] = {}
        variants: dict[str, dict[int, langcodes.Language]] = defaultdict(dict)
        for place, code in enumerate(codes):
            if language := _parsed(code):
                variants[str(language.language)][place] = language
        for bare, kin in variants.items():
            for place, language in kin.items():
                self.tags[place] = language.simplify_script().to_tag() if len(kin) > 1 else bare
            self.table |= _entries(bare, kin, self.table)
        self.table |= {_tidied(code): place for place, code in enumerate(codes)}

    def closest(self, name: str) -> str | None:
        """One of `codes`."""
        tidy = _tidied(name.encode(errors="replace")[:LONGEST_NAME].decode(errors="ignore"))
        forms = (re.sub(*form, tidy) for form in VAGUER_FORMS)
        place = next((self.table[form] for form in forms if form in self.table), LACKING)
        return None if place == LACKING else self.codes[place]

    def tag(self, code: str) -> str:
        return self.tags[self.codes.index(code)] if code in self.codes else code


def _tidied(name: str) -> str:
    for pattern, replacement in TIDYING:
        name = re.sub(pattern, replacement, name)
    return name.lower()


def _parsed(code: str) -> langcodes.Language | None:
    if code.startswith("twi_"):  # It would merge with Akan, which NLLB has too.
        return langcodes.get(code)
    tag = language_tag(_OWN_CODES.get(code, code.removesuffix("_XX")))  # mBART's "no region".
    return langcodes.get("-".join(tag)) if tag else None


def _entries(
    bare: str, kin: dict[int, langcodes.Language], earlier: dict[str, int]
) -> dict[str, int]:
    """For the variants of one language, each spelling of it with each subtag that matters."""
    usual = _closest(langcodes.get(bare), kin)
    subtags = {"": usual}
    scripts = {_sure_script(language) for language in kin.values()}
    if None not in scripts:
        subtags["-zzzz"] = LACKING
    entries: dict[str, int] = {}
    for subtag, (asked, names) in _subtags_that_matter(bare, kin).items():
        place = _closest(asked, kin)
        if scripts.isdisjoint([None, asked.maximize().script]):
            place = LACKING  # Traditional Chinese is not to be answered in Simplified.
        subtags |= {f"-{_tidied(name)}": place for name in (subtag, *names)}
        entries |= {
            _tidied(f"{name} {langcodes.get(bare).display_name()}"): place for name in names
        }
    entries |= {
        _tidied(name) + subtag: place
        for name in _spellings(bare)
        for subtag, place in subtags.items()
    }
    borrowed = {
        name + subtag: place
        for name in _OTHER_NAMES.get(bare, ())
        for subtag, place in subtags.items()
        if name not in earlier
    }
    return borrowed | entries


def _subtags_that_matter(
    bare: str, kin: dict[int, langcodes.Language]
) -> dict[str, tuple[langcodes.Language, list[str]]]:
    """The variants' own, and the regions that imply another script, each with its English name."""
    english = babel.Locale("en")
    scripts = {v.maximize().script for v in kin.values() if _sure_script(v) or len(kin) > 1}
    regions = {v.territory for v in kin.values() if len(kin) > 1} | _regions_with_scripts()[bare]
    named = {**english.scripts, **english.territories}
    return {
        subtag: (langcodes.get(f"{bare}-{subtag}"), [named[subtag]] if subtag in named else [])
        for subtag in sorted(filter(None, scripts | regions))
    }


def _sure_script(language: langcodes.Language) -> str | None:
    """None for one such as "zh" or "sr", which may be written in either of two."""
    return (language.maximize() if language.territory else language.assume_script()).script


@functools.cache
def _regions_with_scripts() -> dict[str, set[str | None]]:
    regions: dict[str, set[str | None]] = defaultdict(set)
    for name in get_global("likely_subtags"):
        if found := re.fullmatch("([a-z]+)_([A-Z]{2})", name):
            regions[found[1]].add(found[2])
    return regions


def _closest(asked: langcodes.Language, kin: dict[int, langcodes.Language]) -> int:
    """The script counts most, then the very region, and then that it has no region of its own."""
    likely = asked.maximize()

    def likeness(place: int) -> tuple[bool, ...]:
        offered = kin[place]
        return (
            offered.maximize().script == likely.script,
            offered.territory == asked.territory,
            offered.territory in (None, likely.territory),
            offered.script is not None,
        )

    return max(kin, key=likeness)


def _spellings(bare: str) -> set[str]:
    """Its codes of two and three letters, its name in English, and its own."""
    known = langcodes.get(bare)
    names = {bare, known.display_name(), known.autonym()}
    with contextlib.suppress(LookupError):
        names |= {known.to_alpha3(), known.to_alpha3("B")}
    return names
