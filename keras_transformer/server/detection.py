"""Tells which language a text is in."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from keras_transformer.common.languages import language_code

# A few words fit many languages. Only one that is so many times likelier overrules the expected.
PLAINLY = 50
_DOUBTFULLY = 5
_SAMPLE_CHARACTERS = 2000
_NO_LANGUAGE = "zxx"
# What the identifier tells apart, or names otherwise, and models do not.
_COUNTS_AS = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "no": "nb", "pcm": "en"}


class Guess(NamedTuple):
    language: str
    probability: float
    is_doubtful: bool = False


def guess(text: str, expected: Sequence[str]) -> Guess:
    """The likeliest of the `expected` languages, unless the text is plainly in another."""
    chances: dict[str, float] = defaultdict(float)
    for label, chance in _identifier().rank(text[:_SAMPLE_CHARACTERS]):
        if label != _NO_LANGUAGE:
            chances[_code_of(label)] += chance
    likeliest = Guess(*max(chances.items(), key=lambda item: item[1]))
    known = [Guess(tag, chances[_code_of(tag)]) for tag in expected if _code_of(tag) in chances]
    best = max(known, key=lambda each: each.probability, default=None)
    if best and likeliest.probability < PLAINLY * best.probability:
        return best._replace(is_doubtful=likeliest.probability > _DOUBTFULLY * best.probability)
    # A language that the identifier has never seen cannot be ruled out.
    unknown = [tag for tag in expected if _code_of(tag) not in chances]
    return Guess(unknown[0], 0.0) if len(unknown) == len(expected) == 1 else likeliest


@functools.cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@functools.cache
def _code_of(label: str) -> str:
    code = language_code(label) or label
    return _COUNTS_AS.get(code, code)
