"""One translator serves each pair that its model has, and each row may ask for another."""

import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.common.directions import Direction, Directions, Repertoire
from keras_transformer.translator import Search, TranslationGraph, profile_of, requests
from keras_transformer.translator.cues import Cues
from tests.parrot import parrot

# The prefixes differ in length.
CUES = {"de": "the dog ", "fr": "a "}
DIRECTIONS = [Directions(("en",), (code,), cue)._asdict() for code, cue in CUES.items()]


@pytest.fixture(scope="module")
def echo(tokenizer):
    """It writes its prefix too, which shows the direction that a text was given."""
    translator = parrot(tokenizer, checks=False)
    translator.metadata = {"directions": DIRECTIONS}
    return translator


def test_each_call_may_name_its_languages(echo):
    assert echo.language_pairs == [("en", "de"), ("en", "fr")]
    assert echo.translate(["pig"], target_lang="DE-at") == ["the dog pig"]
    assert echo.translate(["pig"], source_lang="English", target_lang="fra") == ["a pig"]
    assert echo.with_languages(target_lang="fr").translate(["pig"]) == ["a pig"]
    with pytest.raises(kt.InputError, match="Choose among"):
        echo.translate(["pig"])
    with pytest.raises(kt.InputError, match="does not translate any language into es"):
        echo.translate(["pig"], target_lang="es")
    with pytest.raises(TypeError, match="one string"):
        echo.translate(["pig"], target_lang=["fr"])


def test_a_file_gets_the_language_that_was_written(echo, tmp_path):
    (tmp_path / "en.html").write_text('<html lang="en"><p>pig</p></html>')
    echo.translate_file(tmp_path / "en.html", tmp_path / "fr.html", target_lang="fr-CA")
    assert (tmp_path / "fr.html").read_text() == '<html lang="fr"><p>a pig</p></html>'


def test_a_file_that_names_a_pair_of_the_models_gets_it(echo, tmp_path):
    header = 'msgid ""\nmsgstr "Language: fr\\n"\n\n'
    (tmp_path / "in.po").write_text(f'{header}msgid "pig"\nmsgstr ""\n')
    echo.translate_file(tmp_path / "in.po", tmp_path / "out.po")
    assert 'msgstr "a pig"' in (tmp_path / "out.po").read_text()
    with pytest.raises(kt.InputError, match="this is into fr"):
        echo.translate_file(tmp_path / "in.po", tmp_path / "de.po", target_lang="de")


def test_chosen_languages_are_saved_as_its_own(echo, tmp_path):
    echo.with_languages(target_lang="French").save(tmp_path)
    loaded = kt.Translator.load(tmp_path)
    assert (loaded.settings.source_prefix, loaded.metadata["target_lang"]) == ("a ", "fr")
    assert loaded.language_pairs == echo.language_pairs


def test_a_glossary_is_not_exported_for_no_pair(echo, tmp_path):
    with pytest.raises(kt.InputError, match="Name the target language"):
        kt.export.export_saved_model(echo, tmp_path, glossary={"pig": "Sau"})


@pytest.mark.parametrize("sources", [("fr", "es"), ()])
def test_another_source_is_not_the_models_own_pair_though_the_cue_is_the_same(tokenizer, sources):
    cues = Cues(Repertoire(Direction("fr", "en"), (Directions(sources, ("en",)),)), tokenizer, "")
    asked = tf.constant(["", "French", "es"])
    found, are_lacking = requests.directions(cues, asked, tf.zeros_like(asked))
    assert not are_lacking.numpy().any()
    assert cues.are_own(found).numpy().tolist() == [True, True, False]


def test_source_ids_are_what_the_encoder_takes(echo, tokenizer):
    ids = echo.source_ids(["pig", "the old cow"], target_lang="fr")
    expected = [[*tokenizer.encode(text), tokenizer.end_id] for text in ("a pig", "a the old cow")]
    assert echo.source_ids(["pig"]).tolist() == [[*tokenizer.encode("pig"), tokenizer.end_id]]
    assert ids.dtype == np.int32
    assert [np.trim_zeros(row, "b").tolist() for row in ids] == expected
    assert ids.shape == (2, len(expected[1]))


@pytest.mark.slow
def test_rows_of_one_batch_differ_and_the_shared_glossary_is_for_its_own_pair(echo):
    german = echo.with_languages(target_lang="de").with_settings(beam_size=5)
    profile = profile_of(german.metadata, german.settings, german.tokenizer)
    search = Search(german.model, german.tokenizer, german.settings, profile)
    signature = TranslationGraph(search, {"pig": "Sau"}).signatures["translate"]
    targets = tf.constant(["fr", "", "es", "de", "fr"])
    blank = tf.zeros_like(targets)
    found = signature(blank + "old pig", blank, targets, blank, tf.constant([""] * 4 + ["html"]))
    texts = [text.decode() for text in found["translation"].numpy()]
    assert texts == ["a old pig", "the dog old Sau", "", "the dog old Sau", "a old pig"]
    assert found["status"].numpy().tolist() == [b"ok", b"ok", b"bad_language", b"ok", b"ok"]
