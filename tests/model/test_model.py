"""`Transformer`, on any backend."""

import doctest
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest
from keras import ops

import keras_transformer as kt
from tests.layers import paper
from tests.layers.helpers import (
    array,
    assert_close,
    assert_differs,
    floats,
    needs_tensorflow,
    randomised,
)

SHAPE = {"num_layers": 1, "d_model": 8, "num_heads": 2, "d_ff": 12}
# Between them, these two set every option that tests/layers/test_options.py does not.
VARIED = SHAPE | {
    "key_dim": 3,
    "value_dim": 5,
    "norm_first": True,
    "activation": "silu",
    "gated": True,
    "causal_encoder": True,
    "learned_positions": True,
    "max_length": 24,
    "scale_embeddings": False,
    "share_embeddings": False,
    "tie_output": False,
    "output_bias": True,
}
OTHER = SHAPE | {
    "num_decoder_layers": 2,
    "position_layout": "halves",
    "share_embeddings": False,
    "target_vocab_size": 700,
    "activation": "gelu",
    "dropout": 0.3,
    "attention_dropout": 0.2,
    "ffn_dropout": 0.1,
    "norm_epsilon": 0.01,
}
SOURCE = np.array([[3, 9, 4, 8, 7, 6, 5], [5, 6, 7, 0, 0, 0, 0]], "int32")
TARGET = np.array([[2, 7, 5, 0], [2, 4, 9, 8]], "int32")
BATCH = {"source": SOURCE, "target": TARGET}


@pytest.fixture(scope="module")
def models():
    keras.utils.set_random_seed(0)
    shapes = {"paper": SHAPE | {"num_layers": 2}, "varied": VARIED, "other": OTHER}
    return {name: randomised(kt.Transformer(11, **shape)) for name, shape in shapes.items()}


every_model = pytest.mark.parametrize("name", ["paper", "varied", "other"])


@pytest.mark.parametrize("name", ["paper", "varied"])
def test_the_forward_pass_equals_the_papers_equations(models, name):
    logits = array(models[name](BATCH))
    for row, source, target in zip(logits, SOURCE, TARGET, strict=True):
        source, target = source[source > 0], target[target > 0]
        expected = paper.logits(models[name], source, target, varied=name == "varied")
        np.testing.assert_allclose(row[: len(target)], expected, atol=1e-5, rtol=0)


@every_model
def test_cached_decoding_equals_full_decoding(models, name):
    model, target = models[name], np.maximum(TARGET, 1)
    expected = model({"source": SOURCE, "target": target})
    cache, context = model.start_decoding(SOURCE)
    for position in range(target.shape[1]):
        logits, cache = model.decode_step(target[:, position], position, cache, context)
        assert_close(logits, expected[:, position])


@pytest.mark.parametrize("packed", [False, True])
def test_later_targets_change_no_earlier_logit_under_dropout(models, packed):
    model = models["other"]
    seeds = [(state, state.numpy()) for state in model.non_trainable_variables]

    def logits(target):
        for state, value in seeds:
            state.assign(value)
        inputs = {"source": SOURCE, "target": target}
        if packed:
            inputs |= {f"{side}_segments": np.sign(ids) for side, ids in inputs.items()}
        return array(model(inputs, training=True))

    before, after = logits(TARGET), logits(np.where(np.arange(4) < 2, TARGET, 10))
    assert_differs(before, model(BATCH))
    assert_close(after[:, :2], before[:, :2], 0)
    assert_differs(after[:, 2:], before[:, 2:])


@pytest.mark.parametrize(("source_length", "target_length"), [(7, 4), (5, 5)])
def test_cross_attention_gets_the_sources_mask(models, source_length, target_length):
    def padded(ids, length):
        return np.array([ids + [0] * (length - len(ids))], "int32")

    source, target = [3, 9, 4, 8], [2, 7]
    alone = models["paper"]({"source": padded(source, 4), "target": padded(target, 2)})
    inputs = {"source": padded(source, source_length), "target": padded(target, target_length)}
    assert_close(models["paper"](inputs)[:, :2], alone)

    cross = array(models["paper"].attention_scores(inputs)["cross"])[..., :2, :]
    assert cross.shape == (1, 2, 2, 2, source_length)
    assert ((cross > 0) == (inputs["source"][0] > 0)).all()


