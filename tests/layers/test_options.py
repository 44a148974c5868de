"""Each option alone against a reference, and all of them through the same uses."""

import keras
import numpy as np
import pytest
from keras import ops

import keras_transformer as kt
from keras_transformer import layers
from keras_transformer.layers.relative import bucket_of
from tests.layers.helpers import array, assert_close, floats, needs_tensorflow, randomised
from tests.layers.today import Reference, bucket

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BLOCK = {"num_heads": 4, "d_ff": 12}
ALONE = [
    {"norm": "rms"},
    {"use_bias": False},
    {"num_kv_heads": 2},
    {"attention_scale": 1.0},
    {"activation": "gelu_tanh"},
    {"position_scheme": "rotary"},
    {"position_scheme": "rotary", "rotary_base": 7.0},
    {"position_scheme": "rotary", "rotary_layout": "halves"},
    {"position_scheme": "relative"},
    {"position_scheme": "relative", "relative_buckets": 6, "relative_max_distance": 5},
]
COMBINED = {
    "like Llama": {
        "norm": "rms",
        "norm_first": True,
        "use_bias": False,
        "gated": True,
        "num_kv_heads": 2,
        "position_scheme": "rotary",
        "rotary_base": 7.0,
        "rotary_layout": "halves",
    },
    "like T5": {
        "num_layers": 2,
        "activation": "gelu_tanh",
        "attention_scale": 1.0,
        "position_scheme": "relative",
        "relative_buckets": 6,
        "relative_max_distance": 5,
    },
    "post-norm": {"norm": "rms", "num_kv_heads": 1, "position_scheme": "rotary"},
}
SHAPE = BLOCK | {"num_layers": 1, "d_model": 16}
SOURCE = np.array([[3, 9, 4, 8, 7, 6, 5], [0, 5, 6, 7, 0, 0, 0]], "int32")
TARGET = np.array([[2, 7, 5, 0, 0, 0, 0], [2, 4, 9, 8, 5, 4, 6]], "int32")
BATCH = {"source": SOURCE, "target": TARGET}


@pytest.mark.parametrize("options", ALONE, ids=lambda o: ",".join(map(str, o.values())))
def test_each_option_alone_equals_its_definition_in_a_single_layer(options):
    x, memory, reference = floats(1, 11, 16), floats(1, 3, 5), Reference(BLOCK | options)
    for kind, others in [(layers.EncoderLayer, []), (layers.DecoderLayer, [memory])]:
        layer, causal, bias = kind(**BLOCK, **options), bool(others), None
        layer(x, *others)
        output = randomised(layer)(x, *others)
        if reference.scheme == "relative":
            bias = reference.relative_bias(layer.self_attention.relative_bias.table, 11, causal)
        expected = reference.block(x[0], layer, memory[0] if causal else None, causal, bias)
        assert_close(output[0], expected)


@pytest.mark.parametrize("sizes", [(32, 128), (4, 3), (9, 20), (64, 256), (32, 1000)])
@pytest.mark.parametrize("causal", [False, True])
def test_buckets_have_t5s_edges_at_every_distance(sizes, causal):
    offsets = range(-sizes[1] - 2, sizes[1] + 3)
    expected = [bucket(offset, *sizes, causal) for offset in offsets]
    assert bucket_of(np.array(offsets), *sizes, causal).tolist() == expected


def test_rotary_angles_stay_precise_at_late_positions_in_half_precision():
    full, half = (
        layers.MultiHeadAttention(1, 4, position_scheme="rotary", dtype=dtype)
        for dtype in ("float32", "mixed_bfloat16")
    )
    x, positions = floats(1, 3, 4), ops.array([[4097, 4098, 4099]])
    full(x, x), half(x, x)
    half.set_weights(full.get_weights())
    assert_close(*(layer.project(x, positions=positions)[0] for layer in (half, full)), 0.03)


