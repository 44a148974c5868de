"""The code in the README and the docs runs as it is written, on a few pairs."""

import re
import shutil
from pathlib import Path

import pytest

import keras_transformer as kt
from keras_transformer.model.transformer import PRESETS
from keras_transformer.training import load_config
from tests.project.documented import ROOT, blocks
from tests.training.helpers import small_config


def run_python(page, given=(), **replacements):
    names = dict(given)
    for code in blocks(page, "python"):
        for name, value in replacements.items():
            code = re.sub(rf"\b{name}=\d+", f"{name}={value}", code)
        exec(compile(code, page, "exec"), names)
    return names


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_corpus(pairs, tmp_path, monkeypatch):
    small_config(tmp_path, pairs)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(PRESETS["tiny"], "num_layers", 1)  # A quarter of the tracing.


@pytest.mark.slow
def test_the_readmes_python():
    names = run_python("README.md")
    losses = names["model"].history.history["loss"]
    assert losses[-1] < losses[0]
    assert Path("models/translator/1/saved_model.pb").exists()
    assert names["classifier"].output_shape == (None, 2)


@pytest.mark.slow
def test_the_training_script():
    run_python("docs/training.md", steps=2)
    assert Path("checkpoints/step-00000002.npz").exists()
    assert kt.Translator.load("translator").model.encoder.num_layers == 1


def test_the_data_example():
    names = run_python("docs/data.md")
    assert len(names["pairs"]) == len(Path("train.en").read_text("utf-8").splitlines())


@pytest.mark.slow
def test_the_translating_examples(saved_translator):
    shutil.copytree(saved_translator, "run")
    names = run_python("docs/translating.md")
    assert (len(names["candidates"]), names["status"]) == (5, "ok")


@pytest.mark.slow
def test_the_code_of_the_layers_page(translator):
    names = run_python("docs/layers.md", {"translator": translator})
    assert names["best"].ids.shape == (2, 1, 10)
    assert names["drawn"].ids.shape == (2, 1, 10)
    assert Path("attention.png").exists()


def test_the_sample_configuration_loads():
    Path("settings.yaml").write_text(*blocks("docs/training.md", "yaml"))
    assert len(load_config("settings.yaml").data.train) == 2


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = "".join(page.read_text("utf-8").split("```")[::2])
        for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
