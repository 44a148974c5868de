"""Cuts a line into subwords, inside the graph, and gives them the ids of a vocabulary."""

import abc
import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
import sentencepiece
import tensorflow as tf
import tensorflow_text

from keras_transformer.common.errors import InputError
from keras_transformer.text.characters import set_of
from keras_transformer.text.cleaning import as_strings
from keras_transformer.text.tables import Table, groups_of, split_at, sums_before

WORD_MARK = "▁"
BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
BOUNDARY = "\0"  # No text that is cut into subwords holds one.

# The ids, and for each of them the byte of its line where it starts and where it ends.
Located: TypeAlias = tuple[tf.RaggedTensor, tf.Tensor, tf.Tensor]


class Subwords(abc.ABC):
    """Takes a vector of valid text."""

    @abc.abstractmethod
    def locate(self, lines: tf.Tensor) -> Located: ...

    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        return self.locate(lines)[0]

    @abc.abstractmethod
    def spell(self, piece: str) -> bytes:
        """What the piece writes."""


class SentencePiece(Subwords):
    """`ids` has those of the pieces that are text. All others become `unknown_id`."""

    def __init__(self, model: bytes, ids: Mapping[str, int], unknown_id: int) -> None:
        processor = processor_of(model)
        own_pieces = processor.id_to_piece(list(range(len(processor))))
        # What the model does not know comes out as id "unknown", but as a piece it keeps its
        # spelling. A vocabulary shared with another model may hold that spelling.
        by_spelling = bool(ids.keys() - set(own_pieces))
        with tf.init_scope():
            if by_spelling:
                self._renumber = _look_up(ids, unknown_id)
            else:
                renumbering = tf.constant([ids.get(p, unknown_id) for p in own_pieces], tf.int32)
                self._renumber = lambda own_ids: tf.gather(renumbering, own_ids)
            self._splitter = tensorflow_text.SentencepieceTokenizer(
                model, out_type=tf.string if by_spelling else tf.int32
            )

    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        ids = self._splitter.tokenize(lines)
        return ids.with_flat_values(self._renumber(ids.flat_values))

    def locate(self, lines: tf.Tensor) -> Located:
        ids, *offsets = self._splitter.tokenize_with_offsets(lines)
        starts, ends = (tf.cast(offset.flat_values, tf.int32) for offset in offsets)
        return ids.with_flat_values(self._renumber(ids.flat_values)), starts, ends

    def spell(self, piece: str) -> bytes:
        if byte := BYTE_PIECE.fullmatch(piece):
            return bytes.fromhex(byte[1])
        return piece.replace(WORD_MARK, " ").encode()


class WithAddedWords(Subwords):
    """Finds whole `words` first, the longest where two start together, and cuts up the rest."""

    def __init__(self, rest: Subwords, words: Mapping[str, int]) -> None:
        self._rest, self._words = rest, words
        longest_first = sorted(words, key=len, reverse=True)
        self._pattern = "|".join("".join(map(set_of, word)) for word in longest_first)
        with tf.init_scope():
            self._id_of = _look_up(words, 0)

    def locate(self, lines: tf.Tensor) -> Located:
        marked = tf.strings.regex_replace(lines, self._pattern, rf"{BOUNDARY}\0{BOUNDARY}")
        parts, line_of, is_word = split_at(marked, BOUNDARY)
        sizes = tf.strings.length(parts)
        ids, starts, ends = self._rest.locate(tf.where(is_word, "", parts))

        # Each part has its subwords, or else its one word, which is put after all the subwords.
        own_splits = tf.cast(ids.row_splits, tf.int32)
        counts = tf.where(is_word, 1, own_splits[1:] - own_splits[:-1])
        splits = tf.concat([[0], tf.cumsum(counts)], 0)
        part_of = groups_of(splits)
        firsts = tf.where(is_word, tf.size(starts) + tf.range(tf.size(parts)), own_splits[:-1])
        places = tf.range(splits[-1]) + tf.gather(firsts - splits[:-1], part_of)

        def merged(of_subwords: tf.Tensor, of_words: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.concat([of_subwords, of_words], 0), places)

        offsets = tf.gather(sums_before(sizes, line_of), part_of)
        return (
            by_line(merged(ids.values, self._id_of(parts)), splits, line_of, lines),
            merged(starts, tf.zeros_like(sizes)) + offsets,
            merged(ends, sizes) + offsets,
        )

    def spell(self, piece: str) -> bytes:
        return piece.encode() if piece in self._words else self._rest.spell(piece)


def by_line(
    ids: tf.Tensor, splits: tf.Tensor, line_of: tf.Tensor, lines: tf.Tensor
) -> tf.RaggedTensor:
    """Ids that `splits` divides among the parts of lines, as a row for each line."""
    first_parts = tf.searchsorted(line_of, tf.range(tf.size(lines) + 1))
    row_splits = tf.cast(tf.gather(splits, first_parts), tf.int64)
    return tf.RaggedTensor.from_row_splits(ids, row_splits, validate=False)


def processor_of(model: bytes) -> sentencepiece.SentencePieceProcessor:
    try:
        processor = sentencepiece.SentencePieceProcessor()
        processor.LoadFromSerializedProto(model)
    except (RuntimeError, ValueError, OSError) as error:
        raise InputError("This is not a SentencePiece model, or it is damaged.") from error
    return processor


def _look_up(ids: Mapping[str, int], default: int) -> Callable[[tf.Tensor], tf.Tensor]:
    table = Table.of(as_strings(list(ids)), tf.constant(np.array([*ids.values()], np.int32)))
    return lambda pieces: table.get(pieces, default)
