"""Marian's files, made without transformers."""

import functools
import io
import json
import random

import sentencepiece

from keras_transformer.training.data.grammar import synthetic_pairs

TAGS = [">>fr<<", ">>de<<"]
SHAPE = {
    "d_model": 16,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 24,
    "max_position_embeddings": 128,
}


@functools.cache
def subword_models():
    """English and German, each with SentencePiece's defaults as in OPUS-MT: no bytes, NFKC."""
    models = []
    for texts in zip(*synthetic_pairs(400), strict=True):
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=model,
            vocab_size=120,
            hard_vocab_limit=False,
            minloglevel=2,
        )
        models.append(model.getvalue())
    return models


def write_tokenizer_files(folder, *, separate=False, pad_at=-1, tags=(), more=()):
    """Writes the SentencePiece models and vocabularies, and returns those of source and target."""
    pieces = []
    for side, model in zip(("source", "target"), subword_models(), strict=True):
        (folder / f"{side}.spm").write_bytes(model)
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        # Its last piece is left out: SentencePiece knows it, and the vocabulary does not.
        pieces.append(processor.id_to_piece(list(range(3, len(processor) - 1))))

    def write(name, words):
        words = sorted({*words, *tags, *more})
        random.Random(0).shuffle(words)
        order = ["</s>", "<unk>", *words]
        order.insert(pad_at % (len(order) + 1), "<pad>")
        vocabulary = {piece: i for i, piece in enumerate(order)}
        write_json(folder / name, vocabulary)
        return vocabulary

    if separate:
        return write("vocab.json", pieces[0]), write("target_vocab.json", [*pieces[1], "€", "£"])
    return (write("vocab.json", pieces[0] + pieces[1]),) * 2


def write_json(path, content):
    path.write_text(json.dumps(content))


def change_json(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)
