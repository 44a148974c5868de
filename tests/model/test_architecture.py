"""`Architecture` and the named weights tell all of a model, on any backend."""

import dataclasses

import keras
import numpy as np
import pytest

import keras_transformer as kt
from tests.layers.helpers import array, assert_close, randomised

SHAPE = {"num_layers": 2, "d_model": 8, "num_heads": 2, "d_ff": 12}
BATCH = {"source": np.array([[5, 6, 7]]), "target": np.array([[2, 4]])}
BART = {
    "embedding_norm": True,
    "share_positions": False,
    "learned_positions": True,
    "max_length": 7,
}
OPTIONS = [
    {},
    {"norm": "rms", "norm_first": True, "use_bias": False, "position_scheme": "relative"},
    {"gated": True, "num_kv_heads": 1, "key_dim": 6, "value_dim": 3, "num_decoder_layers": 1},
    {"share_embeddings": False, "target_vocab_size": 9, "learned_positions": True, "max_length": 7},
    {"tie_output": False, "output_bias": True, "activation": "gelu_tanh"},
    BART,
]


@pytest.mark.parametrize("options", OPTIONS, ids=" ".join)
def test_a_model_is_rebuilt_from_its_architecture_and_named_weights(options):
    model = randomised(kt.Transformer(11, **SHAPE, **options))
    shapes = model.architecture.weight_shapes()
    assert sum(map(np.prod, shapes.values())) == model.count_params()
    copy = kt.Transformer(**vars(model.architecture))
    for name, value in model.named_weights().items():
        assert tuple(value.shape) == shapes[name]
        copy.named_weights().assign(name, value)
    assert copy.architecture == model.architecture
    assert_close(copy(BATCH), model(BATCH))


def test_named_weights_have_the_adapters_merged():
    model, name = kt.Transformer(11, **SHAPE), "decoder/1/cross_attention/query/kernel"
    model.enable_lora(2)
    layer = randomised(model).decoder.blocks[1].memory_attention.query_projection
    assert_close(model.named_weights()[name], array(layer(np.eye(8)) - layer(np.zeros((8, 8)))))


def test_a_table_that_two_embeddings_read_stays_one_when_rounded_and_saved(tmp_path):
    model = randomised(kt.Transformer(11, **SHAPE, **BART))
    model.quantize("int8")
    for whole in (model, keras.Model(model.input, model.output)):
        whole.save(tmp_path / "model.keras")
        loaded = keras.saving.load_model(tmp_path / "model.keras")
        assert loaded.count_params() == model.count_params()
        assert_close(loaded(BATCH), model(BATCH))
    assert_close(kt.model.plain_copy(model)(BATCH), model(BATCH))


def test_an_architecture_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        kt.model.Architecture(vocab_size=11).d_model = 4


def test_an_activation_with_weights_that_the_blocks_share_is_saved_and_loaded(tmp_path):
    model = randomised(kt.Transformer(11, **SHAPE, activation=keras.layers.PReLU()))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.count_params() == model.count_params()
    assert_close(loaded(BATCH), model(BATCH))


def test_a_method_that_is_replaced_on_one_model_is_noticed():
    model = kt.Transformer(11, **SHAPE)
    assert model.is_as_described()
    model.decode_step = lambda *arguments: kt.Transformer.decode_step(model, *arguments)
    assert not model.is_as_described()
