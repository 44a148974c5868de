import keras
import numpy as np
import pytest
from keras import ops

from keras_transformer import layers
from tests.layers.helpers import array, assert_close, floats, needs_tensorflow
from tests.layers.paper import sinusoids


@pytest.mark.parametrize("width", [1, 7, 16])
def test_sinusoids_are_the_papers_at_odd_widths_too(width):
    x = floats(2, 9, width)
    assert_close(layers.PositionEncoding()(x), x + sinusoids(9, width))


@pytest.mark.parametrize("width", [7, 16])
def test_halves_put_the_sines_before_the_cosines(width):
    table = sinusoids(9, width)
    output = layers.PositionEncoding(layout="halves")(np.zeros((1, 9, width)))
    assert_close(output[0], np.hstack([table[:, 0::2], table[:, 1::2]]))


@pytest.mark.parametrize("dtype", ["mixed_bfloat16", "bfloat16", "mixed_float16"])
def test_half_precision_does_not_corrupt_late_positions(dtype):
    output = layers.PositionEncoding(dtype=dtype)(np.zeros((1, 2048, 32)))
    assert np.abs(array(output[0]) - sinusoids(2048, 32)).max() < 0.01


def test_sinusoids_have_no_length_limit():
    layer = layers.PositionEncoding()
    layer(np.zeros((1, 3, 4)))
    assert_close(layer(np.zeros((1, 70_000, 4)))[0], sinusoids(70_000, 4), 1e-3)


@pytest.mark.parametrize("options", [{}, {"learned": True, "max_length": 8}])
@pytest.mark.parametrize("positions", [5, [2, 0, 7], [[1, 2, 3], [0, 0, 4]], [[6], [1]]])
def test_given_positions_broadcast(options, positions):
    layer = layers.PositionEncoding(**options)
    table = array(layer(np.zeros((1, 8, 4))))[0]
    output = layer(np.zeros((2, 3, 4)), positions=positions)
    assert_close(output, table[np.broadcast_to(positions, (2, 3))])


def test_learned_positions_name_their_limit():
    layer = layers.PositionalEmbedding(10, 4, learned_positions=True, max_length=3)
    layer(np.ones((1, 3)))
    with pytest.raises(ValueError, match=r"max_length=3\. Received a sequence of length 4"):
        layer(np.ones((1, 4)))
    for position in (3, -1):
        with pytest.raises(ValueError, match=rf"max_length=3\. Received position {position}"):
            layer(np.ones((1, 1)), positions=position)


@needs_tensorflow
def test_learned_positions_name_their_limit_in_a_graph_of_unknown_length():
    import tensorflow as tf

    layer = layers.PositionEncoding(learned=True, max_length=3)
    layer.build((None, None, 4))
    graph = tf.function(lambda x: layer(x), [tf.TensorSpec([None, None, 4])], autograph=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match="end_at_max_length_3"):
        graph(tf.zeros((1, 4, 4)))


@pytest.mark.parametrize(("scale", "factor"), [(True, 2.0), (False, 1.0)])
def test_embeddings_start_from_pretrained_vectors(scale, factor):
    vectors, ids = floats(10, 4), np.array([[3, 9, 1]])
    layer = layers.PositionalEmbedding(10, 4, pretrained=vectors, scale=scale)
    assert_close(layer(ids), vectors[ids] * factor + sinusoids(3, 4))


def test_ids_given_as_floats_are_not_rounded_by_half_precision():
    layer = layers.PositionalEmbedding(5000, 4, dtype="mixed_bfloat16")
    model = keras.Sequential([keras.Input((None,)), layer])
    assert_close(model(ops.array([[4097.0, 4999.0]])), layer(np.array([[4097, 4999]])), 0)


def test_both_tables_take_an_initializer_and_a_regularizer():
    l1 = keras.regularizers.L1(1.0)
    model = keras.Sequential(
        [
            layers.PositionalEmbedding(
                10, 4, embeddings_initializer="ones", embeddings_regularizer=l1
            ),
            layers.PositionEncoding(learned=True, max_length=3, initializer="ones", regularizer=l1),
        ]
    )
    model = keras.Sequential.from_config(model.get_config())
    model(np.ones((1, 2)))
    assert_close(sum(model.losses), 10 * 4 + 3 * 4)
