"""The code in the README and the docs runs as it is written, on a few pairs."""

import re
import shutil
from pathlib import Path

import pytest

import keras_transformer as kt
from keras_transformer.model.transformer import PRESETS
from keras_transformer.training import load_config
from tests.project.documented import PAGES, ROOT, blocks
from tests.training.helpers import small_config


def run_python(page, **replacements):
    names = {}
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
    assert len(names["candidates"]) == 5
    assert names["status"] == "ok"
    assert Path("attention.png").exists()


@pytest.mark.slow
def test_the_languages_example(translator, monkeypatch, capsys):
    monkeypatch.setattr(translator, "metadata", {"source_lang": "en", "target_lang": "de"})
    monkeypatch.setattr(kt.Translator, "load", lambda _: translator)
    run_python("docs/languages.md")
    assert "Hund" in capsys.readouterr().out


@pytest.mark.slow
def test_the_tokenizer_examples():
    names = run_python("docs/text.md")
    assert names["ours"].vocab_size == names["tokenizer"].vocab_size


def test_the_layers_examples():
    names = run_python("docs/layers.md")
    assert names["weights"].shape == (2, 2, 4, 5, 5)


@pytest.mark.slow
def test_the_model_examples():
    names = run_python("docs/model.md")
    assert (names["logits"].shape, names["found"].ids.shape) == ((1, 2, 100), (2, 1, 20))


@pytest.mark.slow
def test_the_decoding_examples():
    names = run_python("docs/decoding.md")
    assert {tuple(names[name].ids.shape) for name in ("best", "drawn", "continued")} == {(2, 1, 10)}
    assert Path("speech/1/saved_model.pb").exists()
    assert Path("language/1/saved_model.pb").exists()


def test_the_architecture_example(capsys):
    run_python("docs/architecture.md")
    assert "decoder/0/cross_attention/query/kernel (16, 16)" in capsys.readouterr().out


def test_the_sample_configuration_loads():
    Path("settings.yaml").write_text(*blocks("docs/training.md", "yaml"))
    assert len(load_config("settings.yaml").data.train) == 2


def prose_of(page):
    return "".join(page.read_text("utf-8").split("```")[::2])


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name} links to {path}#{anchor}")
    assert not broken
