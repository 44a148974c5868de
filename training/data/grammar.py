"""A synthetic English-German corpus, from a small grammar with agreement and reordering.

German articles and adjectives agree in gender, number and case, verbs agree with their subject,
a fronted adverb inverts subject and verb, and "because" and "can" send a verb to the end.
"""

import random
from typing import NamedTuple


class _Noun(NamedTuple):
    english: str
    english_plural: str
    german: str
    german_plural: str
    gender: str


class _Verb(NamedTuple):
    english: str
    german: str  # The infinitive, which is also the plural.
    german_singular: str
    case: str  # Of its object.


class _Phrase(NamedTuple):
    english: str
    german: str
    plural: bool


def _rows(table: str) -> list[list[str]]:
    return [row.split() for row in table.split(",")]


_ACTORS = [
    _Noun(*row)
    for row in _rows(
        "dog dogs Hund Hunde m, man men Mann Männer m, bird birds Vogel Vögel m, "
        "king kings König Könige m, woman women Frau Frauen f, cat cats Katze Katzen f, "
        "cow cows Kuh Kühe f, mouse mice Maus Mäuse f, child children Kind Kinder n, "
        "horse horses Pferd Pferde n, chicken chickens Huhn Hühner n, pig pigs Schwein Schweine n"
    )
]
_VERBS = [
    _Verb(*row)
    for row in _rows(
        "see sehen sieht acc, hear hören hört acc, find finden findet acc, love lieben liebt acc, "
        "greet grüßen grüßt acc, help helfen hilft dat, follow folgen folgt dat, "
        "thank danken dankt dat"
    )
]
_ADJECTIVES = _rows("small klein, big groß, young jung, tired müde, fast schnell, brave mutig")
_PLACES = [
    ("in the garden", "im Garten"),
    ("in the city", "in der Stadt"),
    ("by the river", "am Fluss"),
    ("on the bridge", "auf der Brücke"),
]
_TIMES = _rows("today heute, sometimes manchmal, now jetzt")

# By case, for masculine, feminine, neuter and plural.
_DEFINITE = {"nom": "der die das die", "acc": "den die das die", "dat": "dem der dem den"}
_INDEFINITE = {"nom": "ein eine ein -", "acc": "einen eine ein -", "dat": "einem einer einem -"}
_AFTER_DEFINITE = {"nom": "e e e en", "acc": "en e e en", "dat": "en en en en"}
_AFTER_INDEFINITE = {"nom": "er e es -", "acc": "en e es -", "dat": "en en en -"}


def synthetic_pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """`count` different English sentences, each with its German."""
    chance = random.Random(seed)
    pairs: dict[str, str] = {}
    while len(pairs) < count:
        english, german = (f"{text[0].upper()}{text[1:]}." for text in _sentence(chance))
        pairs[english] = german
    return list(pairs.items())


def _sentence(chance: random.Random) -> tuple[str, str]:
    verb = chance.choice(_VERBS)
    subject, target = _noun_phrase(chance, "nom"), _noun_phrase(chance, verb.case)
    verb_en, verb_de = _conjugate(verb, subject)
    object_en, object_de = target.english, target.german
    if chance.random() < 0.4:
        place_en, place_de = chance.choice(_PLACES)
        object_en, object_de = f"{object_en} {place_en}", f"{object_de} {place_de}"
    clause_en = f"{subject.english} {verb_en} {object_en}"

    match chance.choice(["plain", "fronted", "modal", "because"]):
        case "fronted":
            time_en, time_de = chance.choice(_TIMES)
            return f"{time_en} {clause_en}", f"{time_de} {verb_de} {subject.german} {object_de}"
        case "modal":
            can = "können" if subject.plural else "kann"
            return (
                f"{subject.english} can {verb.english} {object_en}",
                f"{subject.german} {can} {object_de} {verb.german}",
            )
        case "because":
            return (
                f"we laugh because {clause_en}",
                f"wir lachen, weil {subject.german} {object_de} {verb_de}",
            )
        case _:
            return clause_en, f"{subject.german} {verb_de} {object_de}"


def _conjugate(verb: _Verb, subject: _Phrase) -> tuple[str, str]:
    if subject.plural:
        return verb.english, verb.german
    return f"{verb.english}s", verb.german_singular


def _noun_phrase(chance: random.Random, case: str) -> _Phrase:
    noun, plural = chance.choice(_ACTORS), chance.random() < 0.3
    definite = plural or chance.random() < 0.5
    column = 3 if plural else "mfn".index(noun.gender)
    english = ["the" if definite else "a"]
    german = [(_DEFINITE if definite else _INDEFINITE)[case].split()[column]]
    if chance.random() < 0.5:
        adjective_en, adjective_de = chance.choice(_ADJECTIVES)
        ending = (_AFTER_DEFINITE if definite else _AFTER_INDEFINITE)[case].split()[column]
        english.append(adjective_en)
        german.append(adjective_de.removesuffix("e") + ending)
    english.append(noun.english_plural if plural else noun.english)
    german.append(noun.german_plural if plural else noun.german)
    if plural and case == "dat" and not noun.german_plural.endswith("n"):
        german[-1] += "n"
    return _Phrase(" ".join(english), " ".join(german), plural)
