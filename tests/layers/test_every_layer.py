"""Puts every public layer, with its defaults changed, through the same checks."""

import dataclasses
import doctest
import importlib
import inspect
import json

import keras
import numpy as np
import pytest
from keras import ops

from keras_transformer import layers
from tests.layers.helpers import (
    MaskOf,
    WithMask,
    array,
    assert_close,
    assert_differs,
    floats,
    gradients,
    lengths_mask,
    masked,
    needs_tensorflow,
    randomised,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WIDTH = 6
MASK = lengths_mask([5, 3], 5)
BLOCK = {"num_heads": 2, "d_ff": 8}
OPTIONS = BLOCK | {
    "key_dim": 4,
    "value_dim": 5,
    "dropout": 0.2,
    "attention_dropout": 0.1,
    "ffn_dropout": 0.3,
    "activation": "gelu",
    "gated": True,
    "norm_first": True,
    "norm_epsilon": 0.01,
}
ROTARY = {"position_scheme": "rotary", "rotary_base": 9.0, "rotary_layout": "halves", "norm": "rms"}
RELATIVE = {"position_scheme": "relative", "relative_buckets": 6, "num_kv_heads": 1}


@dataclasses.dataclass
class Case:
    kind: type
    arguments: dict
    takes_memory: bool = False

    def layer(self, **changes):
        embedding = [layers.PositionalEmbedding(WIDTH, WIDTH)] * (self.kind is layers.Logits)
        return self.kind(*embedding, **self.arguments | changes)

    @property
    def takes_ids(self):
        return self.kind is layers.PositionalEmbedding

    def inputs(self, batch=2, length=5):
        if self.takes_ids:
            return [np.arange(batch * length, dtype="int32").reshape(batch, length) % 9 + 1]
        return [floats(batch, length, WIDTH), floats(batch, 7, 4)][: 1 + self.takes_memory]

    def model(self, layer):
        inputs = [keras.Input((None, *x.shape[2:]), dtype=x.dtype.name) for x in self.inputs()]
        return keras.Model(inputs if self.takes_memory else inputs[0], layer(*inputs))

    def batch(self, **sizes):
        return self.inputs(**sizes) if self.takes_memory else self.inputs(**sizes)[0]


CASES = [
    Case(
        layers.MultiHeadAttention,
        {"num_heads": 2, "key_dim": 4, "value_dim": 3, "dropout": 0.2, "use_bias": False},
        takes_memory=True,
    ),
    Case(layers.FeedForward, {"d_ff": 8, "activation": "silu", "gated": True, "dropout": 0.2}),
    Case(layers.PositionEncoding, {"learned": True, "max_length": 9}),
    Case(
        layers.PositionalEmbedding,
        {"vocab_size": 10, "d_model": WIDTH, "dropout": 0.2, "position_layout": "halves"}
        | {"position_offset": 2, "norm": "layer", "norm_epsilon": 0.01},
    ),
    Case(layers.Logits, {"tied": False, "use_bias": True}),
    Case(layers.EncoderLayer, OPTIONS | ROTARY | {"causal": True}),
    Case(layers.Encoder, BLOCK | {"num_layers": 2}),
    Case(layers.DecoderLayer, BLOCK, takes_memory=True),
    Case(layers.DecoderLayer, BLOCK | RELATIVE | {"cross_attention": False}),
    Case(layers.Decoder, OPTIONS | RELATIVE | {"num_layers": 1}, takes_memory=True),
]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.kind.__name__)


every_layer = each(CASES)
with_kernels = each([case for case in CASES if {"num_heads", "d_ff"} & case.arguments.keys()])


def test_the_cases_cover_every_public_layer():
    public = {getattr(layers, name) for name in layers.__all__}
    kinds = {kind for kind in public if inspect.isclass(kind) and issubclass(kind, keras.Layer)}
    assert {case.kind for case in CASES} == kinds


@every_layer
def test_the_configuration_survives_json(case):
    layer = case.layer(name="mine", dtype="mixed_float16", trainable=False)
    stored = json.dumps(keras.saving.serialize_keras_object(layer))
    copy = keras.saving.deserialize_keras_object(json.loads(stored))
    assert copy.get_config() == layer.get_config()
    assert case.arguments.items() <= copy.get_config().items()
    assert (copy.name, copy.compute_dtype, copy.trainable) == ("mine", "float16", False)


