"""What a graph must know of its model beyond the weights, read from the metadata and settings."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from keras_transformer.common.directions import Repertoire
from keras_transformer.common.languages import Languages, language_code
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.settings import TranslationSettings

# The least confidence, where a model's own has not been measured. Label smoothing, which T5 was
# trained without, makes a model less sure of every token.
_OF_T5, _OF_OTHERS = 0.5, 0.3
LOWEST_THRESHOLD = 0.15  # A model that is as unsure as this of most sentences is guessing.


class Profile(NamedTuple):
    """Attributes:
    repertoire: Its languages.
    words: Its own target's words with letters that the vocabulary lacks, as training saw them.
    min_confidence: Below this a result fails. None for a model that gets no checks.
    unfit_checks: Those that right translations of its own validation set fail.
    """

    repertoire: Repertoire = Repertoire()
    words: str = ""
    min_confidence: float | None = None
    unfit_checks: tuple[str, ...] = ()

    @property
    def is_checked(self) -> bool:
        return self.min_confidence is not None

    @property
    def codes(self) -> Languages:
        """Of its own direction."""
        tags = self.repertoire.tags_of(self.repertoire.own)
        source, target = (language_code(tag or "") for tag in tags)
        return source, target


UNKNOWN_MODEL = Profile()


def profile_of(
    metadata: Mapping[str, Any], settings: TranslationSettings, tokenizer: Tokenizer
) -> Profile:
    profile = Profile(Repertoire.of(metadata, dict(settings)), metadata.get("words", ""))
    measured = metadata.get("calibration") or {}
    is_translator = _translates(profile, settings, tokenizer) and measured.get("translates", True)
    if not (settings.checks and (is_translator or settings.translates)):
        return profile
    threshold = settings.min_confidence
    if threshold is None:
        threshold = measured.get("min_confidence") or _estimated_threshold(metadata, profile)
    unfit = tuple(measured.get("unfit_checks", ()))
    return profile._replace(min_confidence=threshold, unfit_checks=unfit)


def _translates(profile: Profile, settings: TranslationSettings, tokenizer: Tokenizer) -> bool:
    source, target = profile.codes
    if settings.is_another_task or not settings.copy_without_letters:  # Its sources are no words.
        return False
    if target is None:  # Each text may still name its own.
        return bool(tokenizer.source.tag_ids or profile.repertoire.groups)
    return source != target


def _estimated_threshold(metadata: Mapping[str, Any], profile: Profile) -> float:
    """An earlier release stored only the validation loss. The higher that is, the less sure."""
    if (loss := (metadata.get("validation") or {}).get("loss")) is not None:
        return round(min(max(math.exp(-0.3 - 0.35 * loss), LOWEST_THRESHOLD), _OF_T5), 2)
    own, groups = profile.repertoire.own, profile.repertoire.groups
    prefixes = [own.source_prefix, *(group.source_prefix for group in groups)]
    return _OF_T5 if any(prefix.startswith("translate ") for prefix in prefixes) else _OF_OTHERS
