"""Chooses the direction that an imported model takes when a text names none."""

import logging
from typing import Any

from keras_transformer.common.directions import Directions, Repertoire
from keras_transformer.common.languages import as_metadata

logger = logging.getLogger(__name__)


def choose_task(
    known: list[Directions], source_lang: str | None, target_lang: str | None, prefix: str | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the metadata. With a prefix of the user's own, languages are only recorded.

    A model of many languages needs none of its own, or only one side's.
    """
    if prefix is not None:
        return {"source_prefix": prefix}, as_metadata(source_lang, target_lang)
    if not known:
        logger.warning(
            "The model does not say what it translates. If it expects words before each sentence, "
            "give them to `import MODEL --source-prefix WORDS`."
        )
        return {}, as_metadata(source_lang, target_lang)

    repertoire = Repertoire(groups=tuple(known))
    listed = {"directions": [_as_json(group) for group in known]}
    if not ((source_lang and target_lang) or repertoire.closest(source_lang, target_lang)):
        sides = (
            repertoire.closest(source_lang or s, target_lang or t) for s, t in repertoire.pairs
        )
        if pair := next(filter(None, sides), None):
            return {}, as_metadata(source_lang and pair[0], target_lang and pair[1]) | listed
    chosen = repertoire.choose(source_lang, target_lang)
    return chosen.cue, as_metadata(*repertoire.tags_of(chosen)) | listed


def _as_json(group: Directions) -> dict[str, Any]:
    return group._asdict() | {"sources": list(group.sources), "targets": list(group.targets)}
