"""A mistake gets an error that shows what was expected and what was received."""

import re

import keras
import numpy as np
import pytest

from keras_transformer import layers
from tests.layers.helpers import array, floats

BLOCK = {"num_heads": 2, "d_ff": 8}
X, MEMORY = floats(2, 5, 6), floats(2, 4, 6)


def ones(*shape):
    return np.ones(shape, bool)


def attention(*inputs, **masks):
    return layers.MultiHeadAttention(2, 3)(*inputs, **masks)


def encoder(x=X, **options):
    layer = layers.Encoder(num_layers=1, **BLOCK, **options)
    layer(x)
    return layer


def decoder_step(x, cache_rows):
    layer = layers.DecoderLayer(**BLOCK)
    layer(X, MEMORY)
    return layer.step(x, layer.empty_cache(cache_rows), layer.project_memory(MEMORY))


MISTAKES = {
    "rank": (lambda: encoder(X[0]), "(batch, length, width)", "(5, 6)"),
    "symbolic rank": (lambda: encoder(keras.Input((6,))), "(batch, length, width)", "(None, 6)"),
    "unknown width": (lambda: encoder(keras.Input((5, None))), "known width", "(None, 5, None)"),
    "another width": (lambda: encoder()(floats(2, 5, 4)), "(None, None, 6)", "(2, 5, 4)"),
    "head count": (lambda: encoder(floats(2, 5, 7)), "`num_heads` divides", "7 and num_heads=2"),
    "no heads": (lambda: layers.MultiHeadAttention(0, 4), "positive integer", "num_heads=0"),
    "float size": (lambda: layers.FeedForward(8.0), "positive integer", "d_ff=8.0"),
    "rate": (lambda: encoder(ffn_dropout=1.0), "below 1", "ffn_dropout=1.0"),
    "misspelt option": (lambda: encoder(norm_frist=True), "Unrecognized", "norm_frist"),
    "one channel": (lambda: encoder(floats(2, 5, 1)), "width of 1", "normalisation would erase"),
    "mask": (lambda: encoder()(X, mask=ones(2, 4)), "`mask`", "(2, 5)", "(2, 4)"),
    "mask rank": (lambda: encoder()(X, mask=ones(2, 5, 5)), "(2, 5)", "(2, 5, 5)"),
    "turned mask": (
        lambda: attention(X, MEMORY, attention_mask=ones(2, 4, 5)),
        "(batch, queries, keys) = (2, 5, 4)",
        "(2, 4, 5)",
    ),
    "padding mask as attention mask": (
        lambda: attention(X, X, attention_mask=ones(2, 5)),
        "(queries, keys) = (5, 5)",
        "(2, 5)",
    ),
    "mask heads": (
        lambda: attention(X, X, attention_mask=ones(2, 3, 5, 5)),
        "(2, 2, 5, 5)",
        "(2, 3, 5, 5)",
    ),
    "batch sizes": (lambda: attention(X, floats(3, 4, 6)), "(2, None, 6)", "(3, 4, 6)"),
    "keys and values": (lambda: attention(X, MEMORY, X), "`key`", "(2, 4, 6)", "(2, 5, 6)"),
    "target's mask on the memory": (
        lambda: layers.DecoderLayer(**BLOCK)(X, MEMORY, memory_mask=ones(2, 5)),
        "`memory_mask`",
        "(2, 4)",
        "(2, 5)",
    ),
    "no memory": (lambda: layers.DecoderLayer(**BLOCK)(X), "none", "cross_attention=False"),
    "unwanted memory": (
        lambda: layers.DecoderLayer(**BLOCK, cross_attention=False)(X, MEMORY),
        "expects no memory",
    ),
    "FFN rank": (lambda: layers.FeedForward(8)(floats(6)), "(batch, ..., width)", "(6,)"),
    "ids rank": (lambda: layers.PositionalEmbedding(9, 6)(np.ones(3)), "(batch, length)", "(3,)"),
    "pretrained": (lambda: layers.PositionalEmbedding(9, 6, pretrained=X[0]), "(9, 6)", "(5, 6)"),
    "positions": (
        lambda: layers.PositionEncoding()(X[:, :1], positions=np.arange(5)),
        "`positions` of shape (length) = (1,)",
        "(5,)",
    ),
    "no limit": (lambda: layers.PositionEncoding(learned=True), "max_length=None"),
    "layout": (lambda: layers.PositionEncoding(layout="split"), "'halves'", "'split'"),
    "norm": (lambda: encoder(norm="batch"), "'layer', 'rms'", "norm='batch'"),
    "groups": (lambda: encoder(num_kv_heads=3), "must divide", "num_kv_heads=3 and num_heads=2"),
    "scale": (lambda: encoder(attention_scale=0.0), "above 0", "attention_scale=0.0"),
    "scheme": (lambda: encoder(position_scheme="alibi"), "'rotary', 'relative'", "'alibi'"),
    "odd rotary width": (lambda: encoder(position_scheme="rotary"), "even `key_dim`", "3"),
    "rotary layout": (
        lambda: encoder(position_scheme="rotary", rotary_layout="x"),
        "'halves'",
        "'x'",
    ),
    "idle base": (
        lambda: encoder(rotary_base=500.0),
        "position_scheme='rotary'",
        "rotary_base=500",
    ),
    "idle buckets": (
        lambda: layers.MultiHeadAttention(2, 4, position_scheme="rotary", relative_buckets=8),
        "position_scheme='relative'",
        "relative_buckets=8",
    ),
    "short distance": (
        lambda: encoder(position_scheme="relative", relative_max_distance=16),
        "above half",
        "relative_max_distance=16",
    ),
    "idle learned positions": (
        lambda: layers.PositionalEmbedding(9, 6, add_positions=False, learned_positions=True),
        "add_positions=False",
        "learned_positions=True",
    ),
    "bias": (
        lambda: encoder()(X, attention_bias=floats(5, 4)),
        "`attention_bias`",
        "(5, 5)",
        "(5, 4)",
    ),
    "bias beside the relative one": (
        lambda: encoder(position_scheme="relative")(X, attention_bias=floats(1, 3, 5, 5)),
        "`attention_bias`",
        "(1, 3, 5, 5)",
    ),
    "mask as bias": (
        lambda: attention(X, X, attention_bias=ones(5, 5)),
        "booleans",
        "attention_mask",
    ),
    "tied to no embedding": (
        lambda: layers.Logits(keras.layers.Dense(3)),
        "PositionalEmbedding",
        "Dense",
    ),
    "tied to an unused embedding": (
        lambda: layers.Logits(layers.PositionalEmbedding(9, 6, name="words"))(X),
        "tied to the embedding 'words'",
    ),
    "step mask": (
        lambda: (stack := encoder(causal=True)).step(X, stack.empty_cache(2), mask=ones(2, 4)),
        "`mask`",
        "(2, 5)",
        "(2, 4)",
    ),
    "cache before building": (lambda: layers.DecoderLayer(**BLOCK).empty_cache(1), "build"),
    "step that is not causal": (lambda: encoder().step(X, [{}]), "causal=False"),
    "step rank": (lambda: decoder_step(X[:, 0], 2), "(2, None, 6)", "(2, 6)"),
    "step rows": (lambda: decoder_step(X, 4), "(4, None, 6)", "(2, 5, 6)"),
    "context rows": (lambda: decoder_step(floats(1, 2, 6), 1), "context's 2 rows", "Received 1"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_the_error_shows_what_was_expected_and_received(name):
    mistake, *parts = MISTAKES[name]
    with pytest.raises(ValueError, match="(?s)" + ".*".join(map(re.escape, parts))):
        mistake()


def test_odd_widths_work():
    x = layers.PositionEncoding()(floats(2, 5, 7))
    output = array(layers.EncoderLayer(**BLOCK, key_dim=3)(x))
    assert output.shape == (2, 5, 7)
    np.testing.assert_allclose(output.std(axis=-1), 1, atol=1e-3)
