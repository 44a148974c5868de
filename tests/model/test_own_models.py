"""`kt.generate`, whose scores must be those of one plain call of the model."""

import types

import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from tests.model.own_models import IDS, Language, Recurrent, Speech, frames, outputs, score

FEATURES, SPEAKERS = np.random.default_rng(2).normal(size=(3, 4)), np.array([2, 0, 1])


def test_a_speech_model_writes_from_padded_frames():
    model, sound = Speech(), frames()
    sound[1, 3:] = 0
    found = kt.generate(model, sound, max_length=3, **IDS)
    expected = [
        score(model((own[None], np.array([[1, *output]])))[0], output)
        for own, output in zip([sound[0], sound[1, :3]], outputs(found.ids[:, 0]), strict=True)
    ]
    np.testing.assert_allclose(found.scores[:, 0], expected, atol=1e-4)


def test_a_language_model_continues_prompts():
    model, prompts = Language(), [[1, 7, 8], [5]]
    found = kt.generate(model, prompt=prompts, end_id=2, max_length=3)
    expected = [
        score(model(np.array([[*prompt, *output]]))[0], output)
        for prompt, output in zip(prompts, outputs(found.ids[:, 0]), strict=True)
    ]
    np.testing.assert_allclose(found.scores[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ((FEATURES, SPEAKERS), {"n_best": 2}),
        ([FEATURES.tolist(), SPEAKERS.tolist()], {"prefix": [[5], [], [6]]}),
        ({"speaker": SPEAKERS, "features": FEATURES}, {"sampler": "random"}),
    ],
)
def test_several_inputs_and_any_state(inputs, options):
    model = Recurrent()
    found = kt.generate(model, inputs, max_length=[2, 6, 4], **options, **IDS)
    expected = [
        score(model(FEATURES[row], SPEAKERS[row], [1, *output]), output)
        for row, output in enumerate(outputs(found.ids[:, -1]))
    ]
    np.testing.assert_allclose(found.scores[:, -1], expected, atol=1e-4)


def test_a_transformer_searches_by_its_own_generate_and_samples_by_its_methods(monkeypatch):
    model = kt.Transformer(12, num_layers=1, d_model=8, num_heads=2, d_ff=8)
    monkeypatch.setattr(kt.Transformer, "generate", lambda _, source, **options: options)
    assert kt.generate(model, [[5]], beam_size=2, **IDS)["beam_size"] == 2
    found = kt.generate(model, [[5, 6], [7]], sampler="greedy", max_length=2, **IDS)
    output = outputs(found.ids[:, 0])[1]
    logits = model({"source": np.array([[7]]), "target": np.array([[1, *output]])})[0]
    assert found.scores[1, 0].numpy() == pytest.approx(score(logits, output), abs=1e-4)


@pytest.mark.slow
def test_it_runs_inside_a_tf_function():
    model, sound = Speech(), frames().astype("float32")

    def search(sound):
        return kt.generate(model, sound, max_length=3, **IDS)

    np.testing.assert_allclose(tf.function(search)(sound).scores, search(sound).scores, atol=1e-4)


def having(start=lambda x: (x, None), step=lambda ids, position, x, _: (tf.ones_like(x), x)):
    return types.SimpleNamespace(start_decoding=start, decode_step=step)


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        (object(), {}, "Expected a model with `start_decoding"),
        (having(step=lambda ids: ids), {}, r"Received `decode_step\(ids\)`"),
        (having(start=lambda x, mask: x), {}, r"`start_decoding\(x, mask\)` does not fit"),
        (having(step=lambda ids, position, x, _: x), {}, r"must return `\(logits, cache\)`"),
        (having(step=lambda ids, position, x, _: (x, [x, x])), {}, "the same entries"),
        (having(step=lambda ids, position, x, _: len(ids.shape[1])), {}, r"\(hypotheses,\)"),
        (having(), {"inputs": None}, "Expected `inputs`"),
        (having(), {"inputs": [np.ones((2, 3)), np.ones((4, 3))]}, "pad floats"),
        (having(), {"max_length": None}, "needs a `max_length`"),
        (having(), {"start_id": None}, "needs a `start_id`"),
    ],
)
def test_mistakes_are_named(model, changes, message):
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        kt.generate(model, **{"inputs": FEATURES, "max_length": 2, **IDS, **changes})
