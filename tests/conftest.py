import contextlib
import gc
import os
import shutil
from types import SimpleNamespace
from unittest import mock

import keras
import pytest

from tests import shared_model

gc.set_threshold(50_000)  # As the command does.
# XLA's time goes into compiling these small models, not into running them.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")

# The layer and model tests also run on JAX, with no TensorFlow installed.
ON_TENSORFLOW = keras.backend.backend() == "tensorflow"

if ON_TENSORFLOW:
    import tensorflow as tf

    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("server"):
        from tests import model_server

        if not model_server.program():
            pytest.skip("Needs tensorflow_model_server on the PATH, or TENSORFLOW_MODEL_SERVER.")


@pytest.fixture(autouse=True, scope="module")
def _tensorflow_seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(autouse=True)
def _seeded():
    """TensorFlow's own seed is set once a module, since that discards every prepared graph."""
    with mock.patch.object(tf.random, "set_seed") if ON_TENSORFLOW else contextlib.nullcontext():
        keras.utils.set_random_seed(0)


@pytest.fixture(scope="session")
def pairs():
    """Synthetic English-German pairs. `translator` has not seen the last 200."""
    from keras_transformer.training.data.grammar import synthetic_pairs

    return synthetic_pairs(shared_model.PAIRS)


@pytest.fixture(scope="session")
def tokenizer(pairs):
    import keras_transformer as kt

    return kt.Tokenizer.train([text for pair in pairs for text in pair], shared_model.VOCAB_SIZE)


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives the folder `name`, which `make(folder)` fills in the first xdist worker that asks."""
    from filelock import FileLock

    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent

    def shared_folder(name, make):
        folder, done = root / f"shared-{name}", root / f"shared-{name}.done"
        with FileLock(root / f"shared-{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)  # What a failure has left.
                folder.mkdir()
                make(folder)
                done.touch()
        return folder

    return shared_folder


@pytest.fixture(scope="session")
def saved_translator(made_once):
    """The folder that `translator` is saved in. Tests must not change it."""
    return made_once("translator", lambda folder: shared_model.load().save(folder))


@pytest.fixture(scope="session")
def translator(saved_translator):
    """A small model that has learnt most of the grammar. Tests must not change its weights."""
    import keras_transformer as kt

    return kt.Translator.load(saved_translator)


@pytest.fixture(scope="session")
def exported(translator, made_once):
    """Version 1 of `translator`'s export; its parent is the base. Tests must not change it."""
    from keras_transformer.export import export_saved_model

    return made_once("export", lambda base: export_saved_model(translator, base)) / "1"


@pytest.fixture
def cli():
    """Runs the command in this process."""
    from typer.testing import CliRunner

    from keras_transformer_cli.app import app

    def run(*arguments, stdin=""):
        words = list(map(str, arguments))
        with mock.patch.dict(os.environ):  # Or its tuning would reach later tests' processes.
            result = CliRunner().invoke(app, words, stdin, catch_exceptions=False)
        return SimpleNamespace(status=result.exit_code, out=result.stdout, err=result.stderr)

    return run
