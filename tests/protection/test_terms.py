"""The plurals of terms, and the limits that bound what terms can cost."""

import pytest
import tensorflow as tf

from keras_transformer.protection import (
    Glossary,
    Kind,
    Spans,
    Terms,
    lacks_a_term,
    within_limits,
)

PLURALS = {
    **{"folder": "folders", "box": "boxes", "policy": "policies", "key": "keys", "PC": "PCs"},
    **{"address": "addresses", "shelf": "shelves", "knife": "knives", "child": "children"},
    **{"person": "people", "analysis": "analyses", "index": "indices", "matrix": "matrixes"},
    **{"user account": "User Accounts", "point of sale": "points of sale", "hero": "heroes"},
    **{"sign-in": "sign-ins", "salesman": "salesmen", "human": "humans", "quiz": "quizzes"},
}


@pytest.mark.parametrize("term", PLURALS)
def test_a_plural_matches_its_term(found, term):
    lines = Glossary({term: "Ding", "other": "andere"}).lines_for(PLURALS[term])
    assert lines == f"{term}\tDing\n"
    assert found(PLURALS[term], glossary=lines) == "«Ding»"


@pytest.mark.parametrize(
    ("glossary", "text", "read"),
    [
        ("folder\tMappe", "all folders here", "all «Mappe»n here"),
        ("ticket\tVorgang", "all tickets here", "all «Vorgänge» here"),
        ("account\tKonto", "all accounts here", "all «Konten» here"),
        ("book\tBuch", "all books here", "all «Bücher» here"),
        ("setting\tEinstellung", "all settings here", "all «Einstellung»en here"),
        ("ticket\tVorgang", "tickets", "«Vorgänge»"),
        ("folder\tdossier", "all folders here", "all «dossier»s here"),
        ("user\tBenutzer", "all users here", "all «Benutzer» here"),
        ("folder\tпапка", "all folders here", "all «папка» here"),
        ("Cloud Drive\tCloud Drive", "two Cloud Drives", "two «Cloud Drives»"),
        ("glass\tGlas\nglasses\tBrille", "my glasses", "my «Brille»"),
        ("new\tneu\nit\tes\na\tein", "its news as such", "its news as such"),
        ("Apple\tFirma", "two apples", "two apples"),
    ],
)
def test_the_model_reads_a_plural_and_must_write_the_term(found, glossary, text, read):
    assert found(text, glossary=glossary) == read


def test_only_english_terms_have_plurals():
    terms, _ = Terms.for_each_row(tf.constant(["Ei\tegg"] * 2), tf.constant([True, False]))
    found = terms.table.get(tf.constant(["0\tEis", "1\tEis", "1\tEi"]), "")
    assert (found != "").numpy().tolist() == [True, False, True]


def test_a_soft_hyphen_holds_back_no_term(echo):
    assert echo.translate(["fol\xadder"], glossary={"folder": "Mappe"}) == ["Mappe"]


def test_terms_cannot_multiply_the_length_of_a_row(echo):
    texts, glossary = ["a. " * 300, "a b " * 40, "a."], {"a": "Hund " * 19 + "Hund"}
    swollen, _, short = echo.translate_with_scores(texts, glossary=glossary)
    assert len(swollen.text) < 1.34 * len(texts[0]) + 1_100
    assert (swollen.status, short.status) == ("unmet", "ok")


def test_a_long_chain_of_overlapping_terms_is_given_up_and_said(echo):
    long, short = echo.translate_with_scores(
        ["pig " * 60, "pig " * 5 + "pig"], glossary={"pig pig": "Sau"}
    )
    assert (long.text.split().count("pig"), long.status) == (28, "unmet")
    assert (short.text, short.status) == ("Sau Sau Sau", "ok")


def test_a_row_can_make_the_search_enforce_only_so_much():
    """The third sentence is of another row, and the fourth has few demands."""
    names = [f"{number}" for number in range(40)]
    sentences = [names, names, names, ["Sau"] * 9 + ["Kuh"] * 2]
    owners = [owner for owner, texts in enumerate(sentences) for _ in texts]
    demanded = Spans(
        tf.concat(sentences, 0),
        tf.constant([Kind.FIELD] * 120 + [Kind.TERM] * 11),
        tf.constant(owners),
    )
    enforced, is_unordered = within_limits(
        demanded, tf.constant([0, 0, 1, 1]), tf.constant([9999] * 2)
    )
    assert tf.math.bincount(enforced.owner).numpy().tolist() == [40, 16, 40, 3]
    assert is_unordered.numpy().tolist() == [False, True, False, False]


def test_a_longer_row_may_have_more_demands_in_all():
    demanded = Spans(tf.fill([200], "Sau"), tf.fill([200], Kind.TERM), tf.range(200))
    enforced, _ = within_limits(demanded, tf.range(200) // 100, tf.constant([0, 640]))
    assert tf.math.bincount(enforced.owner // 100).numpy().tolist() == [64, 74]


def test_repeats_that_the_search_does_not_demand_are_counted():
    terms = Spans(
        tf.constant(["Sau"] * 4 + ["Kuh"]), tf.fill([5], Kind.TERM), tf.constant([0, 0, 1, 1, 2])
    )
    translations = tf.constant(["Sau, Wildsau", "Sau und Sa", "u K", "uh"])
    assert lacks_a_term(translations, terms).numpy().tolist() == [False, True, True, False]


def test_blank_and_useless_lines_of_a_glossary_hide_no_term():
    terms, is_bad = Terms.for_each_row(
        tf.constant(["\n" * 99_999, "a\n" * 40_000 + "pig\tSau"]), tf.constant([True, True])
    )
    assert is_bad.numpy().tolist() == [False, True]
    assert b"Sau" in terms.table.values.numpy()
