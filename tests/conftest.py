from types import SimpleNamespace

import keras
import pytest

# The layer and model tests also run on JAX, with no TensorFlow installed.
ON_TENSORFLOW = keras.backend.backend() == "tensorflow"

if ON_TENSORFLOW:
    import tensorflow as tf

    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
    )


@pytest.fixture(autouse=True)
def _seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(scope="session")
def pairs():
    """Synthetic English-German pairs. `translator` has not seen the last 200."""
    from keras_transformer.training.data.grammar import synthetic_pairs

    return synthetic_pairs(4200)


@pytest.fixture(scope="session")
def tokenizer(pairs):
    import keras_transformer as kt

    return kt.Tokenizer.train([text for pair in pairs for text in pair], 600)


@pytest.fixture(scope="session")
def translator(pairs, tokenizer):
    """A small model that has learnt most of the grammar. Tests must not change its weights."""
    import keras_transformer as kt

    keras.utils.set_random_seed(0)
    model = kt.Transformer(
        tokenizer.vocab_size, num_layers=1, d_model=48, num_heads=4, d_ff=96, dropout=0.0
    )
    optimizer = keras.optimizers.Adam(kt.WarmupSchedule(48, 60, peak_rate=0.01), beta_2=0.98)
    model.compile(optimizer, kt.TokenCrossentropy())
    dataset = kt.training.make_dataset(pairs[:-200], tokenizer, tokens_per_batch=500)
    model.fit(dataset, epochs=4, shuffle=False, verbose=0)
    return kt.Translator(model, tokenizer)


@pytest.fixture(scope="session")
def saved_translator(translator, tmp_path_factory):
    """The folder that `translator.save` writes. Tests must not change it."""
    folder = tmp_path_factory.mktemp("saved")
    translator.save(folder)
    return folder


@pytest.fixture(scope="session")
def exported(translator, tmp_path_factory):
    """Version 1 of `translator`'s export; its parent is the base. Tests must not change it."""
    from keras_transformer.export import export_saved_model

    return export_saved_model(translator, tmp_path_factory.mktemp("export"))


@pytest.fixture
def cli():
    """Runs the command in this process."""
    from typer.testing import CliRunner

    from keras_transformer_cli.app import app

    def run(*arguments, stdin=""):
        result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
        return SimpleNamespace(status=result.exit_code, out=result.stdout, err=result.stderr)

    return run