def test_the_combinations_cover_every_option():
    assert {key for options in ALONE for key in options} <= set().union(*COMBINED.values())


@pytest.fixture(scope="module", params=COMBINED)
def options(request):
    return SHAPE | COMBINED[request.param]


@pytest.fixture(scope="module")
def model(options):
    keras.utils.set_random_seed(0)
    return randomised(kt.Transformer(11, **options))


def test_padded_rows_equal_the_definitions(model, options):
    for logits, source, target in zip(array(model(BATCH)), SOURCE, TARGET, strict=True):
        expected = Reference(options).logits(model, source[source > 0], target[target > 0])
        assert_close(logits[target > 0], expected, 2e-5)


def test_a_stack_has_one_table_and_a_model_no_weight_that_it_does_not_use(model, options):
    tables = [(w.path, tuple(w.shape)) for w in model.weights if w.name == "table"]
    expected = [(f"{stack}/relative_bias/table", (6, 4)) for stack in ("encoder", "decoder")]
    assert tables == (expected if options["position_scheme"] == "relative" else [])
    names = {weight.name for weight in model.weights}
    assert ("bias" in names) == options.get("use_bias", True)
    assert ("beta" in names) == ("norm" not in options)


def test_packed_rows_equal_padded_ones(model):
    packed = {side: ids[ids > 0][None] for side, ids in BATCH.items()}
    segments = {f"{side}_segments": np.nonzero(ids)[0][None] + 1 for side, ids in BATCH.items()}
    assert_close(model(packed | segments)[0], array(model(BATCH))[TARGET > 0], 2e-5)


def test_cached_steps_equal_one_call(model, options):
    expected, (cache, context) = array(model(BATCH)), model.start_decoding(SOURCE)
    for position in range(3):
        logits, cache = model.decode_step(TARGET[:, position], position, cache, context)
        assert_close(logits, expected[:, position], 2e-5)
    assert tuple(cache[0]["keys"].shape) == (2, options.get("num_kv_heads", 4), 3, 4)


def test_saving_keeps_the_options(model, options, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert options.items() <= loaded.get_config().items()
    assert_close(loaded(BATCH), model(BATCH), 0)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 0.03), ("bfloat16", 0.2)])
def test_half_precision_is_near_float32(model, options, dtype, tolerance):
    half = kt.Transformer(11, **options, dtype=f"mixed_{dtype}")
    half.set_weights(model.get_weights())
    expected = array(model(BATCH))
    assert_close(array(half(BATCH))[TARGET > 0], expected[TARGET > 0], tolerance)
    logits, _ = half.decode_step(TARGET[:, 0], 0, *half.start_decoding(SOURCE))
    assert_close(logits, expected[:, 0], tolerance)


@needs_tensorflow
def test_the_search_gives_the_scores_of_a_full_call(model):
    rules = kt.decoding.TokenRules(start_id=2, end_id=1)
    state = model.start_decoding(SOURCE)
    found = kt.decoding.beam_search(
        model.decode_step,
        *state,
        rules=rules,
        max_lengths=[6, 6],
        length_penalty=0.0,
        prefix=TARGET[:, 1:3],
    )
    for source, ids, score in zip(SOURCE, found.ids[:, 0].numpy(), found.scores[:, 0], strict=True):
        ids = [*ids[ids > 0]]
        logits = model({"source": source[None], "target": np.array([[2, *ids]])})
        assert_close(
            score, array(ops.log_softmax(logits))[0, range(len(ids) + 1), [*ids, 1]].sum(), 1e-4
        )


