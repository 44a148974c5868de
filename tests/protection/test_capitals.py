"""Capitals are read in ordinary case, and given back."""

import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.protection import Spans
from keras_transformer.protection.capitals import SHIFT, UNSHIFT, Capitals

READ = {
    "THE KING GREETS THE PIG.": "The king greets the pig.",
    "DER KÖNIG SIEHT DEN HUND!": "Der König sieht den Hund!",
    "THE US GREETS A KING.": "The US greets a king.",
    "CANCEL": "Cancel",
    "THE KING'S MP3 HAS {name} AT https://a.org/b": "The king's MP3 has ⟦{name}⟧ AT ⟦https://a.org/b⟧",
    "THE KING SEES ΕΛΛΑΔΑ.": "The king sees ⟦ΕΛΛΑΔΑ⟧.",
    "THE PIG SEES THE COW. The cow sleeps.": "The pig sees the cow.‖The cow sleeps.",
    "Then THE KING GREETS a pig.": f"Then ⟨{SHIFT}⟩the king greets⟨{UNSHIFT}⟩ a pig.",
}
ACRONYMS = ["USA", "U.S.S.R.", "The NATO, UNHCR, UNICEF and the EU met.", "It is THE KING again."]


@pytest.mark.parametrize("text", [*READ, *ACRONYMS])
def test_capitals_are_read_as_the_vocabulary_writes_them_and_acronyms_stay(found, text):
    assert found(text) == READ.get(text, text)


def test_the_capitals_come_back_but_not_to_what_is_copied(echo):
    texts = [*READ, *ACRONYMS]
    assert echo.translate(texts) == texts
    assert [best.text for best, *_ in echo.nbest(texts)] == texts
    page = '<p>THE <a href="x">KING</a> &amp; THE&nbsp;PIG</p>'
    assert echo.translate([page], markup=True) == [page]
    assert echo.translate(["THE PIGS SLEEP"], glossary={"pig": "Ziege"}) == ["THE ZIEGEN SLEEP"]


def test_a_prefix_in_small_letters_stays_as_it_is(echo):
    [result] = echo.complete(["THE KING GREETS THE PIG."], ["The king"])
    assert result.text == "The king greets the pig."


def test_a_model_that_knows_only_capitals_reads_them(pairs):
    tokenizer = kt.Tokenizer.train([source.upper() for source, _ in pairs[:300]], 330)
    capitals, spans = Capitals(tokenizer.source), Spans.of(tf.constant(["THE ZEBRA SEES THE PIG"]))
    read = capitals.in_ordinary_case(spans, capitals.fill(spans, 1))
    assert read.text.numpy().tolist() == [b"THE ZEBRA SEES THE PIG"]