@every_model
def test_the_configuration_rebuilds_the_model(models, name):
    config = json.loads(json.dumps(models[name].get_config()))
    copy = kt.Transformer.from_config(config)
    copy.set_weights(models[name].get_weights())
    assert_close(copy(BATCH), models[name](BATCH), 0)
    assert {"varied": VARIED, "other": OTHER}.get(name, {}).items() <= config.items()


@pytest.mark.parametrize("shared", [True, False])
def test_embeddings_start_from_pretrained_vectors_and_can_be_frozen(shared):
    vectors = floats(11, 8)
    model = kt.Transformer(11, **SHAPE, pretrained_embeddings=vectors, share_embeddings=shared)
    assert_close(model.source_embedding.embeddings, vectors, 0)
    assert_close(model.target_embedding.embeddings, vectors, 0)
    model.source_embedding.trainable = False
    assert [tuple(w.shape) for w in model.non_trainable_weights] == [(11, 8)]


@pytest.mark.parametrize("dtype", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_gives_float32_logits(models, dtype):
    model = kt.Transformer.from_config(models["varied"].get_config() | {"dtype": dtype})
    model.set_weights(models["varied"].get_weights())
    logits, _ = model.decode_step(TARGET[:, 0], 0, *model.start_decoding(SOURCE))
    for actual in (logits, model(BATCH)[:, 0]):
        assert keras.backend.standardize_dtype(actual.dtype) == "float32"
        assert_close(actual, models["varied"](BATCH)[:, 0], 0.1)


def count_parameters(preset, **changes):
    # In this scope no variable is given its memory.
    with keras.StatelessScope(initialize_variables=False):
        count = kt.Transformer.from_preset(preset, vocab_size=37_000, **changes).count_params()
    keras.backend.clear_session(free_memory=False)  # Or the next model built would fill them in.
    return count


@pytest.mark.parametrize(("preset", "millions"), [("base", 63.1), ("big", 214.2)])
def test_the_presets_have_their_parameter_counts(preset, millions):
    assert round(count_parameters(preset) / 1e6, 1) == millions


# Each kind of change in the paper's Table 3. Label smoothing, in its rows D, is the loss's.
@pytest.mark.parametrize(
    "changes",
    [
        {"num_heads": 1, "key_dim": 512, "value_dim": 512},
        {"num_heads": 32, "key_dim": 16, "value_dim": 16},
        {"key_dim": 16, "value_dim": 64},
        {"num_layers": 2},
        {"d_model": 256, "key_dim": 32, "value_dim": 32},
        {"d_ff": 4096, "dropout": 0.0},
        {"learned_positions": True, "max_length": 256},
    ],
    ids=lambda changes: ",".join(changes),
)
def test_the_variations_of_table_3_have_the_sizes_that_their_settings_imply(changes):
    changes = {"num_layers": 1} | changes
    base = {"d_model": 512, "d_ff": 2048, "num_heads": 8, "key_dim": 64, "value_dim": 64}
    d, d_ff, h, d_k, d_v = ((base | changes)[name] for name in base)
    attention = (d + 1) * h * (2 * d_k + d_v) + (h * d_v + 1) * d
    ffn = (d + 1) * d_ff + (d_ff + 1) * d
    stacks = changes["num_layers"] * (3 * attention + 2 * ffn + 5 * 2 * d)
    tables = (37_000 + changes.get("max_length", 0)) * d
    assert count_parameters("base", **changes) == stacks + tables


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match=r"'tiny', 'base', 'big'.*'huge'"):
        kt.Transformer.from_preset("huge", vocab_size=11)
    with pytest.raises(ValueError, match=r"share_embeddings=False.*target_vocab_size=12"):
        kt.Transformer(11, target_vocab_size=12)
    with pytest.raises(ValueError, match="width 8 and num_heads=3"):
        kt.Transformer(11, **SHAPE | {"num_heads": 3})
    for idle in ({"learned_positions": True, "max_length": 9}, {"position_layout": "halves"}):
        with pytest.raises(ValueError, match=rf"position_scheme.*{next(iter(idle))}"):
            kt.Transformer(11, **SHAPE, position_scheme="rotary", **idle)
    with pytest.raises(ValueError, match="takes no `attention_bias`"):
        kt.Transformer(11, **SHAPE)(BATCH, attention_bias=floats(7, 7))
    with pytest.raises(ValueError, match="num_decoder_layers=0"):
        kt.Transformer(11, **SHAPE, num_decoder_layers=0)


