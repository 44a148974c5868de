"""Padding changes nothing, the future changes nothing, and cached equals full."""

import keras
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from keras import ops

from keras_transformer import layers
from tests.layers.helpers import (
    MaskOf,
    array,
    assert_close,
    assert_differs,
    floats,
    gradients,
    lengths_mask,
    masked,
    randomised,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BLOCK = {"num_heads": 2, "d_ff": 8}

seeded = settings(max_examples=10, deadline=None, derandomize=True, phases=[Phase.generate])
stack_options = st.fixed_dictionaries(
    {
        "num_layers": st.integers(1, 2),
        "num_heads": st.integers(1, 3),
        "d_ff": st.just(8),
        "key_dim": st.sampled_from([2, 4]),
        "value_dim": st.sampled_from([None, 4]),
        "activation": st.sampled_from(["relu", "gelu"]),
        "gated": st.booleans(),
        "norm_first": st.booleans(),
        "num_kv_heads": st.sampled_from([None, 1]),
        "position_scheme": st.sampled_from([None, "rotary", "relative"]),
    }
)
causal_kinds = st.sampled_from(["encoder", "decoder", "decoder alone"])
lengths = st.sampled_from([2, 5])


def causal_stack(kind, options, batch):
    """A stack with random weights, and the memory that it takes, if any, in a list."""
    if kind == "encoder":
        stack = layers.Encoder(causal=True, **options)
    else:
        stack = layers.Decoder(cross_attention=kind == "decoder", **options)
    memory = [masked(floats(batch, 4, 5), lengths_mask([4, 2][:batch], 4))] * (kind == "decoder")
    stack.build((None, None, 6), *(m.shape for m in memory))
    return randomised(stack), memory


@seeded
@given(
    options=stack_options,
    keep=st.lists(st.booleans(), min_size=5, max_size=5).filter(any),
    keep_memory=st.lists(st.booleans(), min_size=4, max_size=4).filter(any),
    explicit=st.booleans(),
)
def test_padding_anywhere_changes_nothing(options, keep, keep_memory, explicit):
    encoder, decoder = layers.Encoder(**options), layers.Decoder(**options)
    x, source = floats(1, 5, 6), floats(1, 4, 6)
    expected = decoder(x[:, keep], encoder(source[:, keep_memory]))

    mask, memory_mask = np.array([keep]), np.array([keep_memory])
    x[~mask], source[~memory_mask] = 1e4, -1e4
    if explicit:
        memory = array(encoder(source, mask=memory_mask))
        output = decoder(x, memory, mask=mask, memory_mask=memory_mask)
    else:
        output = decoder(masked(x, mask), encoder(masked(source, memory_mask)))
    assert_close(array(output)[:, keep], expected)


@seeded
@given(kind=causal_kinds, options=stack_options, length=lengths, data=st.data())
def test_the_future_changes_nothing(kind, options, length, data):
    stack, memory = causal_stack(kind, options, batch=2)
    t = data.draw(st.integers(1, length - 1))
    narrowing = data.draw(st.sampled_from([None, floats(2, length, length) > -0.5]))
    x = floats(2, length, 6)
    changed = np.concatenate([x[:, :t], 50 * floats(2, length - t, 6, seed=1)], axis=1)
    before, after = (array(stack(y, *memory, attention_mask=narrowing)) for y in (x, changed))
    assert_close(after[:, :t], before[:, :t], 0)
    assert_differs(after[:, t:], before[:, t:])


@seeded
@given(
    kind=causal_kinds,
    options=stack_options,
    batch=st.integers(1, 2),
    chunks=st.lists(st.integers(1, 2), min_size=1, max_size=3),
)
def test_cached_steps_of_any_size_equal_one_full_call(kind, options, batch, chunks):
    stack, memory = causal_stack(kind, options, batch)
    x = floats(batch, sum(chunks), 6)
    cache, context = stack.empty_cache(batch), [stack.project_memory(m) for m in memory]
    outputs = []
    for chunk in np.split(x, np.cumsum(chunks)[:-1], axis=1):
        output, cache = stack.step(chunk, cache, *context)
        outputs.append(output)
    assert_close(ops.concatenate(outputs, axis=1), stack(x, *memory))


@pytest.mark.parametrize("scheme", [None, "rotary", "relative"])
@pytest.mark.parametrize("kind", ["encoder", "decoder"])
def test_prompts_padded_on_either_side_go_on_as_if_each_were_alone(kind, scheme):
    options = BLOCK | {"num_layers": 2, "key_dim": 4, "position_scheme": scheme}
    stack, memory = causal_stack(kind, options, batch=2)
    x, mask = floats(2, 8, 6), np.array([[1, 0, 0, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 1, 1, 1]], bool)
    x[~mask] = 1e3
    cache, context = stack.empty_cache(2), [stack.project_memory(m) for m in memory]
    outputs = []
    for start, stop in [(0, 1), (1, 5), (5, 6), (6, 8)]:
        padding = {"mask": mask[:, start:stop]} if start == 1 else {}
        output, cache = stack.step(x[:, start:stop], cache, *context, **padding)
        outputs.append(array(output))
    alone = stack(x[mask].reshape(2, 6, 6), *memory)
    assert_close(np.hstack(outputs)[mask].reshape(2, 6, 6), alone)


def test_a_row_that_starts_with_padding_is_read_in_one_step():
    layer = layers.DecoderLayer(**BLOCK, cross_attention=False, position_scheme="relative")
    x = floats(1, 5, 6)
    expected = layer(x[:, 2:])
    output, _ = layer.step(x, layer.empty_cache(1), mask=[[0, 0, 1, 1, 1]])
    assert np.isfinite(array(output)).all()
    assert_close(output[:, 2:], expected)


@pytest.mark.parametrize("with_mask", [False, True])
def test_a_step_keeps_the_structure_of_its_cache(with_mask):
    stack, _ = causal_stack("encoder", BLOCK | {"num_layers": 1, "num_kv_heads": 1}, batch=2)
    [empty] = cache = stack.empty_cache(2, masked=with_mask)
    for mask in (np.ones((2, 1), bool) if with_mask else None, None):
        _, cache = stack.step(floats(2, 1, 6), cache, mask=mask)
        assert cache[0].keys() == empty.keys() == {"keys", "values", *["mask"] * with_mask}
    assert tuple(cache[0]["keys"].shape) == (2, 1, 2, 3)


def test_consecutive_rows_share_one_row_of_context():
    layer, x, memory = layers.DecoderLayer(**BLOCK), floats(6, 2, 6), floats(2, 4, 6)
    mask = lengths_mask([4, 2], 4)
    expected = layer(x, memory.repeat(3, 0), memory_mask=mask.repeat(3, 0))
    output, _ = layer.step(x, layer.empty_cache(6), layer.project_memory(memory, mask))
    assert_close(output, expected)


@pytest.mark.parametrize("norm_first", [False, True])
def test_steps_take_float32_under_mixed_precision(norm_first):
    decoder = layers.Decoder(num_layers=1, **BLOCK, norm_first=norm_first, dtype="mixed_float16")
    x, memory = floats(2, 3, 6), floats(2, 4, 6)
    expected = decoder(x, memory)
    output, _ = decoder.step(x, decoder.empty_cache(2), decoder.project_memory(memory))
    assert output.dtype == expected.dtype
    assert_close(output, expected, 0.01)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("with_scores", [False, True])
def test_the_future_does_not_leak_when_dropout_is_on_or_scores_are_returned(training, with_scores):
    decoder = layers.Decoder(num_layers=1, **BLOCK, attention_dropout=0.3, ffn_dropout=0.3)
    x, memory = floats(2, 5, 6), floats(2, 4, 6)
    decoder(x, memory)

    def up_to_position_2(x):
        result = decoder(x, memory, training=training, return_attention_scores=with_scores)
        return (result[0] if with_scores else result)[:, :3]

    # A gradient compares the two sides under one and the same dropout mask.
    gradient = array(gradients(up_to_position_2, [x], [])[0])
    assert gradient[:, :3].any()
    assert not gradient[:, 3:].any()


def test_padding_reaches_neither_later_blocks_nor_pooling():
    blocks = [layers.EncoderLayer(**BLOCK), layers.EncoderLayer(**BLOCK)]
    pooling = keras.layers.GlobalAveragePooling1D()
    model = keras.Sequential([layers.PositionalEmbedding(10, 6), *blocks, pooling])
    assert_close(model(np.array([[5, 6, 0, 0]])), model(np.array([[5, 6]])))


def test_the_mask_reaches_a_stock_loss():
    stack = [layers.PositionalEmbedding(10, 6), layers.Encoder(num_layers=1, **BLOCK)]
    model = keras.Sequential([*stack, keras.layers.Dense(4, "softmax")])
    model.compile(loss="sparse_categorical_crossentropy")
    padded = model.test_on_batch(np.array([[5, 6, 0, 0]]), np.array([[1, 2, 3, 3]]))
    model.reset_metrics()
    assert_close(padded, model.test_on_batch(np.array([[5, 6]]), np.array([[1, 2]])))


def test_zero_is_data_in_floats_and_in_ids_without_mask_zero():
    encoder = layers.Encoder(num_layers=1, **BLOCK)
    x = np.concatenate([floats(1, 2, 6), np.zeros((1, 2, 6), "float32")], axis=1)
    assert_differs(encoder(x)[:, :2], encoder(x[:, :2]))
    x = layers.PositionalEmbedding(10, 6, mask_zero=False)(np.array([[5, 6, 0, 0]]))
    assert_differs(encoder(x)[:, :2], encoder(x[:, :2]))


@pytest.mark.parametrize("norm_first", [False, True])
def test_an_explicit_mask_replaces_the_keras_mask_from_there_on(norm_first):
    encoder = layers.Encoder(num_layers=2, **BLOCK, norm_first=norm_first)
    x, mask = floats(2, 5, 6), lengths_mask([2, 5], 5)
    output = encoder(masked(x, lengths_mask([5, 1], 5)), mask=mask)
    assert_close(output, encoder(x, mask=mask))
    assert_close(MaskOf()(output), mask)


def test_keras_masks_still_count_beside_an_attention_mask():
    encoder, x = layers.Encoder(num_layers=2, **BLOCK), floats(1, 5, 6)
    output = encoder(masked(x, lengths_mask([3], 5)), attention_mask=np.ones((5, 5), bool))
    assert_close(output[:, :3], encoder(x[:, :3]))


@pytest.mark.parametrize("shape", [(5, 4), (2, 5, 4), (2, 1, 4), (1, 3, 5, 4), (2, 1, 1, 4)])
@pytest.mark.parametrize("dtype", ["bool", "int32", "float32"])
def test_true_attends_in_a_mask_of_any_rank_and_type(shape, dtype):
    mask = floats(*shape) > 0
    _, weights = layers.MultiHeadAttention(3, 2)(
        floats(2, 5, 6),
        floats(2, 4, 6),
        attention_mask=mask.astype(dtype),
        return_attention_scores=True,
    )
    allowed = np.broadcast_to(mask[:, None] if mask.ndim == 3 else mask, (2, 3, 5, 4))
    assert ((array(weights) > 0) == allowed).all()
    assert_close(ops.sum(weights, -1), allowed.any(-1))


def test_a_stack_returns_the_weights_of_each_of_its_layers():
    x, memory = floats(2, 5, 6), floats(2, 4, 6)
    encoder, decoder = layers.Encoder(num_layers=3, **BLOCK), layers.Decoder(num_layers=3, **BLOCK)
    _, of_encoder = encoder(x, return_attention_scores=True)
    _, of_decoder = decoder(x, memory, return_attention_scores=True)
    y = x
    for i in range(3):
        x, weights = encoder.blocks[i](x, return_attention_scores=True)
        assert_close(of_encoder[:, i], weights)
        y, weights = decoder.blocks[i](y, memory, return_attention_scores=True)
        assert_close(of_decoder["self"][:, i], weights["self"])
        assert_close(of_decoder["cross"][:, i], weights["cross"])

    symbolic = keras.Input((5, 6)), keras.Input((None, 6))
    _, weights = decoder(*symbolic, return_attention_scores=True)
    assert weights["cross"].shape == (None, 3, 2, 5, None)


@pytest.mark.parametrize("dtype", ["mixed_float16", "mixed_bfloat16", "float16"])
def test_a_row_of_nothing_but_padding_stays_finite_in_half_precision(dtype):
    decoder, mask = layers.DecoderLayer(**BLOCK, dtype=dtype), lengths_mask([3, 0], 3)

    def call(x):
        return decoder(x, x, mask=mask, memory_mask=mask)

    x = floats(2, 3, 6)
    for result in [call(x), *gradients(call, [x], decoder.trainable_weights)]:
        assert np.isfinite(array(result)).all()
