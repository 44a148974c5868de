"""Marian's vocabularies: a SentencePiece model for each side, and ids in files of their own."""

import re
from pathlib import Path
from typing import Annotated, Literal

import pydantic
from pydantic import Field, NonNegativeInt

from keras_transformer.common.errors import InputError
from keras_transformer.common.settings import Settings
from keras_transformer.pretrained.family import Family
from keras_transformer.pretrained.files import existing, read_object
from keras_transformer.pretrained.numbering import Side, renumber

_TAG = re.compile(r">>\S+<<")
_SENTENCEPIECE_CONTROLS = {"<s>", "</s>"}
_Token = Annotated[  # Older releases store a special token as an object.
    str, pydantic.BeforeValidator(lambda t: t.get("content") if isinstance(t, dict) else t)
]


class AddedToken(Settings):
    model_config = pydantic.ConfigDict(extra="ignore")

    content: str
    special: bool = False


class TokenizerConfig(Settings):
    model_config = pydantic.ConfigDict(extra="ignore")

    source_lang: str | None = None
    target_lang: str | None = None
    separate_vocabs: bool = False
    pad_token: _Token = "<pad>"
    eos_token: _Token = "</s>"
    unk_token: _Token = "<unk>"
    added_tokens_decoder: dict[NonNegativeInt, AddedToken] = Field(default_factory=dict)


def read_tokenizer_config(folder: Path) -> TokenizerConfig:
    values = read_object(folder / "tokenizer_config.json", required=False)
    if "added_tokens_decoder" not in values:  # Older releases keep them in a file of their own.
        added = read_object(folder / "added_tokens.json", required=False)
        values["added_tokens_decoder"] = {str(i): {"content": token} for token, i in added.items()}
    return TokenizerConfig.checked(values, file=f"The tokenizer in {folder} cannot be imported")


def read_side(folder: Path, side: Literal["source", "target"], model: Family) -> Side:
    config, is_source = read_tokenizer_config(folder), side == "source"
    separate = config.separate_vocabs and not is_source
    path = folder / ("target_vocab.json" if separate else "vocab.json")
    ids = read_object(path)
    # The ids of added tokens follow the source's vocabulary, and say nothing of a separate one.
    added = {} if separate else _added_tokens(folder, config, ids)
    size = model.vocab_size if is_source else model.architecture().output_size
    pieces = _in_order(ids | added, size, path)

    def their_id(piece: str) -> int:
        if piece not in ids:
            raise InputError(f"{path} has no {piece}.")
        return ids[piece]

    end = their_id(config.eos_token) if is_source else model.eos_token_id
    start = model.decoder_start_token_id
    tags = {i for i, piece in enumerate(pieces) if _TAG.fullmatch(piece or "")}
    not_text = {i for i, p in enumerate(pieces) if p in _SENTENCEPIECE_CONTROLS or p not in ids}
    return renumber(
        existing(folder / f"{side}.spm"),
        pieces,
        padding=(ids | added).get(config.pad_token),
        start=end if is_source and start >= size else start,  # No source has a start token.
        end=end,
        unknown=their_id(config.unk_token),
        not_text=not_text - tags if is_source else not_text | tags,
        tags=tags if is_source else set(),
        suppressed=set() if is_source else model.suppressed_ids,
    )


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
