"""A model that is no translator gets none of translation's ways."""

import pytest

from keras_transformer.translator import TranslationSettings
from tests.parrot import parrot

OF_TRANSLATION = ("split_sentences", "copy_without_letters", "placeholders")


def ways(settings):
    return [name for name in OF_TRANSLATION if getattr(settings, name)]


def test_the_defaults_follow_the_task_and_what_is_asked_for_stays():
    summarising = TranslationSettings().changed(source_prefix="summarize: ")
    assert ways(summarising) == ways(TranslationSettings(translates=False)) == []
    assert summarising.changed(source_prefix="") == TranslationSettings()
    assert ways(summarising.changed(placeholders=True).changed(beam_size=1)) == ["placeholders"]
    assert ways(summarising.changed(translates=True)) == [*OF_TRANSLATION]
    assert TranslationSettings(max_tokens=9).changed(translates=False).max_tokens == 9


def test_a_summariser_of_an_earlier_release_loses_them_too():
    stored = TranslationSettings().model_dump(exclude={"translates"})
    assert ways(TranslationSettings.stored(stored)) == [*OF_TRANSLATION]
    assert ways(TranslationSettings.stored(stored | {"source_prefix": "summarize: "})) == []


@pytest.mark.slow
def test_a_text_is_read_whole_and_as_it_is_or_refused(tokenizer):
    """The parrot writes its prefix too, and so shows each time that the model was asked."""
    limits = {"max_tokens": 60, "max_length": 40, "beam_size": 1}
    echo = parrot(tokenizer, translates=False, source_prefix="a ", **limits)
    texts = ["THE OLD KING. A pig,\nbo@b.com", "12", "a " * 50, "a " * 61]
    results = echo.translate_with_scores(texts)
    assert [result.status for result in results] == ["ok", "ok", "unfinished", "too_long"]
    written = ["a THE OLD KING. A pig, bo@b.com", "a 12", " ".join("a" * 40), ""]
    assert [result.text for result in results] == written
