import shutil

import pytest

from keras_transformer.training import train
from tests.training.helpers import small_config


@pytest.fixture(scope="session")
def config(pairs, tmp_path_factory):
    training = {"moving_average": 0.9, "average_last": 2, "subword_dropout": 0.01}
    return small_config(tmp_path_factory.mktemp("data"), pairs, **training)


@pytest.fixture(scope="session")
def finished(config, made_once):
    """A run of `config`, with checkpoints at steps 10 and 20. Tests must not change it."""
    return made_once("run", lambda folder: train(config, folder / "a run")) / "a run"


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")