@needs_tensorflow
@pytest.mark.slow
def test_an_adapted_model_translates_alike_live_and_exported(tokenizer, tmp_path):
    model = kt.Transformer(tokenizer.vocab_size, **SHAPE | COMBINED["like T5"] | {"num_layers": 1})
    translator = kt.Translator(model, tokenizer, extra_length=4)
    translator.translate_with_scores(["A graph is traced before the model changes."])
    model.enable_lora(2)
    randomised(model).quantize("int8")
    exported = kt.Translator.load(kt.export.export_saved_model(translator, tmp_path, quantize=None))
    texts = ["The dog sees a cat.", "the man hears"]
    expected, results = (each.translate_with_scores(texts) for each in (translator, exported))
    assert all(result.text for result in results)
    assert [result.text for result in results] == [result.text for result in expected]
    assert [r.score for r in results] == pytest.approx([r.score for r in expected], rel=1e-4)


def alibi(queries, keys):
    """(1, heads, queries, keys), where the queries are the last of the keys."""
    distances = ops.expand_dims(ops.arange(keys - queries, keys), 1) - ops.arange(keys)
    slopes = ops.array(2.0 ** -np.arange(1, 5, dtype="float32").reshape(1, 4, 1, 1))
    return -slopes * ops.cast(distances, "float32")


@pytest.mark.parametrize("scheme", [None, "relative"])
def test_a_users_bias_is_added_in_calls_and_steps_and_in_a_saved_model(scheme, tmp_path):
    options = BLOCK | {"num_layers": 2, "position_scheme": scheme}
    decoder = layers.Decoder(**options, cross_attention=False)
    inputs, bias = keras.Input((None, 16)), keras.Input((4, None, None))
    outputs = decoder(keras.layers.Masking()(inputs), attention_bias=bias)
    randomised(keras.Model([inputs, bias], outputs)).save(tmp_path / "model.keras")
    x = floats(1, 5, 16)
    expected = Reference(options).stack(x[0], decoder, causal=True, bias=array(alibi(5, 5))[0])

    padded = ops.array(np.pad(x, [(0, 0), (2, 0), (0, 0)]))
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_close(loaded([padded, alibi(7, 7)])[0, 2:], expected)

    first, cache = decoder.step(x[:, :4], decoder.empty_cache(1), attention_bias=alibi(4, 4))
    last, _ = decoder.step(x[:, 4:], cache, attention_bias=alibi(1, 5))
    assert_close(ops.concatenate([first, last], axis=1)[0], expected)


@needs_tensorflow
def test_a_users_model_with_a_bias_is_searched_in_half_precision_and_exported(tmp_path):
    import tensorflow as tf

    half = {"dtype": "mixed_float16"}
    encoder = layers.Encoder(num_layers=1, **BLOCK, **half)
    decoder = layers.Decoder(num_layers=1, **BLOCK, **half)
    embedding = layers.PositionalEmbedding(11, 16, add_positions=False, **half)
    head = layers.Logits(embedding, **half)

    def step(ids, position, cache, context):
        x = embedding(ids[:, None])
        x, cache = decoder.step(x, cache, context, attention_bias=alibi(1, position + 1))
        return head(x)[:, 0], cache

    def transcribe(sound):
        state = decoder.empty_cache(1), decoder.project_memory(encoder(sound))
        rules = kt.decoding.TokenRules(start_id=2, end_id=1)
        limits = {"max_lengths": [2], "prefix": [[7, 5]], "length_penalty": 0.0}
        return kt.decoding.beam_search(step, *state, rules=rules, **limits).scores[0, 0]

    sound = floats(1, 6, 16)
    logits = head(decoder(embedding(TARGET[:1, :3]), encoder(sound), attention_bias=alibi(3, 3)))
    root = tf.Module()
    root.weights = [w.value for layer in (encoder, decoder, embedding) for w in layer.weights]
    root.transcribe = tf.function(transcribe, [tf.TensorSpec([1, None, 16])], autograph=False)
    tf.saved_model.save(root, str(tmp_path))
    expected = array(ops.log_softmax(logits))[0, range(3), [7, 5, 1]].sum()
    loaded = tf.saved_model.load(str(tmp_path))
    assert_close(loaded.transcribe(sound), expected, 0.01)
