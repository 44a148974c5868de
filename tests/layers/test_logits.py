"""An output that is tied to the embedding stays tied in every copy of the model."""

import keras
import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.layers import FeedForward, Logits, PositionalEmbedding
from tests.layers.helpers import array, assert_close, floats, randomised

IDS = np.array([[3, 9, 4], [5, 6, 0]], "int32")

needs_symbolic_masks = pytest.mark.skipif(
    tuple(map(int, keras.__version__.split(".")[:2])) >= (3, 16),
    reason="from 3.16, Keras' Softmax layer can follow no masked sequence",
)


def sequential():
    embedding = PositionalEmbedding(11, 8)
    return keras.Sequential([embedding, FeedForward(4), Logits(embedding)]), IDS


def around_a_backbone():
    embedding, ids = PositionalEmbedding(11, 8), keras.Input((None,), dtype="int32")
    backbone = keras.Sequential([embedding, FeedForward(4)])
    return keras.Model(ids, Logits(embedding, use_bias=True)(backbone(ids))), IDS


def transformer():
    model = kt.Transformer(11, num_layers=1, d_model=8, num_heads=2, d_ff=4)
    return model, {"source": IDS, "target": IDS}


def transformer_with_a_softmax():
    model, batch = transformer()
    return keras.Model(model.input, keras.layers.Softmax()(model.output)), batch


@pytest.mark.parametrize(
    "make",
    [
        sequential,
        around_a_backbone,
        transformer,
        pytest.param(transformer_with_a_softmax, marks=needs_symbolic_masks),
    ],
)
def test_clones_and_loaded_models_are_tied_to_their_own_embedding(make, tmp_path):
    model, batch = make()
    model(batch)
    expected = array(randomised(model)(batch))
    model.save(tmp_path / "model.keras")
    clone = keras.models.clone_model(model)
    clone(batch)
    clone.set_weights(model.get_weights())
    model.set_weights([0 * weight for weight in model.get_weights()])
    for copy in (clone, keras.saving.load_model(tmp_path / "model.keras")):
        assert_close(copy(batch), expected, 0)
        [matrix] = [weight for weight in copy.weights if tuple(weight.shape) == (11, 8)]
        assert next(layer for layer in copy.layers if isinstance(layer, Logits)).matrix is matrix


@needs_symbolic_masks
def test_a_transformers_output_takes_a_softmax_and_stock_losses_still_skip_padding():
    model, batch = transformer()
    softmax = keras.Model(model.input, keras.layers.Softmax()(model.output))
    expected = array(keras.ops.softmax(model(batch)))[IDS > 0]
    assert_close(array(softmax(batch))[IDS > 0], expected)

    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    for each in (model, keras.Model(model.input, model.output)):
        assert_close(loss(IDS, each(batch)), -np.log(expected[range(5), IDS[IDS > 0]]).mean())


@pytest.mark.parametrize("shape", [(2, 8), (2, 1, 8), (2, 3, 8)])
def test_logits_are_products_with_the_embeddings(shape):
    vectors, x = floats(11, 8), floats(*shape)
    embedding = PositionalEmbedding(11, 8, pretrained=vectors)
    embedding.build()
    assert_close(Logits(embedding)(x), x @ vectors.T)
