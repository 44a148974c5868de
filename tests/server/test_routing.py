"""Which model a text goes to, and in which pieces."""

import itertools
import re

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_transformer.server import cutting, limits
from keras_transformer.server.detection import guess
from keras_transformer.server.models import Answer
from keras_transformer.server.routing import Router
from keras_transformer.server.tags import Tags
from tests.server.fakes import FakeModel

MARKUP = st.lists(
    st.sampled_from(
        [
            *"<>\n\0 ",
            "word. ",
            "<p>",
            "</p>",
            "<b>",
            "</b>",
            "<x a='>'>",
            "</x>",
            "<br/>",
            "<!--",
            "-->",
        ]
    ),
    max_size=20,
).map("".join)


def pairs_along(route):
    return [hop.asking[1:3] for hop in route]


def test_a_direct_model_wins_over_two_and_the_nearest_region_over_the_first():
    models = [FakeModel("es", ["en"]), *(FakeModel("en", [t]) for t in ("de", "pt-PT", "pt-BR"))]
    router = Router(each.model for each in models)
    assert pairs_along(router.route("es", "de")) == [("es", "en"), ("en", "de")]
    assert pairs_along(router.route("EN", "PT-BR")) == [("en", "pt-BR")]
    assert pairs_along(router.route("EN", "PT-PT")) == [("en", "pt-PT")]
    assert router.route("en", "en-GB") == ()
    assert router.find("de", "en") is router.find("de", "de") is None

    direct = Router([*router.models, FakeModel("es", ["de"]).model])
    assert pairs_along(direct.route("es", "de")) == [("es", "de")]


def test_a_model_that_reads_any_language_gets_what_no_other_reads(start):
    server = start(FakeModel(None, ["en"]), FakeModel("en", ["de"]))
    answer = server.translate(["Собака бежит домой.", "The dog runs home."], "auto").json()
    assert answer["translatedText"] == ["de:EN:СОБАКА БЕЖИТ ДОМОЙ.", "de:THE DOG RUNS HOME."]


def test_a_text_in_parts_has_the_status_that_the_model_would_give_the_whole(start, monkeypatch):
    worst_first = ["bad_glossary", "unmet", "unfinished", "doubtful", "ok"]
    monkeypatch.setattr(FakeModel, "answer", lambda _, row: Answer("x", -1.0, row.text, 0.5))
    server = start(FakeModel())
    for worse, better in itertools.combinations(worst_first, 2):
        assert server.translate(f"{better}\n\n{worse}\n\n{better}").json()["status"] == worse


def test_through_english_terms_hold_and_the_worse_status_counts(server, model):
    answer = server.translate("odd perro", "es", glossary="perro\tWauwau").json()
    assert (answer["translatedText"], answer["status"]) == ("de:EN:ODD Wauwau", "doubtful")
    assert model.calls[0][0].glossary == "Wauwau\tWauwau\n"


@pytest.mark.parametrize("text", ["Hello", "OK", "Save", "123", "", "Angela Merkel", "Rubbish!"])
def test_a_few_words_are_taken_for_a_language_that_a_model_reads(text):
    assert guess(text, ["en"]).language == "en"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Der Hund läuft nach Hause.", "German"),
        ("犬が走っています。", "Japanese"),
        ("你好", "Chinese"),
    ],
)
def test_text_that_no_model_reads_is_refused(server, model, text, language):
    response = server.translate(
        ["The dog runs.", f"<b class='the dog'>{text}</b>"], "auto", "fr", format="html"
    )
    assert response.status_code == 400
    assert f"looks like {language}" in response.json()["error"]
    assert not model.calls


def test_a_form_that_is_not_in_utf_8_is_refused(server):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = requests.post(
        f"{server.url}/translate", "q=caf%E9&source=en&target=de", headers=form
    )
    assert (response.status_code, response.json()["error"]) == (400, "The form is not in UTF-8.")


def test_a_few_words_that_look_foreign_are_doubtful(server):
    answers = [server.translate(q, "auto", "fr").json() for q in ("Vielen Dank", "Open file")]
    assert [answer["status"] for answer in answers] == ["doubtful", "ok"]


def test_a_language_that_cannot_be_detected_is_assumed_if_it_is_the_only_one():
    assert guess("nuqneH", ["tlh"]).language == "tlh"


def test_a_long_text_is_cut_between_sentences(server, model):
    text = "Mr. Smith walks home, e.g. at noon. " * 400
    translation = server.translate(text).json()["translatedText"]
    assert translation.replace("de:", "") == text.upper()
    assert len(model.texts) == 4
    assert all(text.startswith("Mr. Smith") for text in model.texts)


def test_long_markup_is_cut_outside_its_elements_and_scripts_are_not_sent(server, model):
    script = f"<script>{'a. b ' * 3000}</script>"
    text = f"<div>{'<p>One <b>two. Three</b> four.</p>' * 200}{script}</div>"
    translation = server.translate(text, format="html").json()["translatedText"]
    assert translation.replace("de:", "").lower() == text.lower()
    assert all(text.count("<b>") == text.count("</b>") > 0 for text in model.texts)


def test_what_the_model_finds_too_long_is_cut_or_refused(start):
    server = start(FakeModel(most_characters=12))
    assert server.translate("First one. Second one.").json() == {
        "translatedText": "de:FIRST ONE. de:SECOND ONE.",
        "status": "ok",
        "confidence": 0.75,
    }
    response = server.translate("one " + "x" * 13)
    assert response.status_code == 413
    assert "13 characters is too long" in response.json()["error"]


@pytest.mark.parametrize(
    "q",
    [
        "x" * (limits.UNCUT_CHARACTERS + 1),
        "x " * (limits.CHARACTERS // 2 + 1),
        "x\n" * (limits.LINES + 1),
        ["x"] * (limits.TEXTS + 1),
    ],
    ids=range(4),
)
def test_a_request_past_a_limit_reaches_no_model(server, model, q):
    assert server.translate(q).status_code == 413
    assert not model.calls


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(MARKUP)
def test_cutting_markup_loses_nothing_and_breaks_no_tag(text):
    tags = Tags(frozenset("x"), frozenset(["br"]), frozenset("p"), finds_outline=True)
    assert tags.unmarked("".join(tags.sections(text))) == text
    if halves := cutting.halves_of(text, is_markup=True):
        assert "".join(halves) == text
        assert all(half.strip() for half in halves)
        whole = re.compile(r"</?[pb]>|<x a='>'>")
        assert [tag for half in halves for tag in whole.findall(half)] == whole.findall(text)