@every_layer
def test_symbolic_and_eager_calls_agree_at_any_batch_size_and_length(case):
    layer = case.layer()
    model = randomised(case.model(layer))
    assert model.output.shape == (None, None, WIDTH)
    for sizes in ({"batch": 2, "length": 5}, {"batch": 1, "length": 1}):
        inputs = case.inputs(**sizes)
        output = layer(*inputs)
        assert layer.compute_output_shape(*(x.shape for x in inputs)) == tuple(output.shape)
        assert_close(model(case.batch(**sizes)), output)


@every_layer
def test_a_model_of_the_layer_can_be_cloned(case):
    model = randomised(case.model(case.layer()))
    clone = keras.models.clone_model(model)
    assert not {id(weight) for weight in clone.weights} & {id(weight) for weight in model.weights}
    clone.set_weights(model.get_weights())
    assert_close(clone(case.batch()), model(case.batch()), 0)


@needs_tensorflow
@every_layer
def test_the_layer_and_its_decoding_methods_run_in_a_graph_of_unknown_sizes(case):
    import tensorflow as tf

    layer, inputs = case.layer(), case.inputs()

    def run(x, *memory):
        outputs = [layer(x, *memory)]
        if getattr(layer, "causal", "Decoder" in case.kind.__name__):
            context = [layer.project_memory(m) for m in memory]
            outputs.append(layer.step(x, layer.empty_cache(ops.shape(x)[0]), *context)[0])
        return outputs

    expected = layer(*inputs)
    specs = [tf.TensorSpec([None, None, *x.shape[2:]], x.dtype) for x in inputs]
    for output in tf.function(run, specs, autograph=False)(*inputs):
        assert_close(output, expected)


@each([case for case in CASES if not case.takes_memory])
def test_a_layer_of_one_input_works_in_a_sequential_model(case):
    layer = case.layer()
    model = keras.Sequential([layer])
    assert_close(model(case.batch()), layer(case.batch()))
    assert model.compute_output_shape(case.batch().shape) == (2, 5, WIDTH)


@every_layer
def test_the_mask_flows_through_and_padding_changes_nothing(case):
    layer = case.layer()
    x, *rest = case.inputs()
    output = layer(x * MASK if case.takes_ids else masked(x, MASK), *rest)
    assert_close(MaskOf()(output), MASK)
    assert_close(output[1:, :3], layer(x[1:, :3], *(memory[1:] for memory in rest)))


@every_layer
def test_a_training_step_moves_every_weight_and_saving_keeps_them(case, tmp_path):
    model = randomised(case.model(case.layer()))
    before = model.get_weights()
    model.compile(keras.optimizers.SGD(0.5), "mse")
    assert np.isfinite(model.train_on_batch(case.batch(), floats(2, 5, WIDTH, seed=1)))
    for weight, old in zip(model.weights, before, strict=True):
        # Softmax cancels a bias on the keys, so it has no gradient.
        assert weight.path.endswith("key/bias") or (array(weight) != old).any(), weight.path

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_close(loaded(case.batch(length=4)), model(case.batch(length=4)), 0)


@every_layer
def test_a_subclassed_model_builds_the_layer_and_hands_it_training(case):
    class Mine(keras.Model):
        def __init__(self):
            super().__init__()
            self.inner = case.layer()

        def call(self, inputs):
            return self.inner(*inputs)

    model, inputs = Mine(), case.inputs()
    output = model(inputs)
    assert_close(model(inputs, training=False), output, 0)
    if case.kind not in (layers.PositionEncoding, layers.Logits):
        assert_differs(model(inputs, training=True), output)


