"""A SentencePiece model that itself gives the ids of a vocabulary, for use outside our graph."""

from sentencepiece import sentencepiece_model_pb2

from keras_transformer.common.errors import InputError
from keras_transformer.text.vocabulary import Vocabulary

_Piece = sentencepiece_model_pb2.ModelProto.SentencePiece  # type: ignore[attr-defined]


def renumbered_model(vocabulary: Vocabulary) -> bytes:
    if vocabulary.byte_level or vocabulary.added_ids:
        kind = "works on bytes" if vocabulary.byte_level else "has added words"
        raise InputError(f"No SentencePiece model gives this tokenizer's ids: it {kind}.")
    model = sentencepiece_model_pb2.ModelProto.FromString(vocabulary.model)  # type: ignore[attr-defined]
    own = {piece.piece: piece for piece in model.pieces}
    if tuple(own) == vocabulary.pieces:
        return vocabulary.model

    numbered = set(vocabulary.pieces)
    unwritten = (_Piece.CONTROL, _Piece.UNKNOWN, _Piece.UNUSED)
    if lost := [t for t, piece in own.items() if t not in numbered and piece.type not in unwritten]:
        raise InputError(
            f"No SentencePiece model gives this tokenizer's ids: {len(lost)} of its pieces, such "
            f"as {lost[0]!r}, have none."
        )

    controls = {0, vocabulary.start_id, vocabulary.end_id, *vocabulary.banned_ids}
    lowest_score = min(piece.score for piece in own.values()) - 1
    pieces = []
    for i, text in enumerate(vocabulary.pieces):
        if i == vocabulary.unknown_id:
            pieces.append(_Piece(piece=text, type=_Piece.UNKNOWN))
        elif i in controls:
            pieces.append(_Piece(piece=text, type=_Piece.CONTROL))
        else:  # A piece of the other language is written, but never chosen.
            pieces.append(own.get(text, _Piece(piece=text, type=_Piece.UNUSED, score=lowest_score)))

    result = type(model)(
        pieces=pieces, trainer_spec=model.trainer_spec, normalizer_spec=model.normalizer_spec
    )
    result.trainer_spec.vocab_size = len(pieces)
    special = {"bos": vocabulary.start_id, "eos": vocabulary.end_id, "unk": vocabulary.unknown_id}
    for name, i in {"pad": 0, **special}.items():
        setattr(result.trainer_spec, f"{name}_id", i)
        setattr(result.trainer_spec, f"{name}_piece", vocabulary.pieces[i])
    return result.SerializeToString()
