"""Which target ids a shortlist holds."""

import itertools
from collections.abc import Iterable

from keras_transformer.common.errors import InputError
from keras_transformer.text.tokenizer import Tokenizer

_TEXTS_AT_ONCE = 10_000


def ids_in(texts: Iterable[str], tokenizer: Tokenizer) -> list[int]:
    """The target ids that occur in `texts`, with all single characters, numbers and punctuation.

    Those are few, and a sample may well lack the very quotation marks that the model writes.
    """
    if isinstance(texts, str | bytes):
        raise TypeError("`texts` must hold sentences. Received a single string.")
    ids: set[int] = set()
    remaining = iter(texts)
    while some := list(itertools.islice(remaining, _TEXTS_AT_ONCE)):
        ids.update(*tokenizer.encode(some, side="target"))
    if not ids:
        raise InputError("There is no text to make a shortlist from.")
    for id_, piece in enumerate(tokenizer.target.readable_pieces):
        if len(text := piece.lstrip("▁")) == 1 or not any(map(str.isalpha, text)):
            ids.add(id_)
    return sorted(ids)


def as_target_ids(tokenizer: Tokenizer) -> list[int]:
    """For each source id, the target id of the same piece, or 0."""
    target_ids = {piece: i for i, piece in enumerate(tokenizer.target.pieces)}
    return [target_ids.get(piece, 0) for piece in tokenizer.source.pieces]