def test_the_docstring_example_holds():
    results = doctest.testmod(sys.modules[kt.Transformer.__module__])
    assert results.attempted
    assert not results.failed


def stored_shapes(path):
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        weights = h5py.File(io.BytesIO(archive.read("model.weights.h5")))
    with weights:
        weights.visititems(
            lambda name, item: shapes.update({name: item.shape} if hasattr(item, "shape") else {})
        )
    return [f"{name} {shape}" for name, shape in sorted(shapes.items())]


@pytest.mark.parametrize("name", ["paper", "varied"])
def test_the_names_and_shapes_of_stored_weights_stay_as_they_are(models, name, tmp_path):
    """Every saved model depends on these lists: add to them, and change nothing."""
    models[name].save(tmp_path / "model.keras")
    pinned = Path(__file__).parent / f"stored_weights_{name}.txt"
    assert stored_shapes(tmp_path / "model.keras") == pinned.read_text().splitlines()


def test_weights_are_listed_in_the_order_that_set_weights_has_always_taken(models):
    parts = dict.fromkeys(weight.path.partition("/")[0] for weight in models["varied"].weights)
    assert list(parts) == ["source_embedding", "target_embedding", "encoder", "decoder", "logits"]


LOAD_IN_A_NEW_PROCESS = """
import json, sys
import keras, numpy as np
import keras_transformer

heavy = {"tensorflow_text", "tensorflow_datasets", "keras_nlp", "keras_hub", "sentencepiece"}
loaded_by_import = sorted(heavy & set(sys.modules))
model = keras.saving.load_model(sys.argv[1])
inputs = {side: np.array(ids, "int32") for side, ids in json.loads(sys.argv[2]).items()}
logits = np.array(model(inputs))
model.source_embedding.embeddings.assign(np.zeros((11, 8)))
print(json.dumps({
    "loaded_by_import": loaded_by_import,
    "logits": logits.tolist(),
    "rate": float(model.optimizer.learning_rate),
    "smoothing": model.loss.label_smoothing,
    "parameters": model.count_params(),
    "largest_logit_without_embeddings": float(np.abs(model(inputs)).max()),
}))
"""


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    """A model after three updates, and what a new process finds in its file."""
    model = kt.Transformer(11, **SHAPE)
    optimizer = keras.optimizers.Adam(kt.WarmupSchedule(8, 10))
    model.compile(optimizer, kt.TokenCrossentropy(0.2), metrics=[kt.TokenAccuracy()])
    for _ in range(3):
        model.train_on_batch(BATCH, TARGET)
    path = tmp_path_factory.mktemp("model") / "model.keras"
    model.save(path)
    inputs = json.dumps({side: ids.tolist() for side, ids in BATCH.items()})
    command = [sys.executable, "-c", LOAD_IN_A_NEW_PROCESS, path, inputs]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    return model, json.loads(done.stdout.splitlines()[-1])


def test_a_new_process_loads_logits_rate_and_tying_with_no_custom_objects(reloaded):
    model, found = reloaded
    assert_close(ops.array(found["logits"]), model(BATCH))
    assert found["rate"] == pytest.approx(8**-0.5 * 4 * 10**-1.5)
    assert found["smoothing"] == 0.2
    assert found["parameters"] == model.count_params()
    assert found["largest_logit_without_embeddings"] == 0


def test_the_import_loads_no_text_library(reloaded):
    assert reloaded[1]["loaded_by_import"] == []


@needs_tensorflow
@pytest.mark.slow
@pytest.mark.parametrize("options", [VARIED, OTHER], ids=["varied", "other"])
def test_a_model_with_each_option_exports_and_translates_alike(options, tokenizer, tmp_path):
    vectors = floats(tokenizer.vocab_size, 8)
    model = kt.Transformer(tokenizer.vocab_size, **options, pretrained_embeddings=vectors)
    translator = kt.Translator(randomised(model), tokenizer, extra_length=4)
    exported = kt.Translator.load(kt.export.export_saved_model(translator, tmp_path))

    # The second is longer than the learned positions.
    texts = ["The dog sees a cat.", "the man hears " * 12]
    expected, results = (
        translator.translate_with_scores(texts),
        exported.translate_with_scores(texts),
    )
    assert all(result.text for result in results)
    assert [result.text for result in results] == [result.text for result in expected]
    assert [r.score for r in results] == pytest.approx([r.score for r in expected], rel=1e-4)
