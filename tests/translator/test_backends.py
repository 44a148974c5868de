"""A `Translator` does the same on a Keras model and on its export."""

import pytest

import keras_transformer as kt

FIRST, SECOND = "The king greets the pig.", "The cow thanks the bird."


@pytest.fixture(scope="module")
def served(exported):
    return kt.Translator.load(exported)


@pytest.fixture(params=["translator", "served"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    "options",
    [{}, {"glossary": {"zebra": "Zebra"}}, {"markup": True, "glossary": {"zebra": "Zebra"}}],
    ids=" ".join,
)
def test_split_decides_whether_sentences_are_translated_apart(either, options):
    both = [f"{FIRST} {SECOND}"]
    [whole] = either.translate_with_scores(both, split=False, **options)
    [apart] = either.translate_with_scores(both, **options)
    first, second = either.translate_with_scores([FIRST, SECOND])
    assert apart.text == f"{first.text} {second.text}"
    assert apart.score == pytest.approx(first.score + second.score, abs=1e-3)
    assert whole.score != pytest.approx(apart.score, abs=1e-3)
    assert whole.score == pytest.approx(either.nbest(both)[0][0].score, abs=1e-3)


def test_the_other_methods_agree_with_the_search(either):
    [found] = either.translate_with_scores([FIRST], split=False)
    [completed] = either.complete([FIRST], [found.text.split()[0]])
    [scored] = either.score([FIRST], [found.text])
    assert either.nbest([FIRST])[0][0].text == completed.text == found.text
    assert scored.score == pytest.approx(found.score, abs=1e-3)


def test_blank_and_overlong_texts_keep_their_places(either):
    with pytest.warns(UserWarning, match=r"\[1\] are too long.* 10,000 characters"):
        assert either.translate([" ", "a" * 10_001, FIRST])[:2] == ["", ""]
    assert either.translate([]) == []


def test_wrong_input_is_refused(either):
    with pytest.raises(TypeError, match="put it in a list"):
        either.translate(FIRST)
    with pytest.raises(kt.InputError, match="as many of each input"):
        either.score([FIRST], [])


def test_an_export_answers_as_its_model(translator, served, pairs):
    sources = [source for source, _ in pairs[-20:]]
    assert served.translate(sources) == translator.translate(sources)
    assert served.with_settings(beam_size=translator.settings.beam_size) is served


@pytest.mark.parametrize(
    "use", [lambda t: t.model, lambda t: t.tokenizer, lambda t: t.with_settings(beam_size=2)]
)
def test_an_export_refuses_what_needs_the_keras_model(served, use):
    with pytest.raises(kt.InputError, match="Use the run folder that it was made from"):
        use(served)
