"""Byte-level BPE, as in GPT-2 and BART (Radford et al., 2019).

TensorFlow Serving has no op for it. But SentencePiece's BPE merges in the same way, if each byte is
one character to it, and each piece scores by the rank of its merge.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_transformer.text.subwords import BOUNDARY, Located, SentencePiece, by_line
from keras_transformer.text.tables import groups_of, split_at, sums_before

# In a piece, a byte that is visible in Latin-1 stands for itself. The others follow from U+0100.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHERS = [byte for byte in range(256) if byte not in _VISIBLE]
_TO_LATIN_1 = dict(enumerate(_OTHERS, 0x100))

_SPACE = r"\t-\r\x{85}\pZ"
_WORD = rf"'(?:s|t|re|ve|m|ll|d)| ?\pL+| ?\pN+| ?[^{_SPACE}\pL\pN\x00]+|[{_SPACE}]+"


def in_latin_1(piece: str) -> str:
    """The piece as the SentencePiece model has it: a character for each byte."""
    return piece.translate(_TO_LATIN_1)


class BytePairs(SentencePiece):
    """Every byte of a line is in one of its tokens, and no space is added before the first."""

    def __init__(self, model: bytes, ids: Mapping[str, int], unknown_id: int) -> None:
        own_ids = {in_latin_1(piece): i for piece, i in ids.items()}
        super().__init__(model, {p: i for p, i in own_ids.items() if BOUNDARY not in p}, unknown_id)
        self._sizes = np.ones(max(unknown_id, *ids.values()) + 1, np.int32)
        self._sizes[list(ids.values())] = list(map(len, ids))

    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        words, line_of = _words(lines)
        ids = super().encode(words)
        return by_line(ids.values, ids.row_splits, line_of, lines)

    def locate(self, lines: tf.Tensor) -> Located:
        ids = self.encode(lines)
        sizes = tf.gather(self._sizes, ids.values)
        starts = sums_before(sizes, groups_of(ids.row_splits))
        return ids, starts, starts + sizes

    def spell(self, piece: str) -> bytes:
        return in_latin_1(piece).encode("latin-1", errors="replace")


def _words(lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The stretches that no merge crosses, with a character for each byte, and each one's line."""
    # The last space before a word belongs to it. The original says so by a lookahead.
    lines = tf.strings.regex_replace(lines, f"[{_SPACE}][^{_SPACE}]", rf"{BOUNDARY}\0")
    lines = tf.strings.regex_replace(lines, _WORD, rf"\0{BOUNDARY}")
    lines = tf.strings.unicode_transcode(lines, "ISO-8859-1", "UTF-8")
    words, line_of, _ = split_at(lines, BOUNDARY)
    return words, line_of
