"""Tags and entities stay with what they belong to."""

import re

import pytest
import tensorflow as tf

from keras_transformer.protection import Kind, Spans, binding

MARKED = [
    "Read our ⟨<1>⟩policy⟨</1>⟩ or ⟦<2/>⟧ first.",
    "It holds ⟦10<sup>6</sup>⟧ litres on 85 ⟦m<sup>2</sup>⟧, or ⟦1.5<sup>-3</sup>⟧.",
    "Mix ⟦H<sub>2</sub>SO<sub>4</sub>⟧ and ⟦x<sub>i</sub><sup>2</sup>⟧ with ⟦%s<SUP>n</SUP>⟧.",
    'The old ⟨⟩treaty⟨<sup class="note"><a href="#1">[1]</a></sup>⟩ holds.⟦<sup>2, 3</sup>⟧',
    "It is free ⟨<sup>⟩if the king agrees⟨</sup>⟩ today.",
    "Your password is ⟦<strong>%s</strong>⟧.",
    'See ⟦<b><a href="x">https://example.org</a></b>⟧, or ⟨<i>⟩ask ⟦<u>a@b.org</u>⟧⟨</i>⟩.',
    "The ⟦&copy⟧ 2020 sign, ⟦&#169⟧, ⟦&lt⟧ and⟨&nbsp⟩more.",
]


def bare(marked):
    return re.sub("[⟦⟧⟨⟩]", "", marked)


@pytest.mark.parametrize("marked", MARKED)
def test_tags_are_found_with_what_they_cling_to(found, marked):
    assert found(bare(marked), markup=True) == marked


def test_they_come_back_as_they_were(echo):
    texts = [*map(bare, MARKED)]
    results = echo.translate_with_scores(texts, markup=True)
    assert [(r.text, r.status) for r in results] == [(text, "ok") for text in texts]


def test_an_entity_without_its_semicolon_means_what_it_meant(echo):
    assert echo.translate(["M&uumlde &amp R&D"], markup=True) == ["Müde &amp; R&amp;D"]


@pytest.mark.parametrize(("enclosed", "expected"), [("it", "es{}."), ("it.", "es.{}")])
def test_a_tag_takes_in_no_punctuation_that_it_did_not_hold(enclosed, expected):
    spans = Spans(
        tf.constant([enclosed, "</b>"]), tf.constant([0, Kind.CLOSING]), tf.zeros(2, "int32")
    )
    reference = "\x031\x03"
    placed = "es." + binding.with_bare_ends_hinted(spans, tf.constant(["", reference]))[1]
    assert binding.clear_of_punctuation(placed).numpy().decode() == expected.format(reference)
