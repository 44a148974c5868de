"""Failing disks, files that are cut short, and commands that are refused."""

import contextlib
import errno
import io
import os
import resource
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.training import load_config, train
from keras_transformer.training.callbacks.reporting import TensorBoardReport
from keras_transformer.training.data.token_cache import TokenCache
from keras_transformer.training.state.checkpoints import (
    Checkpoint,
    DamagedCheckpointError,
    newest_whole_checkpoint,
    read_checkpoint,
    write_checkpoint,
)
from keras_transformer.training.state.run_folder import RunFolder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


@pytest.fixture
def checkpoint(tmp_path):
    small = Checkpoint({"step": 1}, {"weights/w": np.arange(4.0)})
    return write_checkpoint(tmp_path, small, interrupted=False, keep=3)


def fail_to_read(monkeypatch, file, failing):
    """Makes a read or seek fail if `failing` is true of its number. Returns the numbers so far."""
    calls, real_open = [], Path.open

    def unless_failing(method):
        def call(self, *arguments):
            calls.append(len(calls))
            if failing(calls[-1]):
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return method(self, *arguments)

        return call

    class Disk(io.FileIO):
        read, seek = unless_failing(io.FileIO.read), unless_failing(io.FileIO.seek)

    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: Disk(path) if path == file else real_open(path, *a, **k)
    )
    return calls


def test_no_failure_of_the_disk_makes_a_checkpoint_damaged(checkpoint, monkeypatch):
    calls = fail_to_read(monkeypatch, checkpoint, lambda number: False)
    read_checkpoint(checkpoint)
    assert len(calls) > 10
    for first in calls:
        fail_to_read(monkeypatch, checkpoint, first.__eq__)
        found, damaged = newest_whole_checkpoint(checkpoint.parent)
        assert (found.state["step"], damaged) == (1, [])

        fail_to_read(monkeypatch, checkpoint, first.__le__)
        with pytest.raises(OSError, match=r"Input/output error.*step-00000001"):
            newest_whole_checkpoint(checkpoint.parent)


def test_any_changed_byte_is_damage_or_harmless(checkpoint):
    whole, found = checkpoint.read_bytes(), 0
    for place in range(len(whole)):
        checkpoint.write_bytes(whole[:place] + bytes([whole[place] ^ 0x8C]) + whole[place + 1 :])
        try:
            assert read_checkpoint(checkpoint).arrays["weights/w"].tolist() == [0, 1, 2, 3]
        except DamagedCheckpointError:
            found += 1
    assert found > len(whole) / 2


@pytest.mark.parametrize("of_the_first_release", [False, True])
def test_a_config_that_is_cut_anywhere_is_named_as_such(run, of_the_first_release):
    file, folder = run / "config.yaml", RunFolder(run)
    text = file.read_text()
    if of_the_first_release:
        text = text[text.index("format_version") : text.index("  - Dott\n") + len("  - Dott\n")]
    file.write_text(text)
    assert folder.continued(load_config()).model.d_ff == 16
    for size in [*range(0, len(text) - 1, 7), len(text) - 2]:
        file.write_text(text[:size])
        with pytest.raises(kt.InputError, match=r"config\.yaml is (cut short|empty)"):
            folder.continued(load_config())


def cut_the_config(run):
    text = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(text[: text.index("training:")])


def misspell_a_setting(run):
    (run / "config.yaml").write_text((run / "config.yaml").read_text().replace("seed", "sead"))


def damage_every_checkpoint(run):
    for file in (run / "checkpoints").glob("*.npz"):
        file.write_bytes(b"")


def damage_one_and_change_the_data_of_the_next(run):
    older = read_checkpoint(run / "checkpoints/step-00000010.npz")
    older.state["data"] = "other"
    write_checkpoint(run / "checkpoints", older, interrupted=False, keep=3)
    (run / "checkpoints/step-00000020.npz").write_bytes(b"")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (cut_the_config, "config.yaml is cut short"),
        (lambda run: (run / "config.yaml").write_text(""), "config.yaml is empty"),
        (lambda run: (run / "config.yaml").write_bytes(bytes(900)), "config.yaml.* is a binary"),
        (misspell_a_setting, "config.yaml: Unknown setting 'sead'"),
        (lambda run: (run / "run.json").write_text('{"format_version": 1}'), "run.json is damaged"),
        (damage_every_checkpoint, "Every checkpoint"),
        (damage_one_and_change_the_data_of_the_next, "made on other data"),
    ],
)
def test_a_refused_run_is_told_why_and_left_as_it_was(run, spoil, message):
    spoil(run)
    before = contents(run)
    with pytest.raises(kt.InputError, match=message):
        train({"training": {"max_steps": 29}, "translation": {"beam_size": 2}}, run)
    assert contents(run) == before


