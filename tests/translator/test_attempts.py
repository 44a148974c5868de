"""A result that fails a check is searched for again, and is `doubtful` if that fails too."""

import pickle
import warnings

import pytest

from keras_transformer.translator import TranslationSettings, limits_of
from tests.scripted import scripted

LONG = "The king sees the pig, and the cow greets the bird, and a child helps the dog."
SCRIPT = {
    "The dog sleeps.": [("Der Hund schläft.", 0.9)],
    LONG: [("Der König sieht das Schwein, die Kuh grüßt den Vogel, ein Kind hilft dem Hund.", 0.9)],
    # An invention, which a dash mends.
    "The cow eats.": [("Das Hotel ist gut.", 0.2)],
    "- The cow eats.": [("- Die Kuh isst.", 0.8)],
    # One that quotation marks mend.
    "The pig eats.": [("Das Hotel ist gut.", 0.2)],
    '"The pig eats."': [("„Das Schwein isst.“", 0.8)],
    # A copy, in a frame too, unless its words are barred.
    "A king sees the cat.": [("A king sees the cat.", 0.95)],
    "- A king sees the cat.": [("- A king sees the cat.", 0.55), ("- Ein König sieht sie.", 0.45)],
    # A wrong number, which nothing mends.
    "I see 12 cows.": [("Ich sehe 21 Kühe.", 0.9)],
    "- I see 12 cows.": [("- Ich sehe 13 Kühe.", 0.99)],
    # A loop, in a frame too, unless it is barred.
    "The dog, the dog.": [("Der Hund" + " Hund" * 7, 0.9)],
    "- The dog, the dog.": [("- Der Hund" + " Hund" * 7, 0.55), ("- Ein Hund, ein Hund.", 0.45)],
    # Its own dash and quotation marks stay.
    '- "The cat eats."': [('- "The cat eats."', 0.55), ('- "Die Katze isst."', 0.45)],
    "The X1 sees the bird.": [("Das Hotel X1 ist gut.", 0.1)],
    "- The X1 sees the bird.": [("- Der X1 sieht den Vogel.", 0.9)],
    "The bird talks.": [("Der Vogel spricht sehr viel mit dem Hund", 0.9)],
}


@pytest.fixture(scope="module")
def checked(tokenizer):
    return scripted(tokenizer, SCRIPT, length_penalty=1.0)


def answers(translator, texts, **options):
    return [(r.text, r.status) for r in translator.translate_with_scores(texts, **options)]


EXPECTED = {
    "The dog sleeps.": ("Der Hund schläft.", "ok"),
    "The cow eats.": ("Die Kuh isst.", "ok"),
    "The pig eats.": ("Das Schwein isst.", "ok"),
    "A king sees the cat.": ("Ein König sieht sie.", "ok"),
    "The dog, the dog.": ("Ein Hund, ein Hund.", "ok"),
    '- "The cat eats."': ('- "Die Katze isst."', "ok"),
    "The {who} sees the bird.": ("Der {who} sieht den Vogel.", "ok"),
    "I see 12 cows.": ("Ich sehe 21 Kühe.", "doubtful"),
    "The cow eats. I see 12 cows.": ("Die Kuh isst. Ich sehe 21 Kühe.", "doubtful"),
    "": ("", "ok"),
    "12:30": ("12:30", "ok"),
}


def test_what_fails_is_mended_or_doubtful_alone_and_among_others(checked):
    assert dict(zip(EXPECTED, answers(checked, EXPECTED), strict=True)) == EXPECTED
    assert {text: answers(checked, [text])[0] for text in EXPECTED} == EXPECTED
    assert answers(checked, []) == []


def test_only_a_sentence_that_fails_is_searched_again(checked, monkeypatch):
    read = []
    monkeypatch.setattr(
        checked.model, "note", lambda ids: read.extend(checked.tokenizer.decode(ids.tolist()))
    )
    checked.translate([LONG, "The dog sleeps. The cow eats."])
    once = [LONG, "The dog sleeps.", "The cow eats."]
    assert sorted(read) == sorted([*once, "- The cow eats.", '"The cow eats."'])


def test_second_attempts_are_limited_in_each_row_and_not_across_rows(checked):
    many, one = answers(checked, ["The cow eats. " * 17, "The cow eats."])
    assert (many[0].strip(), many[1]) == ("Die Kuh isst. " * 16 + "Das Hotel ist gut.", "doubtful")
    assert one == ("Die Kuh isst.", "ok")


def test_confidence_is_a_tokens_probability_whatever_the_length(checked):
    texts = ["The dog sleeps.", LONG, f"{LONG} {LONG}", "I see 12 cows.", "", "a" * 10_001]
    short, long, *others = checked.translate_with_scores(texts)
    assert long.score < short.score
    confidences = [result.confidence for result in (short, long, *others)]
    assert confidences == pytest.approx([0.9, 0.9, 0.9, 0.45, 1, 0], abs=1e-4)


def test_a_result_unpacks_into_three_and_keeps_its_confidence(checked):
    [result] = checked.translate_with_scores(["The dog sleeps."])
    text, score, status = result
    assert result == (text, score, status)
    assert pickle.loads(pickle.dumps(result)).confidence == result.confidence
    assert f"status='ok', confidence={result.confidence}" in repr(result)


def test_translate_names_every_text_that_is_not_ok(checked):
    with pytest.warns(UserWarning, match="Texts") as caught:
        checked.translate(["The dog sleeps.", "I see 12 cows.", "a" * 10_001, "I see 12 cows."])
    assert [str(warning.message) for warning in caught] == [
        "Texts [1, 3] have translations that failed a check, and may be wrong.",
        f"Texts [2] are too long, and were not translated. {limits_of(TranslationSettings())}.",
    ]
    assert {warning.filename for warning in caught} == {__file__}
    with warnings.catch_warnings(action="error"):
        checked.translate(["The dog sleeps.", "The cow eats."])


@pytest.mark.slow
def test_lists_and_completions_are_checked_but_not_searched_again(checked):
    invented, right = checked.nbest(["The cow eats.", "The dog sleeps."])
    assert (invented[0].text, invented[0].status) == ("Das Hotel ist gut.", "doubtful")
    assert (right[0].status, right[0].confidence) == ("ok", pytest.approx(0.9, abs=1e-4))
    assert right[1].confidence < 0.5
    unlikely, wrong = checked.complete(["The cow eats.", "I see 12 cows."], ["Das", "Ich"])
    assert (unlikely.status, wrong.status) == ("ok", "doubtful")


@pytest.mark.slow
def test_without_the_checks_the_first_attempt_stands_and_an_unfinished_one_is_named(checked):
    unchecked = checked.with_settings(checks=False, extra_length=10)
    texts = ["A king sees the cat.", "The bird talks."]
    assert answers(unchecked, texts)[0] == (texts[0], "ok")
    with pytest.warns(UserWarning, match=r"Texts \[1\] reached the length limit"):
        unchecked.translate(texts)


@pytest.mark.slow
def test_a_greedy_search_gets_its_second_attempt_too(checked):
    greedy = checked.with_settings(beam_size=1)
    assert dict(zip(EXPECTED, answers(greedy, EXPECTED), strict=True)) == EXPECTED
