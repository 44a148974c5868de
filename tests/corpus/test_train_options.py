from pathlib import Path

import pytest


@pytest.fixture
def corpora_of(cli, monkeypatch, tmp_path):
    """The training and validation corpora that `train` would be given."""

    def stop(config, _, **options):
        raise LookupError(config.data)

    def run(arguments):
        monkeypatch.setattr("keras_transformer.training.train", stop)
        with pytest.raises(LookupError) as stopped:
            cli("train", "--out", tmp_path, *arguments.split())
        (data,) = stopped.value.args
        return *data.train, *data.valid

    return run


def test_validation_files_borrow_the_settings_that_suit_them(corpora_of):
    flags = "--data a --valid-source b --valid-target c --no-header --encoding cp1251"
    train, valid = corpora_of(flags)
    assert (train.data, train.header, train.encoding) == (Path("a").absolute(), False, "cp1251")
    assert (valid.target, valid.header, valid.encoding) == (Path("c").absolute(), None, "cp1251")


def test_a_tables_settings_may_be_for_validation_alone(corpora_of):
    train, valid = corpora_of("--source a --target b --valid-data c --source-column 2")
    assert (train.source_column, valid.source_column) == (None, "2")


@pytest.mark.parametrize("prefix", ["", "valid-"])
def test_a_setting_that_no_file_can_use_is_refused(cli, tmp_path, prefix):
    files = [f"--{prefix}source", "a", f"--{prefix}target", "b"]
    assert "--header applies to --data" in cli("train", "--out", tmp_path, *files, "--header").err
