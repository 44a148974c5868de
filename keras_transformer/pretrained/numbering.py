"""Their ids as ours: padding first, the rest in their order, and a start token at the end.

Their padding has any id, and often starts the decoder too. We mask id 0 wherever it stands, so the
start token gets an id of its own, which copies their start token's weights.
"""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.text.vocabulary import Vocabulary


class Side(NamedTuple):
    """The source's or the target's vocabulary, renumbered.

    Attributes:
        rows: For each id of ours, theirs.
        copies: Those of our ids that we added, whose rows belong to other ids.
    """

    vocabulary: Vocabulary
    rows: list[int]
    copies: list[int]

    def piece(self, their_id: int) -> str | None:
        """Of an id that is no text, such as a language's."""
        ids = (i for i in self.vocabulary.banned_ids if self.rows[i] == their_id)
        return next((self.vocabulary.pieces[i] for i in ids), None)


def renumber(
    subwords: bytes,
    pieces: list[str | None],
    *,
    padding: int | None,
    start: int,
    end: int,
    unknown: int,
    not_text: Set[int],
    suppressed: Set[int],
    tags: Set[int] = frozenset(),
    added: Set[int] = frozenset(),
    byte_level: bool = False,
) -> Side:
    """From a SentencePiece model, and in their ids: the piece of each, if any, and their roles."""
    roles = {"eos_token_id": end, "decoder_start_token_id": start, "pad_token_id": padding or 0}
    for key, value in roles.items():
        if value >= len(pieces):
            raise InputError(f"{key} is {value}, but the model has {len(pieces)} ids.")
    padding = None if padding in (end, unknown) else padding
    own = [i for i in range(len(pieces)) if i != padding]
    ours = {theirs: number for number, theirs in enumerate(own, 1)}

    def renumbered(their_ids: Set[int]) -> list[int]:
        return sorted(ours[i] for i in their_ids - {end, unknown} if i in ours)

    names = ["<pad>", *(pieces[i] or f"<unused {i}>" for i in own), "<start>"]
    vocabulary = Vocabulary(
        subwords,
        names,
        start_id=len(names) - 1,
        end_id=ours[end],
        unknown_id=ours[unknown],
        banned_ids=renumbered(not_text | {i for i in own if pieces[i] is None}),
        tag_ids=renumbered(tags),
        suppressed_ids=renumbered(suppressed),
        added_ids=renumbered(added),
        byte_level=byte_level,
    )
    if padding is None:
        return Side(vocabulary, [start, *own, start], [0, vocabulary.start_id])
    return Side(vocabulary, [padding, *own, start], [vocabulary.start_id])


def in_order(ids: Mapping[str, int], size: int, path: Path) -> list[str | None]:
    """The piece of each of the model's ids, or None."""
    pieces: list[str | None] = [None] * size
    for piece, number in ids.items():
        if type(number) is not int or not 0 <= number < size:
            raise InputError(f"{path} gives {piece!r} the id {number!r}, but the model has {size}.")
        if pieces[number] is not None:
            raise InputError(f"{path} gives {pieces[number]!r} and {piece!r} the same id.")
        pieces[number] = piece
    return pieces
