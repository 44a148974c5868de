"""With its weights, our attention equals `keras.layers.MultiHeadAttention`."""

import functools

import keras
import numpy as np
import pytest

from keras_transformer import layers
from tests.layers.helpers import assert_close, floats, gradients, lengths_mask, masked, randomised

NARROWING = (floats(2, 5, 4) > 0) | (np.arange(4) == 0)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({}, {}),
        ({"value_dim": 5}, {"attention_mask": NARROWING}),
        ({"use_bias": False}, {"use_causal_mask": True, "value_mask": lengths_mask([4, 2], 4)}),
        ({}, {"key_mask": lengths_mask([1, 4], 4)}),
    ],
)
def test_outputs_scores_and_gradients_are_equal(options, arguments):
    inputs = [floats(2, 5, 6), floats(2, 4, 7), floats(2, 4, 8)]
    theirs = keras.layers.MultiHeadAttention(2, 3, **options)
    ours = layers.MultiHeadAttention(2, 3, **options)
    for layer in (theirs, ours):
        layer.build(*(x.shape for x in inputs))
    ours.set_weights(randomised(theirs).get_weights())

    def results(layer):
        def call(query, *others):
            query = masked(query, lengths_mask([5, 3], 5))
            return layer(query, *others, return_attention_scores=True, **arguments)

        return [*call(*inputs), *gradients(lambda *t: call(*t)[0], inputs, layer.weights)]

    for actual, expected in zip(results(ours), results(theirs), strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize("groups", [1, 2])
def test_grouped_heads_equal_keras_group_query_attention(groups):
    inputs = [floats(2, 5, 6), floats(2, 4, 7)]
    theirs = keras.layers.GroupQueryAttention(3, 4, groups)
    ours = layers.MultiHeadAttention(4, 3, num_kv_heads=groups)
    for layer in (theirs, ours):
        layer(*inputs)
    ours.set_weights(randomised(theirs).get_weights())

    def results(layer):
        call = functools.partial(layer, attention_mask=NARROWING)
        return [call(*inputs), *gradients(call, inputs, layer.weights)]

    for actual, expected in zip(results(ours), results(theirs), strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize("options", [{}, {"value_dim": 5, "num_kv_heads": 1}])
@pytest.mark.parametrize(
    "arguments",
    [
        {"query_mask": lengths_mask([5, 3], 5)},
        {"attention_bias": floats(1, 2, 5, 4)},
        {"attention_bias": floats(5, 4), "value_mask": lengths_mask([0, 3], 4)},
    ],
    ids=",".join,
)
def test_asking_for_the_scores_changes_no_output(options, arguments):
    """On PyTorch, the one is the backend's fused attention and the other ours."""
    layer, inputs = layers.MultiHeadAttention(2, 3, **options), [floats(2, 5, 6), floats(2, 4, 7)]
    expected, _ = layer(*inputs, **arguments, return_attention_scores=True)
    assert_close(layer(*inputs, **arguments), expected)


def test_output_dim_is_keras_output_shape():
    x = floats(2, 5, 6)
    theirs = keras.layers.MultiHeadAttention(2, 3, output_shape=9)
    ours = layers.MultiHeadAttention.from_config(
        layers.MultiHeadAttention(2, 3, output_dim=9).get_config()
    )
    expected = theirs(x, x)
    ours.build(x.shape, x.shape)
    ours.set_weights(theirs.get_weights())
    assert_close(ours(x, x), expected)
    assert ours.compute_output_shape(x.shape, x.shape) == (2, 5, 9)
