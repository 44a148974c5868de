"""Subword sampling: the same text, cut into other pieces each time that it is read."""

from typing import TypeAlias

import numpy as np

from keras_transformer.text.subwords import BYTE_PIECE
from keras_transformer.text.vocabulary import Vocabulary

Sequences: TypeAlias = list[np.ndarray]


class SubwordDropout:
    """BPE-dropout (Provilkov et al., 2020) from the other end: merges are undone, not skipped.

    So it works on the cached ids and on any vocabulary, and is exact when a run resumes, which
    SentencePiece's own sampling is not. A piece of n characters took n - 1 merges, and stays whole
    only if none of them drops out. Otherwise it falls into two pieces, which face the same test.
    """

    def __init__(self, vocabulary: Vocabulary, rate: float) -> None:
        halves = _halves(vocabulary)
        self._ways = np.array([len(ways) for ways in halves])
        self._first_way = np.cumsum(self._ways) - self._ways
        self._halves = np.array([way for ways in halves for way in ways], int).reshape(-1, 2)
        merges = np.array([len(piece) - 1 for piece in vocabulary.pieces])
        self._chance_to_fall = np.where(self._ways > 0, 1 - (1 - rate) ** merges, 0)

    def sample(
        self, sequences: Sequences, chance: np.random.RandomState, *, most: int, skip: int
    ) -> Sequences:
        """Each sequence cut anew after its first `skip` ids, unless it would exceed `most`."""
        ids = np.concatenate(sequences).astype(int)
        owners = np.repeat(np.arange(len(sequences)), [len(sequence) for sequence in sequences])
        is_new = np.concatenate([np.arange(len(sequence)) >= skip for sequence in sequences])
        while (
            falls := is_new & (chance.random_sample(len(ids)) < self._chance_to_fall[ids])
        ).any():
            fallen = ids[falls]
            ways = self._first_way[fallen] + chance.randint(self._ways[fallen])
            ids, owners, is_new = (values.repeat(1 + falls) for values in (ids, owners, falls))
            ids[is_new] = self._halves[ways].ravel()
        sampled = np.split(ids, np.flatnonzero(np.diff(owners)) + 1)
        return [
            new if len(new) <= most else old for new, old in zip(sampled, sequences, strict=True)
        ]


def _halves(vocabulary: Vocabulary) -> list[list[tuple[int, int]]]:
    """For each id, the pairs of ids that write the same. Bytes are left to rare characters."""
    unfit = {*vocabulary.unwritable_ids, *vocabulary.added_ids}
    ids = {
        piece: i
        for i, piece in enumerate(vocabulary.pieces)
        if i not in unfit and not BYTE_PIECE.fullmatch(piece)
    }
    halves: list[list[tuple[int, int]]] = [[] for _ in vocabulary.pieces]
    for piece, i in ids.items():
        cuts = ((piece[:cut], piece[cut:]) for cut in range(1, len(piece)))
        halves[i] = [
            (ids[left], ids[right]) for left, right in cuts if left in ids and right in ids
        ]
    return halves
