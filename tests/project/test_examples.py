"""The scripts in examples/ learn something, and the code in docs/layers.md runs."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(name, **size):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"](**size)


def sizes(small, bound, full_bound):
    return pytest.mark.parametrize(
        ("size", "bound"),
        [
            pytest.param(small, bound, id="small"),
            pytest.param({}, full_bound, id="full", marks=pytest.mark.exhaustive),
        ],
    )


@pytest.mark.parametrize(
    ("size", "measure", "bound"),
    [
        pytest.param({"sentences": 1000, "epochs": 4}, "token_accuracy", 0.5, id="small"),
        pytest.param({}, "exact_translations", 0.8, id="full", marks=pytest.mark.exhaustive),
    ],
)
def test_the_translator_learns(size, measure, bound):
    assert run("translation", **size)[measure] > bound


@pytest.mark.slow
@sizes({"sentences": 1500, "epochs": 3}, 0.3, 0.9)
def test_the_export_of_a_model_on_text_vectorization_translates(size, bound, tmp_path):
    result = run("own_tokenizer", base_path=tmp_path, **size)
    assert result["served"] == result["generated"]
    assert result["right_words"] > bound


@sizes({"examples": 1500, "epochs": 2}, 0.6, 0.95)
def test_the_text_classifier_beats_a_coin(size, bound):
    assert run("text_classifier", **size)["accuracy"] > bound


@sizes({"examples": 1500, "epochs": 2}, 0.4, 0.9)
def test_the_vision_transformer_beats_one_in_four(size, bound):
    assert run("vision_transformer", **size)["accuracy"] > bound


@sizes({"examples": 1000, "epochs": 2}, 0.95, 0.3)
def test_the_forecast_beats_repeating_the_last_reading(size, bound):
    result = run("time_series", **size)
    assert result["error"] < bound * result["error_of_repeating_the_last"]


@sizes({"sentences": 1000, "epochs": 2}, 15, 6)
def test_the_language_model_has_a_low_perplexity_and_continues_its_prompts(size, bound):
    result = run("language_model", **size)
    assert result["perplexity"] < bound < result["vocabulary"] / 5
    for text, prompt in zip(result["continued"], ["Wir lachen, ", "Die Katze "], strict=True):
        assert text.startswith(prompt)
        assert text.endswith(".")


def test_the_code_of_the_layers_page_runs(translator, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "layers.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {"translator": translator}
    for block in blocks:
        exec(block, names)
    assert names["best"].ids.shape == (2, 1, 10)
    assert names["drawn"].ids.shape == (2, 1, 10)
    assert (tmp_path / "attention.png").exists()
