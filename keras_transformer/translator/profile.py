"""What a graph must know of its model beyond the weights, read from the metadata and settings."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from keras_transformer.common.languages import Languages, language_code, languages_of
from keras_transformer.text.letters import EXAMPLE_WORDS
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.settings import TranslationSettings

_ASKS_FOR_LANGUAGES = re.compile(r"\btranslate (?:from )?(?:(\w+) )?(?:in)?to (\w+)", re.IGNORECASE)
_ASKS_FOR_TRANSLATION = re.compile(r"(?i:.*translat.*)|\s*(<2\w+>|>>\S+<<|__\w+__)\s*", re.DOTALL)

# The least confidence, where a model's own has not been measured. Label smoothing, which T5 was
# trained without, makes a model less sure of every token.
_OF_T5, _OF_OTHERS = 0.5, 0.3
LOWEST_THRESHOLD = 0.15  # A model that is as unsure as this of most sentences is guessing.


class Profile(NamedTuple):
    """Attributes:
    languages: As the model names them. None is unknown.
    words: Examples of the target's words with letters that the vocabulary may lack.
    min_confidence: Below this a result fails. None for a model that gets no checks.
    unfit_checks: Those that right translations of its own validation set fail.
    """

    languages: Languages = (None, None)
    words: str = ""
    min_confidence: float | None = None
    unfit_checks: tuple[str, ...] = ()

    @property
    def is_checked(self) -> bool:
        return self.min_confidence is not None

    @property
    def codes(self) -> Languages:
        source, target = (language_code(name or "") for name in self.languages)
        return source, target


UNKNOWN_MODEL = Profile()


def profile_of(
    metadata: Mapping[str, Any], settings: TranslationSettings, tokenizer: Tokenizer
) -> Profile:
    profile = Profile(_languages(metadata, settings.source_prefix))
    examples = EXAMPLE_WORDS.get(profile.codes[1] or "", "")
    profile = profile._replace(words=f"{metadata.get('words', '')} {examples}")
    measured = metadata.get("calibration") or {}
    is_translator = _translates(profile, settings, tokenizer) and measured.get("translates", True)
    if not (settings.checks and is_translator):
        return profile
    threshold = settings.min_confidence
    if threshold is None:
        threshold = measured.get("min_confidence") or _estimated_threshold(metadata, settings)
    unfit = tuple(measured.get("unfit_checks", ()))
    return profile._replace(min_confidence=threshold, unfit_checks=unfit)


def _languages(metadata: Mapping[str, Any], prefix: str) -> Languages:
    """Those that the prefix asks for, since the recorded ones may be of another prefix."""
    source, target = languages_of(metadata)
    if asked := _ASKS_FOR_LANGUAGES.search(prefix):
        return language_code(asked[1] or "") or source, language_code(asked[2]) or target
    return source, target


def _translates(profile: Profile, settings: TranslationSettings, tokenizer: Tokenizer) -> bool:
    prefix, (source, target) = settings.source_prefix, profile.codes
    if prefix.strip() and not _ASKS_FOR_TRANSLATION.fullmatch(prefix):
        return False
    if not settings.copy_without_letters:  # Its sources are no words.
        return False
    if target is None:  # Each text may still name its own.
        return bool(tokenizer.source.tag_ids)
    return source != target


def _estimated_threshold(metadata: Mapping[str, Any], settings: TranslationSettings) -> float:
    """An earlier release stored only the validation loss. The higher that is, the less sure."""
    if (loss := (metadata.get("validation") or {}).get("loss")) is not None:
        return round(min(max(math.exp(-0.3 - 0.35 * loss), LOWEST_THRESHOLD), _OF_T5), 2)
    return _OF_T5 if settings.source_prefix.startswith("translate ") else _OF_OTHERS
