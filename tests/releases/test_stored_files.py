"""All that a release wrote still opens, and gives the answers that it gave."""

import re
import shutil
import tarfile
import zipfile

import keras
import numpy as np
import pytest

import keras_transformer as kt
from tests.releases import answers
from tests.releases.stored import RELEASES, every_release, read

WEIGHT_TOLERANCE = 2e-4


def assert_same_translations(actual, expected):
    for signature, rows in actual.items():
        assert rows == [
            [text, pytest.approx(score, rel=1e-4, abs=1e-3), status]
            for text, score, status in expected[signature]
        ], signature


@pytest.fixture
def files(release, tmp_path, monkeypatch):
    """A copy of the release's files. It is the working folder, where the run finds its corpus."""
    with tarfile.open(release / "files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@every_release
def test_a_stopped_run_ends_as_it_would_have(release, files):
    stored = read(release, "answers")
    ending, best = answers.train(files / "run", {})
    assert ending.steps == stored["run"]["steps"]
    with np.load(files / "run-weights.npz") as expected:
        assert ending.weights.keys() == set(expected)
        for path, weight in ending.weights.items():
            np.testing.assert_allclose(weight, expected[path], 0, WEIGHT_TOLERANCE, err_msg=path)
    assert best.settings.stopping == "exact"
    assert best.metadata["validation"]["step"] == stored["run"]["best_step"]
    found = answers.best_translations(best, stored["texts"])
    assert_same_translations(found, stored["run"]["translations"])


@every_release
def test_a_run_without_its_cache_makes_the_same_batches(release, files, caplog):
    """A checkpoint is refused unless the text is held out and tokenised just as it was."""
    shutil.rmtree(files / "run/cache")
    stopped_at = read(release, "answers")["run"]["steps"][0] - 1
    with caplog.at_level("INFO", "keras_transformer"):
        answers.train(files / "run", {"training": {"max_steps": stopped_at}})
    assert f"Resuming from step {stopped_at}." in caplog.text


@every_release
@pytest.mark.parametrize("folder", ["translator", "export"])
def test_a_translator_and_its_export_answer_the_same(release, files, folder):
    stored = read(release, "answers")
    translator = kt.Translator.load(files / folder)
    assert translator.metadata == {"source_lang": "en", "target_lang": "de"}
    assert translator.settings.stopping == "exact"
    found = answers.translations(translator, stored["texts"])
    assert_same_translations(found, stored["translator"])


@every_release
def test_an_imported_marian_model_answers_the_same(release, files):
    stored = read(release, "answers")
    found = answers.best_translations(kt.Translator.load(files / "marian"), stored["texts"])
    assert_same_translations(found, stored["marian"])


@every_release
def test_a_model_of_every_layer_computes_the_same(release, files):
    model = keras.saving.load_model(files / "layers.keras")
    np.testing.assert_allclose(
        answers.outputs(model), read(release, "answers")["layers"], atol=1e-4
    )


@every_release
def test_a_compiled_model_goes_on_with_its_optimizer(release, files):
    stored = read(release, "answers")["compiled"]
    model = keras.saving.load_model(files / "compiled.keras")
    np.testing.assert_allclose(answers.outputs(model), stored["saved"], atol=1e-4)
    np.testing.assert_allclose(answers.outputs_after_an_update(model), stored["updated"], atol=1e-3)


@pytest.mark.parametrize(
    ("release", "corpus"),
    [
        pytest.param(release, corpus, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, corpus in read(release, "answers")["corpora"].items()
    ],
)
def test_a_corpus_is_read_as_the_same_pairs(files, corpus):
    """A resume compares a digest of these, so any change would strand a run."""
    assert answers.read_pairs(files / "corpora", corpus["arguments"]) == corpus["pairs"]


@every_release
def test_the_fixtures_are_small_and_name_no_folder_of_a_machine(release, files):
    assert sum(path.stat().st_size for path in release.iterdir()) < 2_000_000
    for path in [*release.glob("*.json"), *(p for p in files.rglob("*") if p.is_file())]:
        contents = [path.read_bytes()]
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                contents += [archive.read(name) for name in archive.namelist()]
        for content in contents:
            assert not re.findall(rb"(?<![\w.])/(?:home|Users|root|tmp|var|work)/\S*", content), (
                path
            )
