import pytest
import tensorflow as tf

from keras_transformer.engine.choosing import OwnMethods
from keras_transformer.engine.matrices import Arithmetic
from keras_transformer.engine.shapes import common_count, common_length, in_common_shape
from keras_transformer.engine.shortlist import Shortlist
from tests.engine.test_network import model_with, network, searched


@pytest.mark.parametrize(
    ("rounded", "expected"),
    [
        (common_count, [0, 1, 2, 3, 4, 6, 8, 12, 16, 20, 24, 28, 32, 40, 48]),
        (common_length, [0, 16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256]),
    ],
)
def test_a_size_becomes_the_next_common_one(rounded, expected):
    for size in range(expected[-1] + 1):
        assert rounded(tf.constant(size)) == min(e for e in expected if e >= size)
    assert 10**8 <= int(rounded(tf.constant(10**8))) <= 1.25 * 10**8


def test_ids_are_padded_below_and_on_the_right():
    padded = in_common_shape(tf.ones((5, 17), tf.int32)).numpy()
    assert padded.shape == (6, 32)
    assert padded.sum() == padded[:5, :17].sum() == 5 * 17


def ids_of(lengths):
    return tf.ragged.constant([[4 + (n + i) % 16 for i in range(n)] for n in lengths]).to_tensor()


LENGTHS = [3, 9, 1, 6, 2, 11, 5, 4, 7]
LIMITS = [19, 2, 11, 18, 3, 12, 20, 17, 21]  # 9, 7 and 5 sentences are left as the cache is copied.


def test_spare_sentences_change_no_result():
    model, source, target = model_with({}), ids_of(LENGTHS), ids_of(LENGTHS[::-1])
    ours, own = network(model), OwnMethods(model)
    found, expected = (searched(net, source, 20, limits=LIMITS) for net in (ours, own))
    tf.debugging.assert_equal(found.ids, expected.ids)
    tf.debugging.assert_near(found.scores, expected.scores, atol=1e-3)
    for read in (
        lambda net: net.logits(source, target)[..., :20],
        lambda net: tf.transpose(net.cross_attention(source, target)[-1], [0, 2, 1, 3]),
    ):
        assert read(ours).shape == read(own).shape
        tf.debugging.assert_near(read(ours)[target != 0], read(own)[target != 0], atol=1e-4)


def test_every_batched_product_has_a_common_shape(monkeypatch):
    product, shapes = Arithmetic.product, set()

    def watched(self, x, y, transposed):
        sizes = [tf.shape(y)[0], tf.shape(x)[2], tf.shape(y)[2]]
        tf.numpy_function(lambda *seen: shapes.add(tuple(map(int, seen))) or 0, sizes, tf.int64)
        return product(self, x, y, transposed)

    monkeypatch.setattr(Arithmetic, "product", watched)
    listed = Shortlist(range(12), range(20))
    net, source = network(model_with({"num_layers": 1}), shortlist=listed), ids_of(LENGTHS)
    searched(net, source, 20, limits=LIMITS)
    net.cross_attention(source, source)
    sentences, queries, keys = map(set, zip(*shapes, strict=True))
    assert sentences == {12, 8, 6}
    assert queries == {3, 16}  # The beam, and whole sentences.
    assert all(length % 16 == 0 for length in keys)
