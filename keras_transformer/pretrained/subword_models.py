"""SentencePiece models that cut text as other tokenizers do."""

from collections.abc import Iterable, Mapping

from sentencepiece import sentencepiece_model_pb2

from keras_transformer.text.byte_pairs import in_latin_1
from keras_transformer.text.subwords import BOUNDARY, BYTE_PIECE

_Model = sentencepiece_model_pb2.ModelProto  # type: ignore[attr-defined]
_Piece = _Model.SentencePiece
_UNKNOWN = "<unk>"


def unigram_model(scores: Mapping[str, float], charsmap: bytes, *, has_bytes: bool) -> bytes:
    """`charsmap` is the compiled normalisation, or empty."""
    return _model("UNIGRAM", scores, has_bytes, precompiled_charsmap=charsmap)


def bpe_model(
    pieces: Iterable[str], merged: Iterable[str], charsmap: bytes, *, has_bytes: bool
) -> bytes:
    """`merged` has what each merge makes, in their order."""
    return _model("BPE", _ranked(pieces, merged), has_bytes, precompiled_charsmap=charsmap)


def byte_level_model(pieces: Iterable[str], merged: Iterable[str]) -> bytes:
    scores = {in_latin_1(piece): score for piece, score in _ranked(pieces, merged).items()}
    unchanged = ("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces")
    return _model("BPE", scores, False, **dict.fromkeys(unchanged, False))


def _ranked(pieces: Iterable[str], merged: Iterable[str]) -> dict[str, float | None]:
    """A longer piece that no merge makes has no score."""
    ranks = {piece: -rank for rank, piece in enumerate(dict.fromkeys(merged))}
    return {piece: ranks.get(piece, -len(ranks) if len(piece) == 1 else None) for piece in pieces}


def _model(
    kind: str, scores: Mapping[str, float | None], has_bytes: bool, **normalizer: object
) -> bytes:
    model = _Model(
        trainer_spec={"model_type": kind, "byte_fallback": has_bytes},
        normalizer_spec=normalizer,
    )
    model.pieces.add(piece=_UNKNOWN, type=_Piece.UNKNOWN)
    for piece, score in scores.items():
        if has_bytes and BYTE_PIECE.fullmatch(piece):
            model.pieces.add(piece=piece, type=_Piece.BYTE)
        elif piece != _UNKNOWN and BOUNDARY not in piece:
            kind_of_piece = _Piece.CONTROL if score is None else _Piece.NORMAL
            model.pieces.add(piece=piece, score=score or 0, type=kind_of_piece)
    return model.SerializeToString()