@every_layer
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 0.02), ("bfloat16", 0.1)])
def test_mixed_precision_is_near_float32_and_has_finite_gradients(case, dtype, tolerance):
    full, mixed, inputs = case.layer(), case.layer(dtype=f"mixed_{dtype}"), case.inputs()
    expected = full(*inputs)
    mixed(*inputs)
    mixed.set_weights(full.get_weights())
    output = mixed(*inputs)
    assert keras.backend.standardize_dtype(output.dtype) == (
        "float32" if case.kind is layers.Logits else dtype
    )
    assert {weight.dtype for weight in mixed.weights} == {"float32"}
    assert_close(output, expected, tolerance)
    for gradient in gradients(lambda: mixed(*inputs), [], mixed.trainable_weights):
        assert np.isfinite(array(gradient)).all()


@every_layer
def test_trainable_reaches_every_weight_before_and_after_building(case):
    layer = case.layer(trainable=False)
    layer(*case.inputs())
    assert layer.weights
    assert not layer.trainable_weights
    layer.trainable = True
    assert len(layer.trainable_weights) == len(layer.weights)


@with_kernels
def test_initializers_and_regularizers_reach_every_kernel_and_bias(case):
    layer = case.layer(
        kernel_initializer=keras.initializers.Constant(0.5),
        bias_initializer="ones",
        kernel_regularizer=keras.regularizers.L2(1.0),
        bias_regularizer=keras.regularizers.L1(3.0),
    )
    layer = case.kind.from_config(layer.get_config())
    layer(*case.inputs())
    kernels, biases = (
        np.concatenate([[], *(array(w).ravel() for w in layer.weights if w.name == name)])
        for name in ("kernel", "bias")
    )
    assert set(kernels) == {0.5}
    assert set(biases) <= {1.0}
    assert_close(sum(layer.losses), kernels.size * 0.25 + biases.size * 3.0)


@with_kernels
def test_no_two_kernels_start_alike(case):
    layer = case.layer(kernel_initializer=keras.initializers.HeNormal())
    layer(*case.inputs())
    kernels = [array(w).tobytes() for w in layer.weights if w.name == "kernel"]
    assert len(set(kernels)) == len(kernels) > 1


@pytest.mark.parametrize("rate", ["dropout", "attention_dropout", "ffn_dropout"])
def test_each_dropout_rate_acts_alone(rate):
    x = floats(2, 5, WIDTH)
    without = layers.EncoderLayer(**BLOCK, dropout=0.0)
    assert_close(without(x, training=True), without(x), 0)
    layer = layers.EncoderLayer(**BLOCK, **{"dropout": 0.0, rate: 0.5})
    assert_differs(layer(x, training=True), layer(x))


@pytest.mark.parametrize("activation", [keras.layers.LeakyReLU(0.5), keras.ops.tanh])
def test_an_activation_may_be_a_layer_or_a_function(activation, tmp_path):
    encoder = layers.Encoder(num_layers=1, **BLOCK, activation=activation)
    model, x = keras.Sequential([keras.Input((None, WIDTH)), encoder]), floats(2, 5, WIDTH)
    model.save(tmp_path / "model.keras")
    assert_close(keras.saving.load_model(tmp_path / "model.keras")(x), model(x), 0)


@needs_tensorflow
@pytest.mark.filterwarnings("default")
def test_keras_exports_a_model_of_all_the_layers(tmp_path):
    import tensorflow as tf

    ids, keep = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="bool")
    embedded = layers.PositionalEmbedding(10, WIDTH)(ids)
    memory = layers.Encoder(num_layers=1, **BLOCK)(layers.PositionEncoding()(embedded))
    x = layers.Decoder(num_layers=1, **OPTIONS)(WithMask()([embedded, keep]), memory)
    x = layers.FeedForward(8)(layers.MultiHeadAttention(2, 3)(x, memory))
    model = keras.Model([ids, keep], keras.layers.GlobalAveragePooling1D()(x))
    model.export(tmp_path, verbose=False)

    inputs = [ops.array([[5, 6, 7, 0], [8, 0, 0, 0]]), ops.array(lengths_mask([2, 1], 4))]
    exported = tf.saved_model.load(tmp_path)
    assert_close(exported.serve(inputs), model(inputs))


@pytest.mark.parametrize("name", sorted({case.kind.__module__ for case in CASES}))
def test_the_docstring_examples_hold(name):
    results = doctest.testmod(importlib.import_module(name))
    assert results.attempted
    assert not results.failed
