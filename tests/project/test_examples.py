"""The scripts in examples/ learn what they set out to, as they are."""

import runpy

import pytest

from tests.project.documented import ROOT

pytestmark = pytest.mark.slow


def run(name, **arguments):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"](**arguments)


def test_the_translator_learns():
    assert run("translation")["exact_translations"] > 0.8


def test_the_export_of_a_model_on_text_vectorization_translates(tmp_path):
    result = run("own_tokenizer", base_path=tmp_path)
    assert result["served"] == result["generated"]
    assert result["right_words"] > 0.9


def test_the_text_classifier_learns():
    assert run("text_classifier")["accuracy"] > 0.95


def test_the_vision_transformer_learns():
    assert run("vision_transformer")["accuracy"] > 0.9


def test_the_forecast_beats_repeating_the_last_reading():
    result = run("time_series")
    assert result["error"] < 0.3 * result["error_of_repeating_the_last"]


def test_the_language_model_has_a_low_perplexity_and_continues_its_prompts(tmp_path):
    result = run("language_model", base_path=tmp_path)
    assert (tmp_path / "1/saved_model.pb").exists()
    assert result["perplexity"] < 6 < result["vocabulary"] / 5
    for text, prompt in zip(result["continued"], ["Wir lachen, ", "Die Katze "], strict=True):
        assert text.startswith(prompt)
        assert text.endswith(".")
