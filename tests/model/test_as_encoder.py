import subprocess
import sys

import keras
import numpy as np
import pytest

import keras_transformer as kt
from tests.layers.helpers import randomised

IDS = np.array([[5, 6, 7, 0], [8, 0, 0, 0]])


def small_model(**options):
    return randomised(kt.Transformer(12, num_layers=1, d_model=8, num_heads=2, d_ff=8, **options))


def sequential(encoder):
    pooling = keras.layers.GlobalAveragePooling1D()
    return keras.Sequential([encoder, pooling, keras.layers.Dense(2)])


def functional(encoder):
    ids = keras.Input((None,), dtype="int32")
    x = kt.layers.EncoderLayer(num_heads=2, d_ff=8)(keras.layers.Dropout(0.1)(encoder(ids)))
    return keras.Model(ids, keras.layers.Dense(2)(keras.layers.GlobalAveragePooling1D()(x)))


@pytest.mark.parametrize("around", [sequential, functional])
def test_the_mask_is_passed_on(around):
    classifier = around(small_model().as_encoder())
    np.testing.assert_allclose(classifier(IDS)[1:], classifier(IDS[1:, :1]), atol=1e-5)


def test_it_holds_the_encoders_own_weights_and_leaves_them_frozen():
    model = small_model()
    model.source_embedding.trainable = False
    encoder = model.as_encoder()
    assert encoder.output_shape == (None, None, 8)
    assert [id(w) for w in encoder.trainable_weights] == [id(w) for w in model.encoder.weights]
    np.testing.assert_array_equal(encoder(IDS), model.encoder(model.source_embedding(IDS)))


@pytest.mark.slow
def test_a_classifier_with_adapters_trains_and_reloads_in_a_new_process(tmp_path):
    model = small_model(
        learned_positions=True, max_length=6, embedding_norm=True, share_positions=False
    )
    model.enable_lora(2)
    classifier, before = sequential(model.as_encoder()), model.as_encoder()(IDS)
    classifier.compile("adam", "mse")
    classifier.fit(IDS, np.eye(2), verbose=0)
    assert not np.allclose(model.as_encoder()(IDS), before)

    classifier.save(tmp_path / "classifier.keras")
    script = (
        "import keras, keras_transformer, numpy as np;"
        "model = keras.saving.load_model('classifier.keras');"
        "np.save('logits', model(np.array([[8, 0, 0]])))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "logits.npy"), classifier(IDS)[1:], atol=1e-5)
