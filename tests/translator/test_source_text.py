"""What happens to a source before the model sees it: a prefix, splitting, and copying."""

import pytest

import keras_transformer as kt

PREFIX, FIRST, SECOND = "Today ", "the dog sees a cat.", "A child helps the cows."
WITHOUT_LETTERS = ["👍", "...", "\u200b", "---", "12:30", "★ 5 / 5 ★"]


@pytest.mark.slow
def test_a_prefix_acts_in_every_method_as_if_it_were_typed_before_each_sentence(translator):
    ours, typed = translator.with_settings(source_prefix=PREFIX), [PREFIX + FIRST, PREFIX + SECOND]
    expected = translator.translate(typed, split=False)
    assert expected != translator.translate([FIRST, SECOND], split=False)
    assert ours.translate([f"{FIRST} {SECOND}", ""]) == [" ".join(expected), ""]
    assert ours.nbest([FIRST]) == translator.nbest(typed[:1])
    assert ours.score([FIRST], expected[:1]) == translator.score(typed[:1], expected[:1])
    assert ours.attention(FIRST).source_tokens == translator.attention(typed[0]).source_tokens


def test_splitting_and_copying_can_be_switched_off(translator):
    whole = translator.with_settings(split_sentences=False, copy_without_letters=False)
    text = f"{SECOND} {SECOND}"
    unsplit, invented = whole.translate([text, "..."])
    assert [unsplit] == translator.translate([text], split=False) != translator.translate([text])
    assert any(map(str.isalpha, invented))


def test_a_segment_without_letters_is_its_own_translation(translator):
    copies = [(text, 0.0, "ok") for text in WITHOUT_LETTERS]
    assert translator.translate_with_scores(WITHOUT_LETTERS) == copies
    assert translator.translate_with_scores(WITHOUT_LETTERS, split=False) == copies
    assert translator.nbest(WITHOUT_LETTERS) == [[copy] for copy in copies]
    assert translator.complete(WITHOUT_LETTERS, [""] * len(copies)) == copies

    [sentence] = translator.translate([SECOND])
    assert translator.translate([f"{SECOND}\n---\n{SECOND}"]) == [f"{sentence}\n---\n{sentence}"]


@pytest.mark.parametrize("setting", ["beam_size", "extra_length"])
def test_a_search_that_no_memory_would_hold_is_refused(translator, setting):
    with pytest.raises(kt.InputError, match=f"{setting}.*less than or equal to"):
        translator.with_settings(**{setting: 10_000_000})


def test_a_row_of_very_many_tiny_segments_is_refused_alone(translator):
    results = translator.translate_with_scores(["a\t" * 200, "a\t" * 150 + "1\t" * 99, FIRST])
    assert [result.status == "too_long" for result in results] == [True, False, False]
    assert (results[0].text, results[2].text) == ("", translator.translate([FIRST])[0])
