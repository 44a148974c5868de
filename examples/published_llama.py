"""A published Llama, SmolLM2, built from our layers. It continues a text with a cache.

It downloads 270 MB, and needs `pip install huggingface_hub safetensors tokenizers`.
"""

import json
from pathlib import Path

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import keras_transformer as kt

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def load() -> keras.Sequential:
    config = json.loads(Path(hf_hub_download(NAME, "config.json")).read_text())
    embedding = kt.layers.PositionalEmbedding(
        config["vocab_size"],
        config["hidden_size"],
        add_positions=False,
        scale=False,
        mask_zero=False,
    )
    decoder = kt.layers.Decoder(
        num_layers=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        num_kv_heads=config["num_key_value_heads"],
        d_ff=config["intermediate_size"],
        cross_attention=False,
        activation="silu",
        gated=True,
        use_bias=False,
        dropout=0.0,
        norm="rms",
        norm_first=True,
        norm_epsilon=config["rms_norm_eps"],
        position_scheme="rotary",
        rotary_base=config["rope_theta"],
        rotary_layout="halves",
    )
    ids = keras.Input((None,), dtype="int32")
    model = keras.Sequential([ids, embedding, decoder, kt.layers.Logits(embedding)])

    tensors = load_file(hf_hub_download(NAME, "model.safetensors"))
    embedding.embeddings.assign(tensors["model.embed_tokens.weight"].astype("float32"))
    decoder.final_norm.gamma.assign(tensors["model.norm.weight"].astype("float32"))
    for i, block in enumerate(decoder.blocks):
        attention, ffn = block.self_attention, block.feed_forward
        for name, weight in {
            "input_layernorm": block.self_attention_residual.norm.gamma,
            "self_attn.q_proj": attention.query_projection.kernel,
            "self_attn.k_proj": attention.key_projection.kernel,
            "self_attn.v_proj": attention.value_projection.kernel,
            "self_attn.o_proj": attention.output_projection.kernel,
            "post_attention_layernorm": block.feed_forward_residual.norm.gamma,
            "mlp.gate_proj": ffn.inner.kernel,
            "mlp.up_proj": ffn.linear.kernel,
            "mlp.down_proj": ffn.outer.kernel,
        }.items():
            stored = tensors[f"model.layers.{i}.{name}.weight"].astype("float32")
            weight.assign(stored.T.reshape(weight.shape))  # PyTorch puts the outputs first.
    return model


def continued(model: keras.Sequential, prompt: str, new_tokens: int) -> str:
    embedding, decoder, logits = model.layers
    tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
    ids = unread = tokenizer.encode(prompt).ids
    cache = decoder.empty_cache(1)
    for _ in range(new_tokens):
        x, cache = decoder.step(embedding(np.array([unread])), cache)
        unread = [int(keras.ops.argmax(logits(x[:, -1])))]
        ids = ids + unread
    return tokenizer.decode(ids)


if __name__ == "__main__":
    print(continued(load(), "The capital of France is", new_tokens=12))
