"""The export of a user's own model, in a session as the server has it."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.export import export_saved_model
from keras_transformer.export.checking import session_of
from keras_transformer.export.own_inputs import specs_of
from keras_transformer.translator import storage
from tests.export.answers import warmup_requests
from tests.export.graphs import meta_graph, nodes, unknown_to_the_server
from tests.export.test_bare_model import described
from tests.model.own_models import IDS, Language, Recurrent, Speech, frames, outputs

REFUSED = -1e9


def assert_answers(served, expected, refused):
    """The first rows are `expected`, and so many more are refused."""
    assert outputs(served["ids"]) == outputs(expected.ids[:, 0]) + [[]] * refused
    scores = [*expected.scores[:, 0], *[REFUSED] * refused]
    np.testing.assert_allclose(served["score"], scores, atol=1e-4)


@pytest.mark.slow
def test_frames_of_any_length_get_the_answers_of_generate_whatever_their_neighbours(tmp_path):
    model = Speech()
    version = export_saved_model(model, tmp_path, inputs=frames(), max_length=4, **IDS)
    assert described(version)["serving_default"] == (
        {"frames": ("float32", [-1, -1, 8])},
        {"ids": ("int32", [-1, 4]), "score": ("float32", [-1])},
    )
    assert "Assert" not in {node.op for node in nodes(version)}
    assert unknown_to_the_server(meta_graph(version)) == set()

    sound = frames(6, 25)
    sound[:5, 20:] = sound[1, 7:] = 0  # The last row runs past the learned positions.
    sound[2, 0, 0], sound[3, 1, 1], sound[4, :20] = np.nan, np.inf, 3e38
    [(signature, warmup)] = warmup_requests(version)
    with session_of(version) as run:
        served = run("serving_default", frames=sound)
        assert run("serving_default", frames=sound[:0])["ids"].shape == (0, 4)
        assert run("serving_default", frames=sound[:1, :0])["score"].tolist() == [REFUSED]
        assert REFUSED < run(signature, **warmup)["score"][0] < 0
    assert_answers(served, kt.generate(model, sound[:2, :20], max_length=4, **IDS), refused=4)
    assert np.all(np.array(warmup["frames"]) == 1)  # The user's example is not stored.


@pytest.mark.slow
def test_a_prompt_is_refused_where_its_output_would_run_out_of_positions(tmp_path):
    model, options = Language(), {"end_id": 2, "max_length": 4, "min_length": 4}
    version = export_saved_model(model, tmp_path, prompt=[[1, 5]], **options)
    good, odd = [[1, 7, 8], [5], [3, 4, 5, 6, 7, 8]], [[5] * 7, [12], [-1], []]
    with session_of(version) as run:
        for side in ("pre", "post"):
            prompt = keras.utils.pad_sequences(good + odd, 30, padding=side)
            served = run("serving_default", prompt=prompt)
            assert served["score"][-1] == 0  # Without a `start_id`, nothing stands for no prompt.
            served = {name: rows[:-1] for name, rows in served.items()}
            assert_answers(served, kt.generate(model, prompt=good, **options), refused=3)


@pytest.mark.slow
def test_a_language_model_goes_from_text_to_text(tmp_path):
    model, words = Language(), list("abcdefghij")
    ids_of = keras.layers.TextVectorization(vocabulary=words)

    def text_of(ids):
        return tf.strings.reduce_join(tf.gather(["", "?", *words], ids), axis=1)

    functions = {"preprocess": ids_of, "postprocess": text_of}
    version = export_saved_model(model, tmp_path, prompt=["b c"], max_length=3, **functions, **IDS)
    with session_of(version) as run:
        served = run("serving_default", text=["c d e", "", "c " * 8])
    expected = kt.generate(model, prompt=[[4, 5, 6], []], max_length=3, **IDS)
    assert served["translation"].tolist() == [*text_of(expected.ids[:, 0]).numpy(), b""]
    np.testing.assert_allclose(served["score"], [*expected.scores[:, 0], REFUSED], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "inputs",
    [
        (np.ones((1, 4)), [1]),
        {"features": keras.Input((4,)), "speaker": tf.TensorSpec([None], "int32")},
    ],
)
def test_several_inputs_keep_their_names_and_fixed_shapes(inputs, tmp_path):
    model = Recurrent()
    version = export_saved_model(model, tmp_path, inputs=inputs, max_length=5, **IDS)
    shapes = {"features": ("float32", [-1, 4]), "speaker": ("int32", [-1])}
    assert described(version)["serving_default"][0] == shapes
    features, speakers = frames()[0, :, :4], [2, 0, 1, 3, -1]
    sample = json.loads((version / storage.MANIFEST).read_bytes())["sample"]
    with session_of(version) as run:
        served = run("serving_default", features=features, speaker=speakers)
        [instance] = sample["request"]["instances"]
        answer = run("serving_default", **{name: [row] for name, row in instance.items()})
    assert sample["response"]["predictions"][0]["ids"] == answer["ids"][0].tolist()
    expected = kt.generate(model, (features[:3], speakers[:3]), max_length=5, **IDS)
    assert_answers(served, expected, refused=2)


class Counting(Recurrent):
    def start_decoding(self, features, speaker):
        return super().start_decoding(features + np.zeros((len(features), 1)), speaker)


class Centring(Recurrent):
    def start_decoding(self, features, speaker):
        return super().start_decoding(features - tf.reduce_mean(features), speaker)


PAIR = {"inputs": (np.arange(4.0)[None], [1])}


@pytest.mark.parametrize(
    ("model", "options", "reason"),
    [
        (Recurrent, {}, "needs an example"),
        (Recurrent, {**PAIR, "max_length": None}, "needs `max_length`"),
        (Recurrent, {"inputs": (["a"], [1])}, "needs a `preprocess`"),
        (Centring, PAIR, "would change each other's answers"),
        pytest.param(Counting, PAIR, "number of rows is unknown", marks=pytest.mark.slow),
        (lambda: Language(is_masked=False), {"prompt": [[5]]}, "Mask the padding"),
        (Language, {"prompt": [[5]], "max_tokens": 9}, "Lower `max_tokens` or `max_length`"),
    ],
)
def test_what_could_not_be_served_is_refused(model, options, reason, tmp_path):
    with pytest.raises(kt.InputError, match=reason):
        export_saved_model(model(), tmp_path, **{"max_length": 2, **IDS, **options})
    assert list(tmp_path.iterdir()) == []


def test_a_sequence_is_free_beside_an_input_that_is_as_wide_by_chance():
    example = {"words": np.ones((2, 3), "int32"), "style": np.ones((2, 3), "float32")}
    specs = specs_of(example, {}, lambda rows: rows["style"].shape[1] == 3)
    assert [spec.shape[1] for spec in specs.values()] == [None, 3]
