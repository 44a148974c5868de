"""Which of a file's columns, keys or segments is labelled with a language."""

import re
from collections.abc import Sequence

from keras_transformer.common.languages import language_tag

# Retired codes and codes of dialects, which are far likelier to be words.
_MERE_WORDS = {"als", "fat", "in", "mo", "spy", "src"}
_FILLER = re.compile(r"[-_ ](text|sentences?|translation)$|^(text|sentences?|translation)[-_ ]")


def subtags(label: str) -> tuple[str, ...]:
    """`("en", "us")` for en-US. A label that is no language gives its own parts."""
    return _named_language(label) or tuple(re.split("[-_]", label.strip().casefold()))


def major_language(label: str) -> tuple[str, ...] | None:
    """Counts only languages with a two-letter code: most short words name some small language."""
    tag = _named_language(label)
    return tag if tag and (len(tag[0]) == 2 or tag[0] == "fil") else None


def matching_language(wanted: str, labels: Sequence[str]) -> list[int]:
    """The indices of the labels that fit best. en fits en-US, but en-GB does not."""
    tag = subtags(wanted)
    tags = [subtags(label) for label in labels]
    exact = [index for index, other in enumerate(tags) if other == tag]
    return exact or [
        index
        for index, other in enumerate(tags)
        if other[0] == tag[0] and (set(other) <= set(tag) or set(tag) <= set(other))
    ]


def _named_language(label: str) -> tuple[str, ...] | None:
    label = _FILLER.sub("", label.strip().casefold())
    if label in _MERE_WORDS or not (tag := language_tag(label)):
        return None
    # A name is also found at the start of a longer text, as in "German notes" or "english_id".
    shorter = re.sub(r"[-_ ][^-_ ]*$|[.,:;!?]+$", "", label)
    is_longer = shorter != label and not label.endswith(")") and language_tag(shorter) == tag
    return None if is_longer else tag
