"""A tokenizer that source and target share, from whichever of transformers' files a folder has."""

import dataclasses
import itertools
from collections.abc import Set
from pathlib import Path
from typing import Self

import sentencepiece

from keras_transformer.common.errors import InputError
from keras_transformer.common.text_files import TextFile
from keras_transformer.pretrained.family import Family
from keras_transformer.pretrained.files import existing, read_object, read_subwords
from keras_transformer.pretrained.numbering import Side, in_order, renumber
from keras_transformer.pretrained.subword_models import byte_level_model
from keras_transformer.pretrained.tokenizer_config import AddedToken, TokenizerConfig
from keras_transformer.pretrained.tokenizer_json import TOKENIZER_JSON, TokenizerJson

TOKENIZER_FILES = [TOKENIZER_JSON, "added_tokens.json", "special_tokens_map.json"]
VOCABULARY, MERGES = "vocab.json", "merges.txt"


@dataclasses.dataclass
class Tokens:
    """Attributes:
    path: The file that the ids are from.
    subwords: The SentencePiece model.
    ids: Of all the pieces, the added ones too.
    added: Those that transformers finds in a text, before it cuts up the rest.
    controls: Pieces that are no text.
    """

    path: Path
    config: TokenizerConfig
    subwords: bytes
    ids: dict[str, int]
    added: dict[int, AddedToken]
    controls: set[str]
    byte_level: bool = False

    def __post_init__(self) -> None:
        self.added = self.config.added_tokens_decoder | self.added
        self.ids |= {token.content: i for i, token in self.added.items()}
        self.controls |= self.config.controls
        if self.config.add_prefix_space == self.byte_level:
            raise InputError(
                f"The tokenizer in {self.path.parent} has add_prefix_space={self.byte_level}, "
                "which cannot be imported."
            )

    @classmethod
    def of_sentencepiece(
        cls, folder: Path, name: str, config: TokenizerConfig, *, as_fairseq: bool = False
    ) -> Self:
        """fairseq puts four special tokens in place of SentencePiece's first three."""
        if (folder / TOKENIZER_JSON).exists():
            return cls._of_json(folder / TOKENIZER_JSON, config, folder / name)
        if not (folder / name).exists():
            raise InputError(f"{folder / name} is missing, and so is {TOKENIZER_JSON}.")
        own = read_subwords(folder / name)
        pieces = _pieces(own)
        if as_fairseq:
            pieces[:3] = config.bos_token, config.pad_token, config.eos_token, config.unk_token
        ids = {piece: i for i, piece in enumerate(pieces)}
        return cls(folder / name, config, own.serialized_model_proto(), ids, {}, _controls(own))

    @classmethod
    def of_vocabulary(cls, folder: Path, name: str, config: TokenizerConfig) -> Self:
        """SentencePiece's pieces, with ids in a file of their own."""
        own, ids = read_subwords(folder / name), read_object(folder / VOCABULARY)
        return cls(
            folder / VOCABULARY, config, own.serialized_model_proto(), ids, {}, _controls(own)
        )

    @classmethod
    def of_bytes(cls, folder: Path, config: TokenizerConfig) -> Self:
        if (folder / TOKENIZER_JSON).exists():
            return cls._of_json(folder / TOKENIZER_JSON, config, None)
        ids = read_object(folder / VOCABULARY)
        lines = TextFile(existing(folder / MERGES)).text().splitlines()
        merged = (line.replace(" ", "") for line in lines if not line.startswith("#version"))
        subwords = byte_level_model([p for p in ids if p not in config.controls], merged)
        return cls(folder / VOCABULARY, config, subwords, ids, {}, set(), byte_level=True)

    @classmethod
    def _of_json(cls, path: Path, config: TokenizerConfig, original: Path | None) -> Self:
        """Without the `original` SentencePiece file's name, it is one of bytes."""
        theirs = TokenizerJson(path, byte_level=original is None)
        not_text = config.controls | {token.content for token in theirs.added.values()}
        if original and original.exists():
            # The original says more, such as which pieces are bytes, but it may be out of date.
            own = read_subwords(original)
            if set(_pieces(own)) - not_text - _controls(own) == theirs.ids.keys() - not_text:
                subwords = own.serialized_model_proto()
                return cls(path, config, subwords, theirs.ids, theirs.added, _controls(own))
        subwords = theirs.subword_model(not_text)
        return cls(path, config, subwords, theirs.ids, theirs.added, set(), original is None)

    def append(self, pieces: list[str]) -> None:
        """Gives the lowest free ids to those that have none."""
        free = itertools.filterfalse(set(self.ids.values()).__contains__, itertools.count())
        self.ids |= zip([piece for piece in pieces if piece not in self.ids], free, strict=False)

    def side(
        self, model: Family, special: Set[str], *, start: int | None = None, has_words: bool = True
    ) -> Side:
        """Added tokens are words, but for the controls and the `special` ones."""
        not_text = {*self.controls, *special}
        words = {i: t for i, t in self.added.items() if t.content not in not_text}
        for token in words.values():
            self._check_word(token, has_words)
        # A model need not have an id for a special token that it never reads.
        unused = {p for p in not_text if self.ids.get(p, 0) >= model.vocab_size}
        ids = {piece: i for piece, i in self.ids.items() if piece not in unused}
        if self.config.unk_token not in ids:
            raise InputError(f"{self.path} has no {self.config.unk_token}.")
        return renumber(
            self.subwords,
            in_order(ids, model.vocab_size, self.path),
            padding=model.pad_token_id,
            start=model.decoder_start_token_id if start is None else start,
            end=model.eos_token_id,
            unknown=ids[self.config.unk_token],
            not_text={ids[piece] for piece in not_text & ids.keys()},
            suppressed=model.suppressed_ids,
            added=words.keys(),
            byte_level=self.byte_level,
        )

    def _check_word(self, token: AddedToken, has_words: bool) -> None:
        # SentencePiece drops the spaces around a word in any case.
        flags = ["single_word", *["lstrip", "rstrip"] * self.byte_level]
        faults = [f"with {flag}=true" for flag in flags if getattr(token, flag)]
        if faults := faults if has_words else ["in a model of this family"]:
            raise InputError(
                f"The tokenizer in {self.path.parent} has the added word {token.content!r}, which "
                f"cannot be imported {faults[0]}."
            )


def _pieces(subwords: sentencepiece.SentencePieceProcessor) -> list[str]:
    return subwords.id_to_piece(list(range(len(subwords))))


def _controls(subwords: sentencepiece.SentencePieceProcessor) -> set[str]:
    return {piece for i, piece in enumerate(_pieces(subwords)) if subwords.is_control(i)}
