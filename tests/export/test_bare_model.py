"""The export of a `Transformer` without a tokenizer of ours, in a session as the server has it."""

import json
import subprocess

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.export import bare_export, export_saved_model
from keras_transformer.export.checking import session_of
from keras_transformer.translator import storage
from tests.export import test_cpp_loader
from tests.export.answers import warmup_requests
from tests.export.graphs import SERVING_OPS, meta_graph, nodes, unknown_to_the_server
from tests.layers.helpers import randomised

loader = test_cpp_loader.loader

IDS = {"start_id": 2, "end_id": 3}
RESTRAINTS = {"first_ids": 7, "min_length": 3, "no_repeat_ngram_size": 2, "repetition_penalty": 1.3}
WORDS = ["", "[UNK]", "<s>", "</s>", "a", "dog", "runs", "it", "rains", "über", "cat", "sits"]


def small_model():
    return kt.Transformer(
        12, num_layers=1, d_model=8, num_heads=2, d_ff=8, learned_positions=True, max_length=6
    )


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    return small_model()


@pytest.fixture(scope="module")
def of_ids(model, tmp_path_factory):
    return export_saved_model(model, tmp_path_factory.mktemp("ids"), **IDS)


@pytest.fixture(scope="module")
def of_text(model, tmp_path_factory):
    """One table comes from a file, which is gone before the export is used."""
    file = tmp_path_factory.mktemp("words") / "words.txt"
    file.write_text("\n".join(WORDS[2:]), encoding="utf-8")
    ids_of = keras.layers.TextVectorization(vocabulary=[*WORDS[2:], "stray"], ragged=True)
    word_of = keras.layers.StringLookup(vocabulary=str(file), mask_token="", invert=True)
    separator = tf.Variable(" ")

    def postprocess(ids):
        return tf.strings.strip(tf.strings.reduce_join(word_of(ids) + separator, axis=1))

    version = export_saved_model(
        translator=model,
        base_path=tmp_path_factory.mktemp("text"),
        preprocess=lambda text: ids_of(text),
        postprocess=postprocess,
        max_characters=30,
        **RESTRAINTS,
        **IDS,
    )
    file.unlink()
    return version


def described(version):
    def tensors(named):
        return {
            name: (tf.as_dtype(t.dtype).name, [dim.size for dim in t.tensor_shape.dim])
            for name, t in named.items()
        }

    signatures = meta_graph(version).signature_def
    return {
        n: (tensors(s.inputs), tensors(s.outputs)) for n, s in signatures.items() if n[0] != "_"
    }


def test_the_signature_has_the_promised_names_types_and_shapes(of_ids, of_text):
    score, strings = {"score": ("float32", [-1])}, ("string", [-1])
    assert described(of_ids) == {
        "serving_default": ({"source": ("int32", [-1, -1])}, {"ids": ("int32", [-1, 5]), **score})
    }
    assert described(of_text) == {
        "serving_default": ({"text": strings}, {"translation": strings, **score})
    }


def test_ids_get_the_answers_of_generate_whatever_their_neighbours(model, of_ids):
    good = [[5, 6, 7], [4, 5, 6, 7, 8, 9], [11]]
    odd = [[], [5, 12], [-1], [2**31 - 1], [5] * 7, [0] * 8 + [5]]
    source = keras.utils.pad_sequences(good + odd, 40, padding="post")
    with session_of(of_ids) as run:
        served = run("serving_default", source=source)
        for shape in [(0, 0), (0, 3), (2, 0)]:
            assert run("serving_default", source=np.zeros(shape))["ids"].shape == (shape[0], 5)
    expected = model.generate(good, **IDS)
    assert served["ids"].tolist() == expected.ids[:, 0].numpy().tolist() + [[0] * 5] * 6
    np.testing.assert_allclose(served["score"], [*expected.scores[:, 0], 0, *[-1e9] * 5], atol=1e-5)


