"""All that a release wrote still opens, and gives the answers that it gave."""

import re
import shutil
import tarfile
import zipfile

import keras
import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.training import load_config
from tests.releases import answers
from tests.releases.stored import RELEASES, every_release, read

WEIGHT_TOLERANCE = 2e-4
# af2b56e guessed these. Now they are named, also to resume a run on such a file.
ENCODINGS = {"windows-1252.tsv": "cp1252", "utf-16-le.tsv": "utf-16le", "utf-16-be.tsv": "utf-16be"}


def each_stored(*names):
    """Runs a test for each of those files, in each release that has it."""
    cases = [
        pytest.param(release, name, id=f"{release.name}-{name}")
        for release in RELEASES
        for name in names
        if name in read(release, "answers")
    ]
    return pytest.mark.parametrize(("release", "name"), cases)


def about(score):
    return pytest.approx(score, rel=1e-4, abs=1e-3)


def assert_same_translations(actual, expected):
    assert actual == {
        signature: [[text, about(score), status] for text, score, status in rows]
        for signature, rows in expected.items()
    }


def assert_as_described(translator, expected):
    """Settings and metadata may have gained keys."""
    found = answers.description(translator)
    assert found.pop("settings").items() >= expected.pop("settings").items()
    assert found.items() >= expected.items()


def unpack(release, folder):
    with tarfile.open(release / "files.tar.xz") as archive:
        archive.extractall(folder, filter="data")


@pytest.fixture
def files(release, made_once):
    """The release's files, which a test must not change."""
    return made_once(release.name, lambda folder: unpack(release, folder))


@pytest.fixture
def own_files(release, tmp_path, monkeypatch):
    """A copy of the release's files. It is the working folder, where a run finds its corpus."""
    unpack(release, tmp_path)
    for config in tmp_path.glob("*/config.yaml"):  # The release wrote a whole path here.
        config.write_text(config.read_text().replace("init_from: t5", f"init_from: {tmp_path}/t5"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
@each_stored("run", "fine-tune")
def test_a_stopped_run_ends_as_it_would_have(release, name, own_files):
    stored = read(release, "answers")[name]
    ending, best = answers.train(name, load_config(*stored.get("command", [])))
    assert ending.steps == stored["steps"]
    with np.load(f"{name}-weights.npz") as expected:
        assert ending.weights.keys() == set(expected)
        for path, weight in ending.weights.items():
            np.testing.assert_allclose(weight, expected[path], 0, WEIGHT_TOLERANCE, err_msg=path)
    assert best.settings.stopping == ("exact" if release.name == "af2b56e" else "early")
    if "best_step" in stored:  # This run ends when its patience does.
        assert best.metadata["validation"]["step"] == stored["best_step"]


@each_stored("run", "fine-tune")
def test_a_run_without_its_cache_makes_the_same_batches(release, name, own_files, caplog):
    """A checkpoint is refused unless the text is held out and tokenised just as it was."""
    shutil.rmtree(f"{name}/cache")
    stopped_at = read(release, "answers")[name]["steps"][0] - 1
    with caplog.at_level("INFO", "keras_transformer"):
        answers.train(name, {"training": {"max_steps": stopped_at}})
    assert f"Resuming from step {stopped_at}." in caplog.text


@pytest.mark.slow
@each_stored("run", "fine-tune", "marian", "t5")
def test_a_trained_or_imported_model_searches_and_scores_the_same(release, name, files):
    stored, texts = read(release, "answers")[name], read(release, "answers")["texts"]
    translator = kt.Translator.load(files / name)
    if release.name == "af2b56e":
        expected = stored.get("translations", stored)["paragraph"]
    else:
        expected = stored["searched"]
        assert_as_described(translator, stored["description"])
        assert answers.scores(translator, texts) == about(stored["scores"])
    assert answers.searched(translator, texts) == [[row[0], about(row[1])] for row in expected]


@pytest.mark.slow
@every_release
@pytest.mark.parametrize("folder", ["translator", "export"])
def test_a_translator_and_its_export_answer_the_same(release, files, folder):
    stored = read(release, "answers")
    translator = kt.Translator.load(files / folder)
    assert translator.metadata == {"source_lang": "en", "target_lang": "de"}
    assert translator.settings.stopping == ("exact" if release.name == "af2b56e" else "early")
    found = answers.translations(translator, stored["texts"])
    assert_same_translations(found, stored["translator"])


@pytest.mark.slow
@each_stored("export")
def test_an_export_keeps_placeholders_terms_and_tags_as_it_did(release, name, files):
    found = answers.protected(kt.Translator.load(files / name))
    assert_same_translations(found, read(release, "answers")[name])


@pytest.mark.slow
@each_stored("fast")
def test_a_translator_in_int8_with_a_shortlist_writes_the_same(release, name, files):
    """Its scores depend on the processor's integer kernel."""
    stored = read(release, "answers")
    translator = kt.Translator.load(files / name)
    assert_as_described(translator, stored[name]["description"])
    assert translator.translate(stored["texts"]) == stored[name]["translations"]


@every_release
def test_a_model_of_every_layer_computes_the_same(release, files):
    model = keras.saving.load_model(files / "layers.keras")
    np.testing.assert_allclose(
        answers.outputs(model), read(release, "answers")["layers"], atol=1e-4
    )


@each_stored("compiled", "lora", "int8")
def test_a_compiled_model_goes_on_with_its_optimizer(release, name, files):
    stored = read(release, "answers")[name]
    model = keras.saving.load_model(files / f"{name}.keras")
    np.testing.assert_allclose(answers.outputs(model), stored["saved"], atol=1e-4)
    np.testing.assert_allclose(answers.outputs_after_an_update(model), stored["updated"], atol=1e-3)


@pytest.mark.parametrize(
    ("release", "name", "corpus"),
    [
        pytest.param(release, name, corpus, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, corpus in read(release, "answers")["corpora"].items()
    ],
)
def test_a_corpus_is_read_as_the_same_pairs(files, name, corpus):
    """A resume compares a digest of these, so any change would strand a run."""
    arguments = {"encoding": ENCODINGS.get(name)} | corpus["arguments"]
    assert answers.read_pairs(files / "corpora", arguments) == corpus["pairs"]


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
