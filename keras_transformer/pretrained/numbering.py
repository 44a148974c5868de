"""Their ids as ours: padding first, the rest in their order, and a start token at the end.

Marian's padding has any id, and also starts the decoder. We mask id 0 wherever it stands, so the
start token gets an id of its own, which copies their start token's weights.
"""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from keras_transformer.common.errors import InputError
from keras_transformer.pretrained.config import ModelConfig, TokenizerConfig, existing, read_object
from keras_transformer.text.vocabulary import Vocabulary

_TAG = re.compile(r">>\S+<<")
_SENTENCEPIECE_CONTROLS = {"<s>", "</s>"}


class Side(NamedTuple):
    """The source's or the target's vocabulary, renumbered.

    Attributes:
        rows: For each id of ours, theirs.
        copies: Those of our ids that we added, whose rows belong to other ids.
    """

    vocabulary: Vocabulary
    rows: list[int]
    copies: list[int]


def read_side(
    folder: Path, side: Literal["source", "target"], model: ModelConfig, config: TokenizerConfig
) -> Side:
    is_source = side == "source"
    separate = config.separate_vocabs and not is_source
    path = folder / ("target_vocab.json" if separate else "vocab.json")
    ids = read_object(path)
    # The ids of added tokens follow the source's vocabulary, and say nothing of a separate one.
    added = {} if separate else _added_tokens(folder, config, ids)
    size = model.vocab_size if is_source else model.target_vocab_size
    pieces = _in_order(ids | added, size, path)

    def their_id(piece: str) -> int:
        if piece not in ids:
            raise InputError(f"{path} has no {piece}.")
        return ids[piece]

    unknown = their_id(config.unk_token)
    end = their_id(config.eos_token) if is_source else model.eos_token_id
    start = model.decoder_start_token_id
    if is_source and start >= size:
        start = end  # No source has a start token: any row will do.
    for key, value in [("eos_token_id", end), ("decoder_start_token_id", start)]:
        if value >= size:
            raise InputError(f"{key} is {value}, but the model in {folder} has {size} target ids.")

    padding = (ids | added).get(config.pad_token)
    padding = None if padding in (end, unknown) else padding
    own = [i for i in range(size) if i != padding]
    ours = {theirs: number for number, theirs in enumerate(own, 1)}
    tags = {i for i in own if _TAG.fullmatch(pieces[i] or "")}
    not_text = {i for i in own if pieces[i] in _SENTENCEPIECE_CONTROLS or pieces[i] not in ids}

    def renumbered(their_ids: set[int]) -> list[int]:
        return sorted(ours[i] for i in their_ids - {end, unknown} if i in ours)

    names = ["<pad>", *(pieces[i] or f"<unused {i}>" for i in own), "<start>"]
    subwords = existing(folder / f"{side}.spm")
    try:
        vocabulary = Vocabulary(
            subwords.read_bytes(),
            names,
            start_id=len(names) - 1,
            end_id=ours[end],
            unknown_id=ours[unknown],
            banned_ids=renumbered(not_text - tags if is_source else not_text | tags),
            tag_ids=renumbered(tags) if is_source else (),
            suppressed_ids=() if is_source else renumbered(model.suppressed_ids),
        )
    except InputError as error:
        raise InputError(f"{subwords}: {error}") from error
    if padding is None:
        return Side(vocabulary, [start, *own, start], [0, vocabulary.start_id])
    return Side(vocabulary, [padding, *own, start], [vocabulary.start_id])


def _added_tokens(folder: Path, config: TokenizerConfig, ids: dict[str, int]) -> dict[str, int]:
    """Those that are not in vocab.json. transformers finds them in text before SentencePiece."""
    added = {i: t for i, t in config.added_tokens_decoder.items() if t.content not in ids}
    if words := [t.content for t in added.values() if not (t.special or _TAG.fullmatch(t.content))]:
        raise InputError(
            f"The tokenizer in {folder} has added words, such as {words[0]!r}, which SentencePiece "
            "cannot find in text. Only language tags and special tokens may be added."
        )
    return {token.content: i for i, token in added.items()}


def _in_order(ids: dict[str, int], size: int, path: Path) -> list[str | None]:
    """The piece of each of the model's ids, or None."""
    pieces: list[str | None] = [None] * size
    for piece, number in ids.items():
        if type(number) is not int or not 0 <= number < size:
            raise InputError(f"{path} gives {piece!r} the id {number!r}, but the model has {size}.")
        if pieces[number] is not None:
            raise InputError(f"{path} gives {pieces[number]!r} and {piece!r} the same id.")
        pieces[number] = piece
    return pieces
