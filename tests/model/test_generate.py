import gc
import itertools
import pickle
import weakref
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.engine import generation
from keras_transformer.engine.network import Network

IDS = {"start_id": 2, "end_id": 3}
SOURCE = [[5, 6, 7, 8], [9, 4], [11]]


def small_model(**options):
    keras.utils.set_random_seed(0)
    return kt.Transformer(12, num_layers=1, d_model=8, num_heads=2, d_ff=8, **options)


@pytest.fixture(scope="module")
def model():
    return small_model(learned_positions=True, max_length=8)


def rows(ids):
    return [np.trim_zeros(row, "b").tolist() for row in np.asarray(ids)]


def rescored(model, source, tokens):
    """By one plain call of the model."""
    logits = model({"source": np.array([source]), "target": np.array([[2, *tokens]])})
    log_probs = np.asarray(keras.ops.log_softmax(logits[0]))
    total = log_probs[range(len(tokens) + 1), [*tokens, 3]].sum()
    return total / ((6 + len(tokens)) / 6) ** 0.6


def assert_scores_are_the_models(model):
    found = model.generate(SOURCE, max_length=4, **IDS)
    expected = [rescored(model, *pair) for pair in zip(SOURCE, rows(found.ids[:, 0]), strict=True)]
    np.testing.assert_allclose(found.scores[:, 0], expected, atol=1e-4)
    return found.scores.numpy()


def test_it_finds_what_the_search_finds_with_the_models_own_scores(model):
    assert_scores_are_the_models(model)
    options = {"beam_size": 3, "n_best": 2, "length_penalty": 2.0, "stopping": "early"}
    found = model.generate(SOURCE, max_length=[5, 2, 3], banned_ids=[5, 9], **IDS, **options)
    expected = kt.decoding.beam_search(
        model.decode_step,
        *model.start_decoding(keras.utils.pad_sequences(SOURCE, padding="post")),
        rules=kt.decoding.TokenRules(banned_ids=[5, 9], **IDS),
        max_lengths=[5, 2, 3],
        **options,
    )
    np.testing.assert_array_equal(found.ids, expected.ids)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5)


def test_one_graph_serves_every_shape_form_and_limit(model, monkeypatch):
    expected = model.generate(SOURCE, **IDS).ids.numpy()
    assert expected.shape == (3, 1, 7)  # The start token takes one of the eight positions.
    monkeypatch.setattr(Network, "start_decoding", lambda *_: pytest.fail("traced again"))
    wide = keras.utils.pad_sequences(SOURCE, 20, "int64", padding="post")
    for source in (wide, tf.constant(wide), tf.ragged.constant(SOURCE)):
        np.testing.assert_array_equal(model.generate(source, **IDS).ids, expected)
    assert model.generate([[5] * 8], max_length=2, **IDS).ids.shape == (1, 1, 2)
    assert model.generate([], **IDS).ids.shape == (0, 1, 0)

    found = model.generate([[], SOURCE[1]], **IDS)
    assert rows(found.ids[:, 0]) == [[], *rows(expected[1])]
    assert found.scores[0, 0] == 0


def test_it_runs_on_the_engine_and_stops_early_by_default(monkeypatch):
    monkeypatch.setattr(kt.Transformer, "decode_step", lambda *_: pytest.fail("not the engine"))
    with mock.patch.object(generation, "beam_search", wraps=generation.beam_search) as search:
        assert_scores_are_the_models(small_model())
    assert search.call_args.kwargs["stopping"] == "early"


@pytest.mark.parametrize("scheme", [None, "relative"])
def test_padding_anywhere_means_what_it_means_to_the_layers(scheme):
    model, source = small_model(position_scheme=scheme), [[0, 5, 0, 0, 6], [9, 4, 0, 0, 0]]
    found = model.generate(source, max_length=4, **IDS)
    expected = [rescored(model, *pair) for pair in zip(source, rows(found.ids[:, 0]), strict=True)]
    np.testing.assert_allclose(found.scores[:, 0], expected, atol=1e-4)


def test_the_graph_follows_the_weights_and_is_never_stored(tmp_path):
    model = small_model()
    model.save(tmp_path / "before.keras")
    assert model.generate(SOURCE, **IDS).ids.shape == (3, 1, 54)
    first = assert_scores_are_the_models(model)
    model.save(tmp_path / "after.keras")
    assert len({file.stat().st_size for file in tmp_path.iterdir()}) == 1

    assert keras.models.clone_model(model).count_params() == model.count_params()
    copy = pickle.loads(pickle.dumps(model))
    model.set_weights([weight * 1.5 for weight in model.get_weights()])
    assert not np.allclose(assert_scores_are_the_models(model), first)
    np.testing.assert_allclose(assert_scores_are_the_models(copy), first, atol=1e-6)

    graphs = weakref.ref(vars(copy)["_traces"])
    del copy
    gc.collect()
    assert graphs() is None


def add_trained_adapters(model):
    model.enable_lora(rank=2)
    for weight in model.trainable_weights:
        weight.assign(keras.random.normal(weight.shape, stddev=0.3))


def quantize(model):
    model.quantize("int8")


@pytest.mark.parametrize("change", [add_trained_adapters, quantize])
def test_the_graph_is_traced_again_for_other_weights(change):
    model = small_model()
    plain = assert_scores_are_the_models(model)
    change(model)
    assert not np.allclose(assert_scores_are_the_models(model), plain, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("source", v) for v in ([5, 6], ["A dog."], [[5, 12]], [[-1]], [[5] * 9], None)],
        *[("start_id", v) for v in (0, 12, None)],
        *[("end_id", v) for v in (0, 12, "[end]")],
        *[("banned_ids", v) for v in ([12], [-1], [3])],
        *[("max_length", v) for v in (-1, [4, 4], "4")],
        ("beam_size", 0),
        ("n_best", 5),
        ("stopping", "soon"),
    ],
    ids=str,
)
def test_what_cannot_work_is_refused_by_name(model, name, value):
    with pytest.raises(ValueError, match=f"`{name}`"):
        model.generate(**{"source": SOURCE, **IDS, name: value})


def test_another_backend_is_told_what_it_needs(model, monkeypatch):
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    with pytest.raises(NotImplementedError, match="needs the TensorFlow backend, not jax"):
        model.generate(SOURCE, **IDS)


def test_a_first_id_by_the_row_and_the_restraints_give_what_plain_calls_of_the_model_do(model):
    first_ids, expected = [4, 9, 3], []
    for source, first in zip(SOURCE, first_ids, strict=True):
        fed = [2, first]
        while len(fed) < 8:  # The positions end there.
            logits = np.array(model({"source": np.array([source]), "target": np.array([fed])}))[
                0, -1
            ]
            logits[fed] *= np.where(logits[fed] < 0, 1.2, 1 / 1.2)
            logits[[0, 2, 3, *(b for a, b in itertools.pairwise(fed) if a == fed[-1])]] = -np.inf
            fed.append(logits.argmax())
        expected.append(fed[2:])
    options = {"min_length": 50, "no_repeat_ngram_size": 2, "repetition_penalty": 1.2}
    found = model.generate(SOURCE, first_ids=first_ids, beam_size=1, **options, **IDS)
    assert rows(found.ids[:, 0]) == expected
