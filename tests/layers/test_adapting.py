"""Freezing, LoRA and int8, on `Transformer` and on a user's model of our layers."""

import json
import warnings

import keras
import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.model import plain_copy
from tests.layers.helpers import array, assert_close, assert_differs, floats, randomised

SHAPE = {"num_layers": 1, "d_model": 8, "num_heads": 2, "d_ff": 12, "dropout": 0.0}
IDS = np.array([[3, 9, 4, 8], [5, 6, 0, 0]], "int32")
BATCH = {"source": IDS, "target": IDS[:, :3]}
LABELS = IDS[:, 1:]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def transformer(**options):
    keras.utils.set_random_seed(0)
    return randomised(kt.Transformer(11, **SHAPE | options))


def with_trained_adapters(model, **arguments):
    model.enable_lora(**{"rank": 3, "lora_alpha": 2, **arguments})
    for i, weight in enumerate(model.weights):
        if weight.name == "lora_kernel_b":
            weight.assign(0.1 * floats(*weight.shape, seed=i))
    return model


def trainable(model):
    return [weight.path for weight in model.trainable_weights]


def reloaded(model, folder):
    model.save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras")


def freeze_parts(model):
    model.source_embedding.trainable = False
    model.encoder.trainable = False
    model.encoder.blocks[0].feed_forward.trainable = True
    model.decoder.blocks[0].memory_attention.key_projection.trainable = False
    model.decoder.blocks[0].feed_forward_residual.norm.beta.trainable = False


def quantize(model):
    model.quantize("int8")


@pytest.mark.parametrize(
    "changes",
    [
        [freeze_parts],
        [with_trained_adapters],
        [quantize],
        [freeze_parts, quantize, with_trained_adapters],
    ],
    ids=["frozen", "lora", "int8", "all"],
)
def test_a_loaded_model_trains_on_exactly_as_the_one_that_was_saved(changes, tmp_path):
    model = transformer(tie_output=False)
    for change in changes:
        change(model)
    before = model.get_weights()
    model.compile(keras.optimizers.Adam(0.01), kt.TokenCrossentropy(), run_eagerly=True)
    model.train_on_batch(BATCH, LABELS)
    loaded = reloaded(model, tmp_path)
    assert trainable(loaded) == trainable(model)
    for each in (model, loaded):
        each.train_on_batch(BATCH, LABELS)
    for weight, twin, old in zip(model.weights, loaded.weights, before, strict=True):
        assert (weight.path, weight.dtype) == (twin.path, twin.dtype)
        assert_close(twin, weight, 0)
        if not weight.path.endswith("key/bias"):  # Softmax cancels it.
            assert (array(weight) != old).any() == weight.trainable, weight.path


def test_lora_changes_nothing_at_first_and_leaves_only_adapters_to_train():
    model = transformer(position_scheme="relative", norm_first=True, gated=True)
    before = model(BATCH)
    model.enable_lora(rank=3)
    assert_close(model(BATCH), before)
    assert {weight.name for weight in model.trainable_weights} == {"lora_kernel_a", "lora_kernel_b"}
    assert len(set(trainable(model))) == 2 * (3 * 4 + 2 * 3)
    assert "decoder/layer_0/memory_attention/query/lora_kernel_a" in trainable(model)


def test_lora_equals_that_of_keras_dense():
    x, ours = floats(4, 6), kt.layers.FeedForward(8)
    theirs = keras.Sequential([keras.layers.Dense(8, "relu"), keras.layers.Dense(6)])
    ours(x), theirs(x)
    with_trained_adapters(randomised(ours), lora_alpha=5)
    for dense in theirs.layers:
        dense.enable_lora(3, lora_alpha=5)
    theirs.set_weights(ours.get_weights())
    assert_close(ours(x), theirs(x))
    assert_close(ours.inner.kernel, theirs.layers[0].kernel)


def test_int8_rounds_each_matrix_to_within_half_a_step_of_its_outputs_largest():
    model = transformer(tie_output=False, share_embeddings=False)
    attention = model.encoder.blocks[0].self_attention
    matrices = [
        (lambda: model.target_embedding.embeddings, 1),
        (lambda: model.logits.kernel, 1),
        (lambda: attention.query_projection.kernel, 0),
        (lambda: attention.output_projection.kernel, (0, 1)),
    ]
    before, logits = [array(read()) for read, _ in matrices], model(BATCH)
    model.quantize("int8")
    for old, (read, axes) in zip(before, matrices, strict=True):
        step = np.abs(old).max(axes, keepdims=True) / 127
        assert_close(read(), np.round(old / step) * step)
    assert {w.dtype for w in model.weights if w.name in ("kernel", "embeddings")} == {"int8"}
    assert_close(model(BATCH), logits, 0.1)


