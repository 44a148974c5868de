"""T5's files, made without transformers."""

import functools
import io

import numpy as np
import safetensors.numpy
import sentencepiece

from keras_transformer.training import synthetic_pairs
from tests.pretrained.folders import write_json

SHAPE = {"d_model": 16, "d_kv": 6, "num_heads": 2, "d_ff": 24, "num_layers": 1}
PREFIXES = {"de": "into German: ", "fr": "into French: "}
TASKS = {f"translation_en_to_{lang}": {"prefix": prefix} for lang, prefix in PREFIXES.items()}
SENTINELS = 10


@functools.cache
def subword_model(*, like_madlad=False):
    """With no bytes and no start token, as T5's. MADLAD-400's has other ids, and language tags."""
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    if like_madlad:
        ids = {"unk_id": 0, "bos_id": 1, "eos_id": 2, "user_defined_symbols": ["<2de>", "<2fr>"]}
    texts = [text for pair in synthetic_pairs(400) for text in pair] + [*PREFIXES.values()] * 20
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=150,
        hard_vocab_limit=False,
        minloglevel=2,
        **ids,
    )
    return model.getvalue()


def write_subwords(folder, **options):
    """Returns the model's number of ids."""
    folder.mkdir(exist_ok=True)
    (folder / "spiece.model").write_bytes(subword_model(**options))
    pieces = len(sentencepiece.SentencePieceProcessor(model_proto=subword_model(**options)))
    return pieces + SENTINELS


def write_t5(folder, *, like_madlad=False):
    size = write_subwords(folder, like_madlad=like_madlad)
    own = {"pad_token_id": 1, "eos_token_id": 2} if like_madlad else {"task_specific_params": TASKS}
    write_json(folder / "config.json", {"model_type": "t5", "vocab_size": size, **SHAPE, **own})
    shapes = {"shared": (size, 16)}
    for stack, attentions in [("encoder", ["Self"]), ("decoder", ["Self", "EncDec"])]:
        layers = [
            {f"{kind}Attention.{p}": (16, 12) if p == "o" else (12, 16) for p in "qkvo"}
            for kind in attentions
        ] + [{"DenseReluDense.wi": (24, 16), "DenseReluDense.wo": (16, 24)}]
        layers[0]["SelfAttention.relative_attention_bias"] = (32, 2)
        shapes[f"{stack}.final_layer_norm"] = (16,)
        for i, layer in enumerate(layers):
            named = (layer | {"layer_norm": (16,)}).items()
            shapes |= {f"{stack}.block.0.layer.{i}.{name}": shape for name, shape in named}
    chance = np.random.default_rng(0)
    tensors = {f"{name}.weight": chance.normal(size=s).astype("f") for name, s in shapes.items()}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return folder
