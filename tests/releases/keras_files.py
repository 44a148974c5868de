"""Writes a release's `.keras` files into the working folder, and returns what they compute."""

import keras
import numpy as np

import keras_transformer as kt
from tests.releases import answers

SHAPE = {"num_layers": 1, "d_model": 16, "num_heads": 2, "d_ff": 16}
ROTARY = {"position_scheme": "rotary", "rotary_base": 50.0, "rotary_layout": "halves"}
RELATIVE = {"position_scheme": "relative", "relative_buckets": 8, "relative_max_distance": 9}
LEAN = {"norm": "rms", "use_bias": False, "num_kv_heads": 1, "attention_scale": 0.7}


def record_layers():
    layers = kt.layers
    block = {"num_heads": 2, "d_ff": 8}
    varied = block | {"gated": True, "norm_first": True, "activation": "gelu_tanh", "key_dim": 4}
    inputs = {side: keras.Input((None,), dtype="int32", name=side) for side in ("source", "target")}
    memory = layers.PositionalEmbedding(10, 8, position_layout="halves")(inputs["source"])
    memory = layers.EncoderLayer(**block, **RELATIVE)(memory)
    memory = layers.Encoder(num_layers=1, **varied, **ROTARY, **LEAN)(memory)
    embedding = layers.PositionalEmbedding(10, 8, add_positions=False)
    x = layers.PositionEncoding(learned=True, max_length=6)(embedding(inputs["target"]))
    x = layers.DecoderLayer(**block, **LEAN)(x, memory)
    x = layers.Decoder(num_layers=1, **varied, **RELATIVE)(x, memory)
    x += layers.MultiHeadAttention(2, 4, num_kv_heads=1)(x, memory)
    x += layers.MultiHeadAttention(2, 4, **ROTARY)(x, x)
    x = layers.FeedForward(d_ff=8)(x)
    tied, untied = layers.Logits(embedding, use_bias=True), layers.Logits(embedding, tied=False)
    model = keras.Model(inputs, tied(x) + untied(x))

    offered = [getattr(layers, name) for name in layers.__all__]
    kinds = {kind for kind in offered if keras.Layer in getattr(kind, "__mro__", ())}
    if missing := kinds - set(map(type, model.layers)):
        raise SystemExit(f"Add {missing} to the model of every layer.")
    # Else biases and norms, which all start alike, could change places unseen.
    chance = np.random.default_rng(0)
    model.set_weights([chance.normal(0, 0.5, weight.shape) for weight in model.weights])
    model.save("layers.keras")
    return answers.outputs(model)


def record_compiled_models():
    untied = {"share_embeddings": False, "tie_output": False, "output_bias": True}
    whole = kt.Transformer(10, **SHAPE, dropout=0.0, **RELATIVE, **LEAN, **untied)
    adapted = kt.Transformer(10, **SHAPE, dropout=0.0, **ROTARY, gated=True)
    adapted.enable_lora(2, lora_alpha=6)
    rounded = kt.Transformer(10, **SHAPE, dropout=0.0, **untied)
    rounded.encoder.trainable = False
    rounded.enable_lora(2)
    rounded.quantize("int8")
    schedule = kt.WarmupSchedule(16, 10, peak_rate=0.02)
    return {
        "compiled": _record_compiled("compiled", whole, kt.Muon(schedule)),
        "lora": _record_compiled("lora", adapted, keras.optimizers.Adam(0.02)),
        "int8": _record_compiled("int8", rounded, keras.optimizers.Adam(0.02)),
    }


def _record_compiled(name, model, optimizer):
    metrics = [kt.TokenAccuracy(), kt.Perplexity()]
    model.compile(optimizer, kt.TokenCrossentropy(0.2), metrics=metrics)
    for _ in range(3):
        saved = answers.outputs_after_an_update(model)
    model.save(f"{name}.keras")
    return {"saved": saved, "updated": answers.outputs_after_an_update(model)}