def test_filters_choose_what_is_quantized():
    model = transformer()
    model.quantize("int8", filters="^inner$")
    assert [w.path.split("/")[-2] for w in model.weights if w.dtype == "int8"] == ["inner"] * 2


@pytest.mark.parametrize("order", [1, -1])
def test_a_plain_copy_computes_the_same_and_keeps_only_the_users_freezing(order):
    model = transformer(position_scheme="relative")
    model.encoder.trainable = False
    expected = trainable(model)
    for change in [with_trained_adapters, quantize][::order]:
        change(model)
    copy = plain_copy(model)
    assert trainable(copy) == expected
    assert {weight.dtype for weight in copy.weights} == {"float32"}
    assert copy.count_params() == transformer(position_scheme="relative").count_params()
    assert_close(copy(BATCH), model(BATCH))


def test_weight_files_pass_between_models_with_and_without_adapters(tmp_path):
    path = tmp_path / "model.weights.h5"
    adapted, plain = with_trained_adapters(transformer(), lora_alpha=4), transformer()
    assert_differs(plain(BATCH), adapted(BATCH))
    other_rank = with_trained_adapters(transformer(), rank=2)
    for source, target in [(adapted, plain), (adapted, other_rank), (transformer(), adapted)]:
        source.save_weights(path)
        target.load_weights(path)
        assert_close(target(BATCH), source(BATCH))


def test_a_users_own_model_keeps_its_adaptations_when_saved_or_cloned(tmp_path):
    embedding = kt.layers.PositionalEmbedding(11, 8)
    encoder = kt.layers.Encoder(num_layers=2, num_heads=2, d_ff=12)
    block, ffn = kt.layers.EncoderLayer(num_heads=2, d_ff=12), kt.layers.FeedForward(4)
    ids = keras.Input((None,), dtype="int32")
    x = ffn(block(encoder(embedding(ids))))
    x = kt.layers.MultiHeadAttention(2, 4)(x, x)
    model = randomised(keras.Model(ids, kt.layers.Logits(embedding)(x)))
    encoder.blocks[0].feed_forward.trainable = False
    with_trained_adapters(block)
    with warnings.catch_warnings(action="ignore"):  # Keras names each layer that it skips.
        model.quantize("int8")
    if not embedding.quantization_mode:  # Before Keras 3.16.
        embedding.quantize("int8")
    assert {w.dtype for w in model.weights if w.name in ("kernel", "embeddings")} == {"int8"}

    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    for copy in (clone, reloaded(model, tmp_path)):
        assert [w.trainable for w in copy.weights] == [w.trainable for w in model.weights]
        assert_close(copy(IDS), model(IDS), 0)


def test_adapted_models_run_in_half_precision():
    model = with_trained_adapters(transformer(position_scheme="rotary"))
    model.quantize("int8")
    config = json.loads(json.dumps(model.get_config()))
    half = kt.Transformer.from_config(config | {"dtype": "mixed_float16"})
    half.set_weights(model.get_weights())
    assert_close(half(BATCH), model(BATCH), 0.03)


def test_what_cannot_be_adapted_is_refused():
    model = transformer()
    with pytest.raises(ValueError, match="rank=0"):
        model.enable_lora(0)
    with pytest.raises(ValueError, match=r"only to 'int8'.*'int4'"):
        model.quantize("int4")
    with pytest.raises(ValueError, match="'embedding', which has neither"):
        model.source_embedding.enable_lora(2)
    with pytest.raises(ValueError, match="is not built"):
        kt.layers.FeedForward(4).enable_lora(2)
    assert len(model.trainable_weights) == len(model.weights)
    model.enable_lora(2)
    model.quantize("int8")
    with pytest.raises(ValueError, match="already enabled"):
        model.enable_lora(2)
    with pytest.raises(ValueError, match="already quantized"):
        model.source_embedding.quantize("int8")