@pytest.mark.slow
def test_python_loads_an_export_whose_activation_has_a_custom_gradient(tmp_path):
    model = kt.Transformer(12, num_layers=2, d_model=8, num_heads=2, d_ff=8, activation="silu")
    loaded = tf.saved_model.load(str(export_saved_model(model, tmp_path, **IDS)))
    served = loaded.signatures["serving_default"](source=tf.constant([[5, 6, 7]]))
    expected = model.generate([[5, 6, 7]], **IDS)
    np.testing.assert_allclose(served["score"], expected.scores[:, 0], atol=1e-4)


@pytest.mark.slow
def test_an_activation_with_weights_is_exported(tmp_path):
    model = kt.Transformer(
        12, num_layers=1, d_model=8, num_heads=2, d_ff=8, activation=keras.layers.PReLU("ones")
    )
    with session_of(export_saved_model(randomised(model), tmp_path, max_length=3, **IDS)) as run:
        served = run("serving_default", source=[[5, 6, 7]])
    expected = model.generate([[5, 6, 7]], max_length=3, **IDS)
    np.testing.assert_allclose(served["score"], expected.scores[:, 0], atol=1e-4)


def test_text_gets_the_answers_of_generate_whatever_its_neighbours(model, of_text):
    good = {"A dog runs.": [4, 5, 6], "über unknown": [9, 1], b"cat \xff": [10, 1]}
    odd = ["", "...", "a stray", "a " * 7, "a" * 31]
    with session_of(of_text) as run:
        served = run("serving_default", text=np.array([*good, *odd], object))
        assert run("serving_default", text=[""])["translation"].tolist() == [b""]
    expected = model.generate(list(good.values()), **RESTRAINTS, **IDS)
    texts = [" ".join(WORDS[i] for i in ids if i) for ids in expected.ids[:, 0].numpy()]
    assert [text.decode() for text in served["translation"]] == texts + [""] * 5
    scores = [*expected.scores[:, 0], 0, 0, *[-1e9] * 3]
    np.testing.assert_allclose(served["score"], scores, atol=1e-5)


def test_our_part_asserts_nothing_and_needs_no_tensorflow_text(model, of_ids, of_text):
    text_ops = {"NormalizeUTF8", "SentencepieceOp", "SentencepieceTokenizeOp"}
    assert {node.op for node in nodes(of_ids)} <= SERVING_OPS - text_ops - {"Assert"}
    assert not {node.op for node in nodes(of_text)} & text_ops
    assert unknown_to_the_server(meta_graph(of_ids)) == set()
    assert unknown_to_the_server(meta_graph(of_text)) == set()
    stored = tf.train.list_variables(str(of_ids / "variables/variables"))
    # Each weight once, though the engine pads its matrices.
    assert sum(np.prod(shape) for _, shape in stored if shape) < 1.5 * model.count_params()


@pytest.mark.parametrize("name", ["of_ids", "of_text"])
def test_the_files_for_the_server_are_true(request, name):
    version = request.getfixturevalue(name)
    [(signature, inputs)] = warmup_requests(version)
    with session_of(version) as run:
        scores = run(signature, **inputs)["score"]
    assert ((scores > -1e9) & (scores < 0)).all()
    sample = json.loads((version / storage.MANIFEST).read_bytes())["sample"]
    assert sample["response"]["predictions"][0]["score"] == pytest.approx(scores[0], abs=1e-3)


def test_translator_load_says_what_it_is(of_text):
    with pytest.raises(kt.InputError, match="export of a bare Transformer"):
        kt.Translator.load(of_text.parent)


@pytest.mark.slow
def test_an_export_that_differs_from_the_model_is_not_published(model, tmp_path, monkeypatch):
    keras.utils.set_random_seed(1)
    monkeypatch.setattr(bare_export, "exportable", lambda _: small_model())
    with pytest.raises(RuntimeError, match="does not answer as the model does"):
        export_saved_model(model, tmp_path, **IDS)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@test_cpp_loader.pytestmark
