"""Marian's vocabularies: a SentencePiece model for each side, and ids in files of their own."""

import re
from pathlib import Path
from typing import Literal

from keras_transformer.common.errors import InputError
from keras_transformer.pretrained.family import Family
from keras_transformer.pretrained.files import read_object, read_subwords
from keras_transformer.pretrained.numbering import Side, in_order, renumber
from keras_transformer.pretrained.tokenizer_config import TokenizerConfig

_TAG = re.compile(r">>\S+<<")
_SENTENCEPIECE_CONTROLS = {"<s>", "</s>"}


def read_side(
    folder: Path, side: Literal["source", "target"], config: TokenizerConfig, model: Family
) -> Side:
    is_source = side == "source"
    separate = config.separate_vocabs and not is_source
    path = folder / ("target_vocab.json" if separate else "vocab.json")
    ids = read_object(path)
    # The ids of added tokens follow the source's vocabulary, and say nothing of a separate one.
    added = {} if separate else _added_tokens(folder, config, ids)
    size = model.vocab_size if is_source else model.architecture().output_size
    pieces = in_order(ids | added, size, path)

    def their_id(piece: str) -> int:
        if piece not in ids:
            raise InputError(f"{path} has no {piece}.")
        return ids[piece]

    end = their_id(config.eos_token) if is_source else model.eos_token_id
    start = model.decoder_start_token_id
    tags = {i for i, piece in enumerate(pieces) if _TAG.fullmatch(piece or "")}
    not_text = {i for i, p in enumerate(pieces) if p in _SENTENCEPIECE_CONTROLS or p not in ids}
    return renumber(
        read_subwords(folder / f"{side}.spm").serialized_model_proto(),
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
