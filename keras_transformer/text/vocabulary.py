"""One side's subwords: a SentencePiece model, and the numbering that the network uses."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import tensorflow as tf

from keras_transformer.common.errors import InputError
from keras_transformer.text.byte_pairs import BytePairs
from keras_transformer.text.cleaning import as_strings, clean, one_line, plain_spaces, verbatim
from keras_transformer.text.subwords import (
    BYTE_PIECE,
    WORD_MARK,
    Located,
    SentencePiece,
    Subwords,
    WithAddedWords,
    processor_of,
)

_MAYBE_SPECIAL = re.compile(r"(<[^<>\s]+>|[^<\s]+)")


class Vocabulary:
    """Text to ids and back. Id 0 is padding, whatever the SentencePiece model calls 0.

    Args:
        model: A serialised SentencePiece model.
        pieces: The piece of each id.
        start_id, end_id, unknown_id: The special ids.
        banned_ids: Further ids that are not text, and that a search never emits.
        tag_ids: Pieces such as ">>fr<<", which at the start of a text name the target language.
        suppressed_ids: Ids that are text, but that a search never emits.
        added_ids: Words that are found whole in a text, before the rest is cut into subwords.
        byte_level: Whether the pieces are GPT-2's, and `model` merges their bytes.
    """

    def __init__(
        self,
        model: bytes,
        pieces: Sequence[str],
        *,
        start_id: int,
        end_id: int,
        unknown_id: int,
        banned_ids: Sequence[int] = (),
        tag_ids: Sequence[int] = (),
        suppressed_ids: Sequence[int] = (),
        added_ids: Sequence[int] = (),
        byte_level: bool = False,
    ) -> None:
        self.model = model
        self.pieces = tuple(pieces)
        self.start_id, self.end_id, self.unknown_id = start_id, end_id, unknown_id
        self.banned_ids, self.tag_ids = tuple(banned_ids), tuple(tag_ids)
        self.suppressed_ids, self.added_ids = tuple(suppressed_ids), tuple(added_ids)
        self.byte_level = byte_level
        special = {0, start_id, end_id, unknown_id, *banned_ids, *tag_ids}
        listed = {*special, *suppressed_ids, *added_ids}
        if strays := sorted(i for i in listed if not 0 <= i < len(pieces)):
            raise InputError(f"Special ids {strays} do not fit {len(self.pieces)} pieces.")

        self._special_ids = {self.pieces[i]: i for i in banned_ids}
        ids = {piece: i for i, piece in enumerate(self.pieces) if i not in special}
        words = {self.pieces[i]: ids.pop(self.pieces[i]) for i in added_ids}
        subwords = (BytePairs if byte_level else SentencePiece)(model, ids, unknown_id)
        self._subwords: Subwords = WithAddedWords(subwords, words) if words else subwords
        self._spellings = [
            b"" if i in special else self._subwords.spell(p) for i, p in enumerate(self.pieces)
        ]

    @classmethod
    def from_sentencepiece(cls, model: bytes) -> Self:
        """Keeps the model's order, puts padding first, and adds a start or end that it lacks."""
        processor = processor_of(model)
        order = [i for i in range(len(processor)) if i != processor.pad_id()]
        pieces = ["<pad>", *processor.id_to_piece(order)]

        def special(own_id: int, name: str) -> int:
            if own_id < 0:
                pieces.append(name)
            return len(pieces) - 1 if own_id < 0 else order.index(own_id) + 1

        start_id, end_id = special(processor.bos_id(), "<s>"), special(processor.eos_id(), "</s>")
        controls = {
            n for n, i in enumerate(order, 1) if processor.is_control(i) or processor.is_unused(i)
        }
        return cls(
            model,
            pieces,
            start_id=start_id,
            end_id=end_id,
            unknown_id=special(processor.unk_id(), "<unk>"),
            banned_ids=sorted(controls - {start_id, end_id}),
        )

    def __len__(self) -> int:
        return len(self.pieces)

    def describe(self) -> dict[str, Any]:
        """The constructor's arguments other than `model`, as they are stored."""
        names = ["start_id", "end_id", "unknown_id", "banned_ids", "tag_ids", "suppressed_ids"]
        # Where these stand, a release that would ignore them refuses the file.
        names += [name for name in ("added_ids", "byte_level") if getattr(self, name)]
        return {name: getattr(self, name) for name in (*names, "pieces")}

    def encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        """A string vector as ids, without start and end tokens."""
        if self.byte_level:  # Such a model has learnt to read text just as it is written.
            return self._subwords.encode(verbatim(text))
        text, tags = self.remove_tags(text)
        return self.add_tags(self.encode_words(text), tags)

    def encode_source(self, text: tf.Tensor) -> tf.RaggedTensor:
        """As `encode`, of a text that the model is to read whole."""
        return self.encode(text if self.byte_level else plain_spaces(text))

    def encode_prefix(self, prefix: str) -> list[int]:
        """The ids of what stands before every text. Here alone, "<s>" and its kin are tokens."""
        ids: list[int] = []
        parts = _MAYBE_SPECIAL.split(prefix)
        for are_special, run in itertools.groupby(parts, self._special_ids.__contains__):
            if are_special:
                ids += [self._special_ids[piece] for piece in run]
            elif words := "".join(run).strip():
                with tf.init_scope():  # A language tag counts only before text, so it gets some.
                    whole, rest = self.encode_source(as_strings([f"{words} .", "."])).to_list()
                ids += whole[: -len(rest)]
        return ids

    def encode_words(self, text: tf.Tensor, *, inner: bool = False) -> tf.RaggedTensor:
        """Of the text as one line. An `inner` one stands after other words."""
        line = one_line(text)
        if inner and self.byte_level:  # SentencePiece starts every text with a space.
            line = tf.strings.regex_replace(line, "^.", r" \0")
        return self._subwords.encode(line)

    def encode_with_offsets(self, line: tf.Tensor) -> Located:
        """As `encode_words`, of `one_line` text, with the bytes where each starts and ends."""
        return self._subwords.locate(line)

    def remove_tags(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each text without its language tag, and the tag's id (`unknown_id` if new), or 0."""
        if not self.tag_ids:
            return text, tf.zeros_like(text, tf.int32)
        tag = tf.strings.regex_replace(
            clean(text), r"(?s)^\s*(>>\S+?<<)?.*", r"\1", replace_global=False
        )
        matches = tf.equal(tag[:, None], [self.pieces[i] for i in self.tag_ids])
        tags = tf.reduce_sum(tf.where(matches, self.tag_ids, 0), axis=1)
        tags = tf.where(tf.equal(tags, 0) & tf.not_equal(tag, ""), self.unknown_id, tags)
        return tf.where(
            tags > 0, tf.strings.regex_replace(clean(text), r"^\s*>>\S+?<<", ""), text
        ), tags

    def add_tags(self, ids: tf.RaggedTensor, tags: tf.Tensor) -> tf.RaggedTensor:
        """Puts each tag that is not 0 before its row, unless the row is empty."""
        if not self.tag_ids:
            return ids
        tagged = (tags > 0) & (ids.row_lengths() > 0)
        return tf.concat([tf.ragged.boolean_mask(tags[:, None], tagged[:, None]), ids], axis=1)

    def decode(self, ids: tf.Tensor | tf.RaggedTensor) -> tf.Tensor:
        """Ids, along their last axis, as one line of valid text. Special ids write nothing."""
        return one_line(tf.strings.reduce_join(tf.gather(self.spellings, ids), axis=-1))

    @functools.cached_property
    def spellings(self) -> tf.Tensor:
        """The bytes that each id writes."""
        with tf.init_scope():
            return as_strings(list(self._spellings))

    @functools.cached_property
    def characters(self) -> frozenset[str]:
        """Those that stand in a piece. Of bytes, only the ones below 128 are characters."""
        return frozenset(b" ".join(self._spellings).decode(errors="ignore"))

    @functools.cached_property
    def texts(self) -> list[str]:
        """What each id writes. A byte that is no character is U+FFFD."""
        return list(map(_characters, self._spellings))

    @functools.cached_property
    def readable_pieces(self) -> Sequence[str]:
        """As SentencePiece writes pieces: "▁café", where a byte-level one is "ĠcafÃ©"."""
        if not self.byte_level:
            return self.pieces
        return [
            t.replace(" ", WORD_MARK) or p for t, p in zip(self.texts, self.pieces, strict=True)
        ]

    def lacks(self, character: str) -> bool:
        """Whether it becomes the unknown token. With pieces for bytes, nothing does."""
        return character not in self.characters and not self._has_bytes

    @functools.cached_property
    def _has_bytes(self) -> bool:
        return self.byte_level or any(map(BYTE_PIECE.fullmatch, self.pieces))

    @functools.cached_property
    def word_end_ids(self) -> list[int]:
        """Ids that end in a letter or a digit. The unknown token stands for a letter."""
        ends = self._ids_where(lambda spelling: _characters(spelling)[-1:].isalnum())
        return [*ends, self.unknown_id]

    @functools.cached_property
    def unwritable_ids(self) -> list[int]:
        """Ids that are not text, are suppressed, or hold a line break or a control character."""
        unfit = self._ids_where(
            lambda spelling: (
                not spelling
                or any(unicodedata.category(c) in ("Cc", "Zl", "Zp") for c in _characters(spelling))
            )
        )
        return sorted({*unfit, *self.suppressed_ids})

    @functools.cached_property
    def blank_ids(self) -> list[int]:
        return self._ids_where(
            lambda s: not s.decode(errors="replace").replace("\ufeff", "").strip()
        )

    @functools.cached_property
    def suffix_ids(self) -> list[int]:
        """Ids that start with a digit, or with a letter of a script that spaces its words."""
        suffixes = self._ids_where(
            lambda s: unicodedata.category(_characters(s)[:1] or " ") in ("Ll", "Lu", "Nd")
        )
        return [*suffixes, self.unknown_id]

    @functools.cached_property
    def word_start_ids(self) -> list[int]:
        return self._ids_where(lambda spelling: spelling.startswith(b" "))

    @functools.cached_property
    def character_start_ids(self) -> list[int]:
        """All but the bytes that continue a UTF-8 character."""
        return self._ids_where(lambda spelling: not b"\x80" <= spelling[:1] <= b"\xbf")

    def flags(self, ids: Sequence[int]) -> np.ndarray:
        """For each id of the vocabulary, whether it is among `ids`."""
        return np.isin(np.arange(len(self)), ids)

    def _ids_where(self, test: Callable[[bytes], bool]) -> list[int]:
        return [i for i, spelling in enumerate(self._spellings) if test(spelling)]


def _characters(spelling: bytes) -> str:
    return spelling.decode(errors="replace")
