"""The pairs of languages that a model translates between, and what tells it which one is meant."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.common.language_names import LanguageNames
from keras_transformer.common.languages import Languages, as_metadata, language_code, languages_of
from keras_transformer.common.messages import listing, printable

_ASKS_FOR_LANGUAGES = re.compile(r"\btranslate (?:from )?(?:(\w+) )?(?:in)?to (\w+)", re.IGNORECASE)
_ASKS_FOR_TRANSLATION = re.compile("(?i)translat|übersetz|tradu[cizr]|перев[ео]д|翻[译譯訳]")
_ASKS_FOR_ANOTHER_TASK = re.compile(
    r"(?i)\b(summar|question|answer|paraphras|classif|sentiment|grammar|headline|rewrite|generate"
    r"|(cola|sst2|mnli|qnli|stsb|mrpc)\b)"
)
_SPECIAL_PIECE = re.compile(r"<\S+>|>>\S+<<|__\w+__|\b[a-z]{2,3}_[A-Z][A-Za-z]{1,3}\b")
_MOST_LISTED = 12
_FILLERS = {"from", "to", "into"}


class Direction(NamedTuple):
    """A pair as the model writes it, and the settings that ask for it. None is any, or unknown."""

    source_lang: str | None
    target_lang: str | None
    source_prefix: str = ""
    first_token: str = ""

    @property
    def cue(self) -> dict[str, str]:
        return {"source_prefix": self.source_prefix, "first_token": self.first_token}


class Directions(NamedTuple):
    """From each of the sources, or from any if there are none, into each of the targets.

    In the two settings, "{source}" and "{target}" stand for the codes.
    """

    sources: tuple[str, ...]
    targets: tuple[str, ...]
    source_prefix: str = ""
    first_token: str = ""

    def between(self, source: str | None, target: str | None) -> Direction | None:
        """A side may be left open, if the model need not be told."""
        source, target = source or _only(self.sources), target or _only(self.targets)
        if source is None:
            takes_source = "{source}" not in self.source_prefix + self.first_token
        else:
            takes_source = source in self.sources or not self.sources
        if not takes_source or (target not in self.targets and (target or self.targets)):
            return None
        prefix, first = (
            template.replace("{source}", source or "").replace("{target}", target or "")
            for template in (self.source_prefix, self.first_token)
        )
        return Direction(source, target, prefix, first)

    def each(self) -> Iterator[Direction]:
        pairs = itertools.product(self.sources or [None], self.targets or [None])
        return filter(None, itertools.starmap(self.between, pairs))


@dataclasses.dataclass(frozen=True)
class Repertoire:
    """Attributes:
    own: What a text gets that names no language.
    groups: All that the model is known to translate.
    """

    own: Direction = Direction(None, None)  # noqa: RUF009 (it is immutable)
    groups: tuple[Directions, ...] = ()

    @classmethod
    def of(cls, metadata: Mapping[str, Any], settings: Mapping[str, Any]) -> "Repertoire":
        cue = {name: settings.get(name, "") for name in Direction(None, None).cue}
        if is_another_task(settings):
            return cls(Direction(None, None, **cue))
        groups = tuple(
            Directions(**{**g, "sources": tuple(g["sources"]), "targets": tuple(g["targets"])})
            for g in metadata.get("directions", ())
        )
        return _repertoire(Direction(*languages_of(metadata), **cue), groups)

    def metadata_for(self, direction: Direction, metadata: Mapping[str, Any]) -> dict[str, Any]:
        """A model's metadata, if that were its own direction."""
        return {**metadata, **as_metadata(*self.tags_of(direction))}

    @functools.cached_property
    def sources(self) -> LanguageNames:
        return _names([c for g in self.groups for c in g.sources], self.own.source_lang)

    @functools.cached_property
    def targets(self) -> LanguageNames:
        return _names([c for g in self.groups for c in g.targets], self.own.target_lang)

    @functools.cached_property
    def takes_any_source(self) -> bool:
        if self.groups:
            return not all(group.sources for group in self.groups)
        return self.own.source_lang is None and self.own.target_lang is not None

    @functools.cached_property
    def pairs(self) -> list[Languages]:
        """As BCP 47 tags. A source of None is any language."""
        known = [d for group in self.groups for d in group.each()] or [self.own]
        tagged = (pair for pair in map(self.tags_of, known) if language_code(pair[1] or ""))
        return [pair for pair in dict.fromkeys(tagged) if pair[0] != pair[1] or not self.groups]

    def tags_of(self, direction: Direction) -> Languages:
        source, target = direction[:2]
        if not self.groups:  # The user's own names for them may say more, as "de-AT" does.
            return source, target
        return source and self.sources.tag(source), target and self.targets.tag(target)

    def closest(self, source_lang: str | None, target_lang: str | None) -> Languages | None:
        """The pair that serves those names, of which a blank one is the model's own."""
        found = self._named(source_lang, target_lang)
        return found and self.tags_of(found)

    def choose(self, source_lang: str | None, target_lang: str | None) -> Direction:
        """As `closest`, but one that is lacking is an error."""
        if found := self._named(source_lang, target_lang):
            return found
        source, target = source_lang or self.own.source_lang, target_lang or self.own.target_lang
        if not self.pairs:
            raise InputError(f"{_lacking(source, target)} It names no languages.")
        offered = listing(f"{s or 'any'} into {t}" for s, t in self.pairs)
        if len(self.pairs) > _MOST_LISTED:
            offered = f"the {len(self.pairs):,} `language_pairs`, such as {offered},"
        raise InputError(
            f"{self._why_not(source, target)} Choose among {offered} with --source-lang and "
            "--target-lang, or in Python with `source_lang` and `target_lang`."
        )

    def for_reading(self) -> tuple[str, str]:
        """Languages to ask for where nothing is written, and so no target need be chosen."""
        if self._named(None, None) or not any("{source}" in g.source_prefix for g in self.groups):
            return "", ""
        target = next((t for _, t in self.pairs if self._named(None, t)), None)
        return "", self.choose(None, target).target_lang or ""

    def between(self, source: str | None, target: str | None) -> Direction | None:
        """By the model's own codes. None is its own language, if it has one."""
        own_source, own_target = self._own_codes
        source, target = source or own_source, target or own_target
        is_own = target == own_target and (source == own_source or self.takes_any_source)
        if is_own and (any(self.own.cue.values()) or not self.groups):
            return self.own._replace(source_lang=source, target_lang=target)
        found = {d for group in self.groups if (d := group.between(source, target))}
        # Where the model can do without being told, it is taken as it is.
        found = {d for d in found if target is None and not any(d.cue.values())} or found
        if target and len(found) > 1:
            found = {d for d in found if any(d.cue.values())}
        chosen = _only({d for d in found if d.source_lang == source} or found)
        return None if chosen and chosen[0] and chosen[0] == chosen[1] and not is_own else chosen

    @functools.cached_property
    def _own_codes(self) -> Languages:
        source, target = self.own[:2]
        return source and self.sources.closest(source), target and self.targets.closest(target)

    def _why_not(self, source: str | None, target: str | None) -> str:
        """Either a side that was left open would settle it, or nothing would."""
        if not any(self._named(source or s, target or t) for s, t in self.pairs):
            return _lacking(source, target)
        if source or self.takes_any_source or len({s for s, _ in self.pairs}) == 1:
            return "Name the target language."
        return f"Name the {'source' if target else 'source and target'} language."

    def _named(self, source_lang: str | None, target_lang: str | None) -> Direction | None:
        for name in (source_lang, target_lang):
            if not isinstance(name, str | None):
                raise TypeError(f"A language is one string, for all the texts. Received {name!r}.")
        source_lang, target_lang = ((name or "").strip() for name in (source_lang, target_lang))
        source, target = self.sources.closest(source_lang), self.targets.closest(target_lang)
        if source_lang and not source and self.takes_any_source:
            source = source_lang
        if (source_lang and not source) or (target_lang and not target):
            return None
        return self.between(source, target)


