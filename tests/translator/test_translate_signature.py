"""`translate` takes each row's own languages, glossary and format."""

import pytest
import tensorflow as tf

from keras_transformer.translator import NO_SCORE, Profile, Search, TranslationGraph
from tests.parrot import ENGLISH_TO_GERMAN, parrot

BLANK = dict.fromkeys(("text", "source_lang", "target_lang", "glossary", "format"), "")


@pytest.fixture(scope="module")
def translate(tokenizer):
    echo = parrot(tokenizer)
    search = Search(echo.model, tokenizer, echo.settings, Profile(ENGLISH_TO_GERMAN))
    signature = TranslationGraph(search).signatures["translate"]

    def run(*rows):
        inputs = {name: tf.constant([row.get(name, "") for row in rows]) for name in BLANK}
        return {name: rows.numpy().tolist() for name, rows in signature(**inputs).items()}

    return run


@pytest.mark.slow
def test_each_row_has_its_own_format_and_glossary(translate):
    text, terms = "<p>The pig\nsees.</p> The cow &amp; I", "pig\tSau & Co"
    found = translate(
        {"text": text, "format": "html", "glossary": terms},
        {"text": "The pig & I\nThe cow", "glossary": terms},
        {"text": "The <b>pig</b> & I", "format": " HTML"},
        {"text": "The pig & I", "format": "text", "source_lang": "EN", "target_lang": "de-AT"},
    )
    assert found.keys() == {"translation", "score", "confidence", "status"}
    assert [text.decode() for text in found["translation"]] == [
        "<p>The Sau &amp; Co sees.</p> The cow &amp; I",
        "The Sau & Co & I\nThe cow",
        "The <b>pig</b> &amp; I",
        "The pig & I",
    ]
    assert found["status"] == [b"ok"] * 4
    assert found["confidence"] == pytest.approx([1] * 4)


@pytest.mark.slow
def test_a_row_that_asks_for_what_is_not_there_is_refused_alone(translate):
    asked = [{"target_lang": "fr"}, {"source_lang": "de"}, {"format": "pdf"}, {"format": b"\xff"}]
    rows = [{"text": "The pig"} | row for row in [*asked, {"text": "a" * 10_001}, {}]]
    found = translate(*rows)
    refusals = [b"bad_language"] * 2 + [b"bad_format"] * 2 + [b"too_long"]
    assert found["status"] == [*refusals, b"ok"]
    assert found["translation"] == [b""] * 5 + [b"The pig"]
    assert (found["score"][:5], found["confidence"][:5]) == ([NO_SCORE] * 5, [0] * 5)
