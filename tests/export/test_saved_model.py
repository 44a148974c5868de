import json
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.export import export_saved_model, saved_model
from keras_transformer.export.checking import check_export, checked_sample, session_of
from tests.export.answers import answer, assert_same_answer, warmup_requests
from tests.export.graphs import meta_graph, nodes, unknown_to_the_server

ROOT = Path(__file__).parents[2]


def small_model(tokenizer, **options):
    return kt.Transformer(
        tokenizer.vocab_size, num_layers=1, d_model=16, num_heads=2, d_ff=16, **options
    )


def test_signatures_have_the_promised_names_types_and_shapes(exported):
    def described(tensors):
        return {
            name: (tf.as_dtype(t.dtype), [dim.size for dim in t.tensor_shape.dim])
            for name, t in tensors.items()
        }

    strings, floats = (tf.string, [-1]), (tf.float32, [-1])
    result = {"translation": strings, "score": floats, "status": strings}
    lists = {"translations": (tf.string, [-1, 4]), "scores": (tf.float32, [-1, 4])}
    assert {
        name: (described(signature.inputs), described(signature.outputs))
        for name, signature in meta_graph(exported).signature_def.items()
        if not name.startswith("__")
    } == {
        "serving_default": ({"text": strings}, result),
        "segments": ({"text": strings}, result),
        "glossary": ({"text": strings, "glossary": strings}, result),
        "markup": ({"text": strings}, result),
        "markup_glossary": ({"text": strings, "glossary": strings}, result),
        "nbest": ({"text": strings}, {**lists, "status": strings}),
        "complete": ({"text": strings, "prefix": strings}, result),
        "score": ({"text": strings, "translation": strings}, {"score": floats, "status": strings}),
        "translate": (
            dict.fromkeys(("text", "source_lang", "target_lang", "glossary", "format"), strings),
            {**result, "confidence": floats},
        ),
    }


def test_nothing_asserts_but_checks_of_shape(exported):
    names = [node.name.partition(".")[0] for node in nodes(exported) if node.op == "Assert"]
    # TensorFlow's own compares logits with labels, and ours the rows of three functions' inputs.
    assert [name for name in names if "CrossEntropyWithLogits" not in name] == ["Assert"] * 3


def test_a_session_gives_the_answers_of_python(exported, translator, pairs):
    texts = [english for english, _ in pairs[-20:]]
    with session_of(exported) as run:
        outputs = run("segments", text=texts)
    assert_same_answer(outputs, answer(translator, "segments", {"text": texts}))


def test_weights_are_stored_once(exported, translator):
    stored = sum(file.stat().st_size for file in (exported / "variables").iterdir())
    assert 1 < stored / (4 * translator.model.count_params()) < 1.1


def test_only_the_default_signature_has_a_warmup_record(exported):
    [(name, inputs)] = warmup_requests(exported)
    assert (name, set(inputs)) == ("serving_default", {"text"})


def test_the_search_is_stored_once_and_a_signature_adds_few_nodes(exported):
    functions = meta_graph(exported).graph_def.library.function
    sizes = [len(f.node_def) for f in functions if "signature_wrapper" in f.signature.name]
    assert len(sizes) == 9
    assert max(sizes) < 12
    assert sum(f.signature.name.startswith("__inference_translations") for f in functions) == 1


def test_the_manifest_records_settings_versions_and_a_true_sample(exported, translator):
    manifest = json.loads((exported / "assets.extra/manifest.json").read_bytes())
    assert manifest["format_version"] == 2
    assert kt.TranslationSettings(**manifest["settings"]) == translator.settings
    assert manifest["versions"]["tensorflow"] == tf.__version__
    (live,) = translator.translate_with_scores(manifest["sample"]["request"]["instances"])
    assert manifest["sample"]["response"]["predictions"] == [
        {"translation": live.text, "score": pytest.approx(live.score, abs=1e-3), "status": "ok"}
    ]


@pytest.mark.slow
def test_a_mirrored_half_precision_model_exports_as_plain_float32(tokenizer, tmp_path):
    keras.config.set_dtype_policy("mixed_float16")
    try:
        with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
            model = small_model(
                tokenizer, norm_first=True, activation="gelu", learned_positions=True, max_length=12
            )
            version = export_saved_model(kt.Translator(model, tokenizer), tmp_path)
    finally:
        keras.config.set_dtype_policy("float32")

    graph = nodes(version)
    types = {attribute.type for node in graph for attribute in node.attr.values()}
    assert tf.float32.as_datatype_enum in types
    assert tf.float16.as_datatype_enum not in types
    assert not any("CPU:1" in node.device for node in graph)
    assert unknown_to_the_server(meta_graph(version)) == set()
    stored = tf.train.list_variables(str(version / "variables/variables"))
    # Once, not once a replica. The vocabulary is padded to whole blocks.
    assert sum(np.prod(shape) for _, shape in stored) == pytest.approx(model.count_params(), 0.1)


@pytest.mark.slow
def test_an_export_that_differs_from_the_live_model_is_not_published(
    translator, tmp_path, monkeypatch
):
    monkeypatch.setattr(saved_model, "exportable", lambda _: small_model(translator.tokenizer))
    with pytest.raises(RuntimeError, match="does not answer as the model does"):
        export_saved_model(translator, tmp_path, extra_length=0)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_check_notices_a_search_that_differs(exported, translator):
    other = translator.with_settings(length_penalty=2.0)
    graph = saved_model.TranslationGraph(
        saved_model.Search(other.model, other.tokenizer, other.settings)
    )
    with pytest.raises(RuntimeError, match="does not answer as the model does"):
        check_export(exported, checked_sample(graph, other))


def test_a_diverged_model_is_refused(tokenizer, tmp_path):
    model = small_model(tokenizer)
    model.weights[-1].assign(model.weights[-1] * np.nan)
    with pytest.raises(kt.InputError, match="NaN or infinity"):
        export_saved_model(kt.Translator(model, tokenizer), tmp_path / "base")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_full_disk_is_a_plain_error_and_leaves_nothing(translator, tmp_path, monkeypatch):
    def run_out_of_room(root, folder, **options):
        Path(folder, "saved_model.pb").write_bytes(b"half")
        raise tf.errors.ResourceExhaustedError(None, None, "No space left on device")

    monkeypatch.setattr(tf.saved_model, "save", run_out_of_room)
    with pytest.raises(OSError, match="No space left"):
        export_saved_model(translator, tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("base", "reason"),
    [
        ("gs://bucket/model", "not a local folder"),
        ("run[1]", "square brackets"),
        ("notes.txt", "is a file"),
        ("version", "one version of an export"),
    ],
)
def test_a_base_that_cannot_be_served_is_refused(translator, tmp_path, monkeypatch, base, reason):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").touch()
    Path("version").mkdir()
    Path("version/saved_model.pb").touch()
    before = set(tmp_path.rglob("*"))
    with pytest.raises(kt.InputError, match=reason):
        export_saved_model(translator, base)
    assert set(tmp_path.rglob("*")) == before
