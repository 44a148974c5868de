"""Which models get the checks, and how those are fitted to each."""

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.training import BleuCallback
from keras_transformer.translator import TranslationSettings, calibrated, profile_of

PAIR = {"source_lang": "en", "target_lang": "de"}
T5 = "translate English to German: "


@pytest.fixture
def profile(tokenizer):
    return lambda metadata, **settings: profile_of(
        metadata, TranslationSettings(**settings), tokenizer
    )


@pytest.mark.parametrize(
    ("metadata", "settings", "is_checked"),
    [
        (PAIR, {}, True),
        ({"source_lang": "English", "target_lang": "de_AT"}, {}, True),
        ({"target_lang": "de"}, {"source_prefix": "<2de> "}, True),
        ({}, {"source_prefix": "Translate to French: "}, True),
        (PAIR, {"checks": False}, False),
        ({}, {}, False),
        ({}, {"source_prefix": "summarize: "}, False),
        (PAIR, {"source_prefix": "summarize: "}, False),
        ({"source_lang": "en", "target_lang": "en-GB"}, {}, False),
        ({"source_lang": "question", "target_lang": "answer"}, {}, False),
        (PAIR, {"copy_without_letters": False}, False),
        (PAIR | {"calibration": {"translates": False}}, {}, False),
    ],
)
def test_only_a_translator_gets_the_checks(profile, metadata, settings, is_checked):
    assert profile(metadata, **settings).is_checked == is_checked


def test_the_prefix_names_the_languages(profile):
    french = profile(PAIR, source_prefix="translate English to French: ")
    assert french.codes == ("en", "fr")


def test_the_threshold_is_the_users_else_the_measured_one_else_an_estimate(profile):
    def threshold(metadata, **settings):
        return profile(PAIR | metadata, **settings).min_confidence

    measured = {"calibration": {"min_confidence": 0.41}, "validation": {"loss": 2.8}}
    assert threshold(measured, min_confidence=0) == 0
    assert threshold(measured) == 0.41
    by_loss = [threshold({"validation": {"loss": loss}}) for loss in (0.2, 2.8, 9)]
    assert by_loss == [0.5, 0.28, 0.15]
    assert (threshold({}, source_prefix=T5), threshold({})) == (0.5, 0.3)


@pytest.mark.parametrize(("typical", "spread"), [(0.88, 0.01), (0.7, 0.1), (0.4, 0.08)])
def test_a_models_usual_results_pass_and_one_half_as_sure_does_not(profile, pairs, typical, spread):
    confidences = np.random.default_rng(0).normal(typical, spread, 500)
    found = calibrated(profile(PAIR), pairs[:50], confidences)
    assert (confidences < found["min_confidence"] - 0.005).mean() <= 0.02
    assert found["min_confidence"] > typical / 2
    assert (found["translates"], found["unfit_checks"]) == (True, [])


@pytest.mark.slow
def test_validation_fits_the_checks_to_a_model_trained_with_label_smoothing(translator, pairs):
    own = kt.Translator(translator.model, translator.tokenizer)
    own.metadata |= PAIR
    BleuCallback(own, pairs[-200:-100]).validate()
    assert 0.4 < own.metadata["calibration"]["min_confidence"] < 0.65
    statuses = [r.status for r in own.translate_with_scores(en for en, _ in pairs[-100:])]
    assert statuses.count("ok") >= 97
    [foreign] = own.translate_with_scores(["Interest rates rose by 0.25 points in 2013."])
    assert foreign.status == "doubtful"


def test_references_show_another_task_and_a_check_that_does_not_suit(profile, pairs):
    def checks(pairs):
        return profile(PAIR | {"calibration": calibrated(profile(PAIR), pairs, [0.8])})

    sums = [(f"What is {n} plus {n}?", f"It is {2 * n}.") for n in range(101, 140)]
    one_language = [(english.lower(), english) for english, _ in pairs[:40]]
    assert not checks(sums).is_checked
    assert not checks(one_language).is_checked
    close_languages = checks(one_language[:10] + pairs[:40])
    assert (close_languages.is_checked, close_languages.unfit_checks) == (True, ("copy",))
