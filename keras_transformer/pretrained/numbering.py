"""Their ids as ours: padding first, the rest in their order, and a start token at the end.

Their padding has any id, and often starts the decoder too. We mask id 0 wherever it stands, so the
start token gets an id of its own, which copies their start token's weights.
"""

from collections.abc import Set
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


def renumber(
    subwords: Path,
    pieces: list[str | None],
    *,
    padding: int | None,
    start: int,
    end: int,
    unknown: int,
    not_text: Set[int],
    suppressed: Set[int],
    tags: Set[int] = frozenset(),
) -> Side:
    """From a SentencePiece file, and in their ids: the piece of each, if any, and their roles."""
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
    try:
        vocabulary = Vocabulary(
            subwords.read_bytes(),
            names,
            start_id=len(names) - 1,
            end_id=ours[end],
            unknown_id=ours[unknown],
            banned_ids=renumbered(not_text | {i for i in own if pieces[i] is None}),
            tag_ids=renumbered(tags),
            suppressed_ids=renumbered(suppressed),
        )
    except InputError as error:
        raise InputError(f"{subwords}: {error}") from error
    if padding is None:
        return Side(vocabulary, [start, *own, start], [0, vocabulary.start_id])
    return Side(vocabulary, [padding, *own, start], [vocabulary.start_id])