@pytest.mark.slow
def test_a_new_run_that_is_refused_late_leaves_nothing(config, tmp_path):
    with pytest.raises(kt.InputError, match="no pairs with 1 to 4 tokens"):
        train(load_config(config, {"data.max_length": 4}), tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


def test_a_refused_demo_writes_nothing(cli, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/train.de").write_text("mine")
    assert "not the demo's file" in cli("demo", "--out", tmp_path).err
    assert list(contents(tmp_path)) == [tmp_path / "corpus/train.de"]


def test_a_model_that_the_disk_fails_to_read_is_not_called_damaged(run, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(errno.ESTALE, "Stale file handle")

    monkeypatch.setattr("keras.saving.load_model", fail)
    with pytest.raises(OSError, match=r"Stale file handle.*model\.keras"):
        kt.Translator.load(run)


def test_wrong_settings_are_named_with_their_file(tmp_path):
    (tmp_path / "translator.json").write_text('{"format_version": 1}')
    with pytest.raises(kt.InputError, match=r"translator\.json: .*Expected keys and values"):
        kt.Translator.load(tmp_path)
    (tmp_path / "mine.yaml").write_text("model: 3")
    with pytest.raises(kt.InputError, match=r"mine\.yaml: Wrong value for 'model'"):
        load_config(tmp_path / "mine.yaml")
    (tmp_path / "mine.yaml").write_text("seed: 3")
    with pytest.raises(kt.InputError, match=r"^Unknown setting 'sead'"):
        load_config(tmp_path / "mine.yaml", {"sead": 4})


def test_the_default_average_of_a_default_run_brings_no_warning(cli, finished, tmp_path):
    result = cli("average", finished, "--out", tmp_path / "mean")
    assert (result.status, "Warning" in result.err, "2, not 5" in result.err) == (0, False, True)
    assert "Warning" in cli("average", finished, "--last", 4, "--out", tmp_path / "four").err


@contextlib.contextmanager
def no_file_larger_than(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def write_logs(folder, translator, pairs):
    bleu = SimpleNamespace(
        evaluator=SimpleNamespace(pairs=pairs), latest=SimpleNamespace(translations=["a"] * 5)
    )
    report = TensorBoardReport(folder, bleu)
    report.set_model(SimpleNamespace(optimizer=keras.optimizers.Adam()))
    report.on_train_begin()
    report.on_epoch_end(0, {"step": 1, "loss": 1.0})


def write_a_checkpoint(folder, translator, pairs):
    large = Checkpoint({"step": 1}, {"weights/w": np.zeros(10_000)})
    write_checkpoint(folder, large, interrupted=False, keep=1)


def write_the_cache(folder, translator, pairs):
    TokenCache.build(pairs[:500], translator.tokenizer, 99, folder)


def save(folder, translator, pairs):
    translator.save(folder)


@pytest.mark.parametrize(
    ("write", "room"),
    [
        (write_logs, 300),
        (write_a_checkpoint, 300),
        (write_the_cache, 300),
        (save, 300),
        (save, 100_000),
    ],
)
def test_a_write_that_fails_names_its_place(translator, pairs, tmp_path, write, room):
    with pytest.raises(OSError, match="File too large") as failure, no_file_larger_than(room):
        write(tmp_path, translator, pairs)
    assert str(tmp_path) in str(failure.value)


COMMAND_THAT_PRINTS = """
from keras_transformer_cli import app
app._register("say", lambda: print("words " * 10_000))
app.main()
"""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="There is no /dev/full.")
def test_a_full_standard_output_is_named():
    command = [sys.executable, "-c", COMMAND_THAT_PRINTS, "say"]
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.endswith("Error: Standard output: No space left on device.\n")
