"""The smallest Marian model that can be imported, with random weights."""

import json

import numpy as np
import safetensors.numpy
import sentencepiece

from keras_transformer.training import synthetic_pairs

WIDTH = 16


def write_marian_folder(folder):
    folder.mkdir()
    vocabulary = ["</s>", "<unk>", *sorted(_write_subword_models(folder)), "<pad>"]
    size = len(vocabulary)
    config = {"model_type": "marian", "d_model": WIDTH, "vocab_size": size, "num_beams": 3}
    config |= {"decoder_start_token_id": size - 1, "bad_words_ids": [[size - 1]]}
    config |= {"max_position_embeddings": 128, "activation_function": "swish"}
    for stack in ("encoder", "decoder"):
        config |= {f"{stack}_layers": 1, f"{stack}_attention_heads": 2, f"{stack}_ffn_dim": WIDTH}
    for name, content in {
        "config.json": config,
        "vocab.json": {piece: i for i, piece in enumerate(vocabulary)},
        "tokenizer_config.json": {"source_lang": "en", "target_lang": "de"},
    }.items():
        (folder / name).write_text(json.dumps(content))
    safetensors.numpy.save_file(_tensors(size), folder / "model.safetensors")


def _write_subword_models(folder):
    """Returns their pieces. They do not normalise, since NFKC's table takes 240 kB in each."""
    pieces = set()
    sides = zip(*synthetic_pairs(400), strict=True)
    for side, texts in zip(("source", "target"), sides, strict=True):
        path = folder / f"{side}.spm"
        with path.open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(texts),
                model_writer=file,
                vocab_size=80,
                normalization_rule_name="identity",
                minloglevel=2,
            )
        processor = sentencepiece.SentencePieceProcessor(str(path))
        pieces.update(processor.id_to_piece(list(range(3, len(processor)))))
    return pieces


def _tensors(size):
    shapes = {"model.shared.weight": (size, WIDTH), "final_logits_bias": (1, size)}
    for stack, attentions in [("encoder", ["self"]), ("decoder", ["self", "encoder"])]:
        dense = ["fc1", "fc2", *(f"{a}_attn.{p}_proj" for a in attentions for p in [*"qkv", "out"])]
        norms = ["final_layer_norm", *(f"{a}_attn_layer_norm" for a in attentions)]
        for name in dense + norms:
            prefix = f"model.{stack}.layers.0.{name}"
            shapes[f"{prefix}.weight"] = (WIDTH, WIDTH) if name in dense else (WIDTH,)
            shapes[f"{prefix}.bias"] = (WIDTH,)
    chance = np.random.default_rng(0)
    return {name: chance.normal(size=shape).astype("float32") for name, shape in shapes.items()}