def is_another_task(settings: Mapping[str, Any]) -> bool:
    """Unless the settings say, a prefix may. Other words, as "formal: ", may steer a translator."""
    if (translates := settings.get("translates")) is not None:
        return not translates
    prefix = str(settings.get("source_prefix", ""))
    return bool(_ASKS_FOR_ANOTHER_TASK.search(prefix)) and not asks_for_translation(prefix)


def asks_for_translation(prefix: str) -> bool:
    """By such a word, or by nothing but tags and languages."""
    words = set(re.findall(r"[^\W\d_]+", _SPECIAL_PIECE.sub("", prefix).lower())) - _FILLERS
    name_languages = all(len(language_code(word) or "") == 2 for word in words)
    return name_languages or bool(_ASKS_FOR_TRANSLATION.search(prefix))


@functools.lru_cache(maxsize=64)
def _repertoire(own: Direction, groups: tuple[Directions, ...]) -> Repertoire:
    """The settings have the last word, since the recorded languages may be of other ones."""
    source, target = own[:2]
    if asked := _ASKS_FOR_LANGUAGES.search(own.source_prefix):
        source = _unless_the_same(source, language_code(asked[1] or ""))
        target = _unless_the_same(target, language_code(asked[2]))
    elif any(own.cue.values()):
        known = [d for group in groups for d in group.each() if d[2:] == own[2:]]
        source = _only({d.source_lang for d in known}) or source
        target = _only({d.target_lang for d in known}) or target
    return Repertoire(own._replace(source_lang=source, target_lang=target), groups)


def _lacking(source: str | None, target: str | None) -> str:
    source, target = (printable(name or "any language") for name in (source, target))
    return f"The model does not translate {source} into {target}."


def _unless_the_same(recorded: str | None, code: str | None) -> str | None:
    """The recorded name may say more, as "de-AT" does."""
    return recorded if code in (None, language_code(recorded or "")) else code


def _names(listed: list[str], own: str | None) -> LanguageNames:
    names = LanguageNames(list(dict.fromkeys(listed)))
    return LanguageNames([*names.codes, own]) if own and not names.closest(own) else names


def _only(items: Any) -> Any:
    return next(iter(items)) if len(items) == 1 else None
