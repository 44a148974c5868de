"""The files of BART, mBART, M2M-100 and NLLB as they are published, made without transformers."""

import collections
import functools
import io
import itertools
import re

import numpy as np
import safetensors.numpy
import sentencepiece

from keras_transformer.training import synthetic_pairs
from tests.pretrained.folders import SHAPE, write_json

NLLB_CODES = ["deu_Latn", "eng_Latn", "fra_Latn", "por_Latn", "zho_Hans", "zho_Hant"]
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
TEXTS = [text for pair in synthetic_pairs(400) for text in pair]
# What each family's published config.json has, beside its sizes.
_OF_MBART = {
    **{"model_type": "mbart", "scale_embedding": True, "add_bias_logits": False, "_num_labels": 3},
    **{"normalize_before": True, "normalize_embedding": True, "add_final_layer_norm": True},
    **{"static_position_embeddings": False, "output_past": True, "classif_dropout": 0.0},
    "forced_eos_token_id": 2,
}
_OF_M2M = {"model_type": "m2m_100", "decoder_start_token_id": 2, "encoder_layerdrop": 0.05}
CONFIGS = {
    "bart": {"model_type": "bart", "forced_bos_token_id": 0, "decoder_start_token_id": 2},
    "mbart": _OF_MBART,
    "mbart50": _OF_MBART | {"tokenizer_class": "MBart50Tokenizer", "decoder_start_token_id": 2},
    "m2m_100": _OF_M2M,
    "nllb": _OF_M2M | {"tokenizer_class": "NllbTokenizer"},
}


def write_model(folder, kind, **config):
    folder.mkdir()
    size = _write_bytes(folder) if kind == "bart" else _write_subwords(folder, kind)
    config = {"vocab_size": size, **SHAPE, **CONFIGS[kind], **config}
    if kind == "mbart":  # Into German.
        config["decoder_start_token_id"] = size - 24
    write_json(folder / "config.json", config)
    safetensors.numpy.save_file(_tensors(config), folder / "model.safetensors", {"format": "pt"})
    return folder


@functools.cache
def _subword_model(model_type):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=model,
        model_type=model_type,
        vocab_size=200,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    return model.getvalue()


def _write_subwords(folder, kind):
    """Returns the model's number of ids."""
    model = _subword_model("unigram" if kind.startswith("mbart") else "bpe")
    (folder / "sentencepiece.bpe.model").write_bytes(model)
    subwords = sentencepiece.SentencePieceProcessor(model_proto=model)
    pieces = SPECIAL + subwords.id_to_piece(list(range(3, len(subwords))))
    if kind == "m2m_100":
        write_json(folder / "vocab.json", _numbered(SPECIAL + sorted(pieces[4:])))
    if kind == "nllb":
        added = enumerate([*NLLB_CODES, "<mask>"], len(pieces))
        added = {i: {"content": token, "special": True} for i, token in added}
        config = {"added_tokens_decoder": added, "additional_special_tokens": NLLB_CODES}
        write_json(folder / "tokenizer_config.json", config)
    after = {"mbart": 25 + 1, "mbart50": 52 + 1, "m2m_100": 100 + 8, "nllb": len(NLLB_CODES) + 3}
    return len(pieces) + after[kind]


@functools.cache
def byte_pairs():
    """The alphabet and the merges that BPE learns, as GPT-2 writes them."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = (chr(code) for code in itertools.count(256))
    alphabet = [chr(byte) if byte in visible else next(others) for byte in range(256)]
    found = re.findall(r" ?\w+", " ".join(TEXTS[:100]))
    words, merges = [" ".join(alphabet[byte] for byte in word.encode()) for word in found], []
    for _ in range(80):
        pairs = collections.Counter(p for word in words for p in itertools.pairwise(word.split()))
        merges.append(" ".join(pairs.most_common(1)[0][0]))
        pattern = re.compile(rf"(?<!\S){re.escape(merges[-1])}(?!\S)")
        words = [pattern.sub(merges[-1].replace(" ", ""), word) for word in words]
    return alphabet, merges


def _write_bytes(folder):
    alphabet, merges = byte_pairs()
    pieces = [*SPECIAL, *sorted(alphabet + [merge.replace(" ", "") for merge in merges]), "<mask>"]
    write_json(folder / "vocab.json", _numbered(pieces))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *merges, ""]), "utf-8")
    return len(pieces)


def _numbered(pieces):
    return {piece: i for i, piece in enumerate(pieces)}


def _tensors(config):
    width, inner, kind = config["d_model"], config["encoder_ffn_dim"], config["model_type"]
    shapes = {"model.shared.weight": (config["vocab_size"], width)}
    for stack, attentions in [("encoder", ["self"]), ("decoder", ["self", "encoder"])]:
        layer = {"fc1": (inner, width), "fc2": (width, inner), "final_layer_norm": (width,)}
        layer |= {f"{a}_attn.{p}_proj": (width, width) for a in attentions for p in [*"qkv", "out"]}
        layer |= {f"{a}_attn_layer_norm": (width,) for a in attentions}
        parts = {f"layers.0.{name}": shape for name, shape in layer.items()}
        if kind != "bart":
            parts["layer_norm"] = (width,)
        if kind != "m2m_100":
            parts["layernorm_embedding"] = (width,)
            positions = (config["max_position_embeddings"] + 2, width)
            shapes[f"model.{stack}.embed_positions.weight"] = positions
        for name, shape in parts.items():
            shapes |= {
                f"model.{stack}.{name}.weight": shape,
                f"model.{stack}.{name}.bias": shape[:1],
            }
    chance = np.random.default_rng(0)
    return {
        name: chance.normal(bool(re.search("norm.*weight", name)), 0.4, shape).astype("float32")
        for name, shape in shapes.items()
    }