def test_the_servers_own_loader_finds_the_tables_with_no_library_of_ops(loader, of_text):
    [request] = warmup_requests(of_text)
    line = test_cpp_loader._line(*request)
    process = subprocess.run([loader, of_text], input=line, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    with session_of(of_text) as run:
        expected = run(request[0], **request[1])["translation"].tolist()
    assert [bytes.fromhex(v[1:]) for v in json.loads(process.stdout)["translation"]] == expected


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["int8", "lora", "mixed_float16"])
def test_an_adapted_model_with_one_function_exports_as_it_generates(kind, tmp_path):
    dtype = kind if kind == "mixed_float16" else None
    options = {"position_scheme": "rotary", "num_kv_heads": 1, "dtype": dtype}
    model = kt.Transformer(12, num_layers=1, d_model=8, num_heads=2, d_ff=8, **options)
    if kind == "int8":
        model.quantize("int8")
    if kind == "lora":
        model.enable_lora(rank=2)
        for weight in model.trainable_weights:
            weight.assign(keras.random.normal(weight.shape, stddev=0.3))
    version = export_saved_model(model, tmp_path, preprocess=lengths, max_length=4, **IDS)
    with session_of(version) as run:
        served = run("serving_default", text=["Rain.", "Sunshine."])
    expected = model.generate([[5], [9]], max_length=4, **IDS)
    assert served["ids"].shape == (2, 4)
    stored = tf.train.load_checkpoint(str(version / "variables/variables"))
    assert (tf.qint8 in stored.get_variable_to_dtype_map().values()) == (kind == "int8")
    np.testing.assert_allclose(served["score"], expected.scores[:, 0], atol=0.05)


def lengths(text):
    return tf.strings.length(text)[:, None]


def lookup(**options):
    return keras.layers.StringLookup(vocabulary=WORDS[2:], **options)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (lambda: {"end_id": 0}, "`end_id` cannot be 0"),
        (lambda: {"start_id": 12}, "`start_id` must lie in the vocabulary"),
        (lambda: {"n_best": 2}, "Unknown setting 'n_best'"),
        (lambda: {"max_characters": 9}, "needs a `preprocess`"),
        (lambda: {"preprocess": tf.strings.split}, "`preprocess` must return integers"),
        (lambda: {"preprocess": lambda t: lengths(t)[:1]}, "`preprocess` must keep the rows"),
        (lambda: {"preprocess": lambda t: lengths(t) + 12}, "ids from 0 to 11"),
        (lambda: {"preprocess": lambda t: lengths(t.numpy())}, "runs no Python"),
        (lambda: {"preprocess": lambda t: tf.py_function(lengths, [t], "int32")}, "no Python"),
        (lambda: {"preprocess": lambda t: lookup()(t[:, None])}, "Make its layers outside"),
        (lambda: {"preprocess": lookup(num_oov_indices=0)}, "`preprocess` must take any text"),
        (lambda: {"postprocess": lookup(invert=True)}, "one string for each row"),
        (
            lambda: {"postprocess": lambda ids: tf.gather(WORDS[:-1], tf.reduce_max(ids, 1))},
            "`postprocess` must take any ids from 0 to 11",
        ),
    ],
)
def test_what_could_not_be_served_is_refused(model, tmp_path, options, reason):
    with pytest.raises(ValueError, match=reason):
        export_saved_model(model, tmp_path, **{**IDS, **options()})
    assert list(tmp_path.iterdir()) == []


def test_each_kind_of_model_takes_only_its_own_arguments(model, tokenizer, tmp_path):
    with pytest.raises(kt.InputError, match="needs `start_id` and `end_id`"):
        export_saved_model(model, tmp_path, end_id=3)
    with pytest.raises(TypeError, match=r"`decode_step`\. Received a Sequential"):
        export_saved_model(keras.Sequential(), tmp_path, **IDS)
    network = kt.Transformer(tokenizer.vocab_size, num_layers=1, d_model=8, num_heads=2, d_ff=8)
    with pytest.raises(kt.InputError, match="`preprocess` is for a bare model"):
        export_saved_model(kt.Translator(network, tokenizer), tmp_path, preprocess=lengths)
