import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.training import average_run, load_config, train
from keras_transformer.training.fine_tuning import from_trained
from keras_transformer.training.recipes.sizing import sized_for_fine_tuning
from tests.training.helpers import assert_same_weights

QUICK = {"translation": {"beam_size": 1, "extra_length": 5}, "training.tokens_per_update": 300}


def checkpoint(run):
    with np.load(max(run.glob("checkpoints/*.npz"))) as arrays:
        return {n.removeprefix("weights/"): arrays[n] for n in arrays if n.startswith("weights/")}


@pytest.mark.slow
def test_a_fine_tune_that_does_harm_keeps_the_model_that_it_began_with(
    saved_translator, translator, pairs, tmp_path, caplog
):
    settings = {"training": {"max_steps": 2, "peak_rate": 0.3, "warmup_steps": 1}}
    config = load_config(
        {"init_from": saved_translator, **settings}, QUICK | {"model.dropout": 0.25}
    )
    dataset = tf.data.Dataset.from_tensor_slices(tuple(map(list, zip(*pairs[:200], strict=True))))
    with caplog.at_level("INFO", "keras_transformer"):
        tuned = train(config, tmp_path, pairs=dataset)
    assert tuned.tokenizer.fingerprint() == translator.tokenizer.fingerprint()
    assert tuned.model.get_config()["dropout"] == 0.25
    assert_same_weights(tuned.model.get_weights(), translator.model.get_weights(), atol=0)
    validation = tuned.metadata["validation"]
    assert validation["step"] == 0
    assert f"Before fine-tuning: validation loss {validation['loss']:.3f}  BLEU" in caplog.text

    with pytest.raises(kt.InputError, match=r"translation\.source_prefix was"):
        train({"translation": {"source_prefix": "Now "}}, tmp_path, pairs=dataset)


@pytest.mark.slow
def test_adapters_train_alone_resume_exactly_and_are_merged(
    saved_translator, translator, pairs, tmp_path
):
    shouted = [(source, target.replace(".", " !")) for source, target in pairs[:400]]

    def run(name, steps):
        settings = {"lora_rank": 4, "max_steps": steps, "validate_every": 20, "warmup_steps": 5}
        config = {"init_from": saved_translator, "training": {**settings, "peak_rate": 0.01}}
        config = load_config(config, QUICK | {"model.dropout": 0.1})
        return train(config, tmp_path / name, pairs=shouted)

    tuned = run("unbroken", 40)
    run("resumed", 20)
    run("resumed", 40)
    weights = checkpoint(tmp_path / "unbroken")
    np.testing.assert_equal(checkpoint(tmp_path / "resumed"), weights)
    for weight in translator.model.weights:
        np.testing.assert_array_equal(weights[weight.path], weight)

    assert tuned.metadata["validation"]["step"] > 0
    assert [w.path for w in tuned.model.trainable_weights] == [
        w.path for w in translator.model.weights
    ]
    for ours, before in zip(tuned.model.weights, translator.model.weights, strict=True):
        assert np.array_equal(ours, before) == (ours.name != "kernel"), ours.path
    average_run(tmp_path / "unbroken", last=2).save(tmp_path / "mean")
    assert kt.Translator.load(tmp_path / "mean").model.count_params() == tuned.model.count_params()


def test_a_fine_tune_takes_over_the_search_but_stops_exactly_only_if_asked(translator, tmp_path):
    translator.with_settings(beam_size=3, stopping="exact").save(tmp_path)
    search = from_trained(load_config(), tmp_path)[0].translation
    assert (search.beam_size, search.stopping) == (3, "early")
    asked = load_config("general", {"translation.stopping": "exact"})
    assert from_trained(asked, tmp_path)[0].translation.stopping == "exact"


def test_adapters_need_a_model_to_adapt(pairs, tmp_path):
    with pytest.raises(kt.InputError, match=r"lora_rank.*--from"):
        train({"training": {"lora_rank": 4}}, tmp_path / "run", pairs=pairs[:20])


@pytest.mark.parametrize(
    ("deviation", "rank", "rate"), [(0.05, None, 1e-4), (0.4, None, 8e-4), (0.4, 8, 4e-3)]
)
def test_a_large_models_rate_follows_the_size_of_its_weights(deviation, rank, rate):
    initializer = keras.initializers.RandomNormal(stddev=deviation)
    model = keras.Sequential(
        [keras.Input((5000,)), keras.layers.Dense(4000, kernel_initializer=initializer)]
    )
    config = sized_for_fine_tuning(load_config({"training": {"lora_rank": rank}}), model)
    assert (config.training.peak_rate, config.training.tokens_per_update) == (rate, 1000)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model.d_ff", 7),
        ("model.preset", "base"),
        ("tokenizer.vocab_size", 8000),
        ("tokenizer.model_type", "unigram"),
    ],
)
def test_fine_tuning_refuses_a_setting_that_could_do_nothing(
    saved_translator, pairs, tmp_path, key, value
):
    config = load_config({"init_from": saved_translator}, {key: value})
    with pytest.raises(kt.InputError, match=f"'{key}'"):
        train(config, tmp_path / "run", pairs=pairs[:20])
    assert not any(tmp_path.iterdir())


def test_an_activation_that_is_a_layer_is_taken_over(tokenizer, tmp_path):
    shape = {"num_layers": 1, "d_model": 8, "num_heads": 2, "d_ff": 8}
    parent = kt.Transformer(tokenizer.vocab_size, **shape, activation=keras.layers.PReLU("ones"))
    kt.Translator(parent, tokenizer).save(tmp_path)
    *_, model = from_trained(load_config({"init_from": tmp_path}), tmp_path)
    assert isinstance(model.architecture.activation, keras.layers.PReLU)
    assert_same_weights(model.get_weights(), parent.get_weights(), atol=0)
