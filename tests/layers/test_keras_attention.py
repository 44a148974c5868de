"""With its weights, our attention equals `keras.layers.MultiHeadAttention`."""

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
