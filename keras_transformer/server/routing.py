"""Finds the model for a pair of languages, or two that have it between them."""

import functools
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import langcodes

from keras_transformer.common.languages import language_code, standard_tag
from keras_transformer.common.messages import listing, printable
from keras_transformer.server.errors import Refusal
from keras_transformer.server.models import Model, Row

_PIVOT = "en"
_REMEMBERED = 4096


class Hop(NamedTuple):
    model: Model
    asking: Row


Route: TypeAlias = tuple[Hop, ...]  # It is empty for text that is in the target language already.


class Router:
    """Of several models that have a pair, the first whose regions fit best gets it.

    Attributes:
        sources, targets: As BCP 47 tags.
    """

    def __init__(self, models: Iterable[Model]) -> None:
        self.models = tuple(models)
        pairs = [pair for model in self.models for pair in model.repertoire.pairs]
        self.targets = sorted({standard_tag(target) for _, target in pairs if target})
        named = {standard_tag(source) for source, _ in pairs if source}
        self.reads_any = any(source is None for source, _ in pairs)
        self.sources = sorted(named | ({_PIVOT, *self.targets} if self.reads_any else set()))
        self._found: dict[tuple[str, str], Route | None] = {}

    @functools.cached_property
    def table(self) -> dict[str, list[str]]:
        """The targets of each source."""
        return {source: self.targets_from(source) for source in self.sources}

    def find(self, source: str, target: str) -> Route | None:
        if len(self._found) > _REMEMBERED:  # Clients can spell a language in any number of ways.
            self._found = {}
        found = self._found
        if (source, target) not in found:
            found[source, target] = self._find(source, target)
        return found[source, target]

    def route(self, source: str, target: str) -> Route:
        if (found := self.find(source, target)) is not None:
            return found
        asked = f"{printable(name_of(source))} into {printable(name_of(target))}"
        if reached := self.targets_from(source):
            raise Refusal(
                f"No model translates {asked}. The targets for that source are {listing(reached)}."
            )
        raise Refusal(f"No model translates {asked}. The source can be {listing(self.sources)}.")

    def sources_for(self, target: str) -> list[str]:
        return [source for source in self.sources if self.find(source, target)]

    def targets_from(self, source: str) -> list[str]:
        return [target for target in self.targets if self.find(source, target)]

    def _find(self, source: str, target: str) -> Route | None:
        codes = language_code(source), language_code(target)
        if None in codes:
            return None
        is_same = codes[0] == codes[1]
        hop = self._hop(source, target)
        if hop and not (is_same and hop.model.repertoire.takes_any_source):
            return (hop,)
        if is_same:
            return () if codes[0] in map(language_code, self.sources) else None
        first, second = self._hop(source, _PIVOT), self._hop(_PIVOT, target)
        return (first, second) if first and second else None

    def _hop(self, source: str, target: str) -> Hop | None:
        wanted = standard_tag(source), standard_tag(target)
        offers = [(m, pair) for m in self.models if (pair := m.repertoire.closest(*wanted))]
        if not offers:
            return None
        model, pair = min(offers, key=lambda offer: sum(map(_distance, wanted, offer[1])))
        return Hop(model, model.asking_for(pair))


def name_of(language: str) -> str:
    """In English. What is no language stays as it is."""
    is_known = language_code(language)
    return langcodes.get(standard_tag(language)).display_name() if is_known else language


def _distance(wanted: str, offered: str | None) -> int:
    return langcodes.tag_distance(wanted, standard_tag(offered or wanted))
