"""The command may tune the C library's allocator. A user's own script is left alone."""

import ctypes
import platform
from unittest import mock

import pytest

import keras_transformer as kt
from keras_transformer_cli.allocator import KeepFreedMemory
from tests.training.helpers import small_model, uneven_batch

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")


@pytest.fixture
def mallopt(monkeypatch):
    library = mock.Mock()
    monkeypatch.setattr(ctypes, "CDLL", lambda name: library)
    return library.mallopt


def test_fit_tunes_only_with_the_commands_callback(mallopt):
    model = small_model(30)
    model.compile("sgd", kt.TokenCrossentropy(), run_eagerly=True)
    model.fit(*uneven_batch(), verbose=0)
    assert not mallopt.called
    model.fit(*uneven_batch(), verbose=0, callbacks=[KeepFreedMemory()])
    assert mallopt.called


def test_the_users_own_tuning_stays(mallopt, monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "1000000")
    KeepFreedMemory().on_train_batch_begin(0)
    assert not mallopt.called


@pytest.mark.parametrize("command", ["train", "demo"])
def test_each_command_that_trains_passes_the_callback(command, cli, tmp_path, monkeypatch):
    train = mock.Mock(side_effect=KeyboardInterrupt)
    monkeypatch.setattr(kt.training, "train", train)
    cli(command, "--out", tmp_path)
    assert KeepFreedMemory in map(type, train.call_args.kwargs["callbacks"])
